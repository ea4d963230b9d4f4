"""Pieces of SQL that several reports and listings share."""

from agentlog_query.model.label_values import WAIT


def percent(part: str, whole: str = "count(*)") -> str:
    return f"round(100.0 * {part} / nullif({whole}, 0), 1)"


def percentile(column: str, share: int) -> str:
    """Return the nearest-rank percentile of a group. Window functions are much slower."""
    return f"nearest_rank(group_concat({column}), {share})"


def computed_once(query: str) -> str:
    """Return a subquery that SQLite runs as it stands, for an outer query that joins or groups.

    Otherwise it repeats a column's expression at each use, and sorts the inputs, not the result.
    """
    return f"({query} LIMIT -1)"


def model_labelled(name: str) -> str:
    """Return SQL that counts the calls `c` whose label is a model's. With none it is NULL."""
    by_rules = (
        f"SELECT 1 FROM label WHERE record_id = c.id AND name = '{name}' AND labeller = 'rules'"
    )
    return f"sum(nullif({name} NOTNULL AND NOT EXISTS ({by_rules}), 0))"


def token_sum(*kinds: str) -> str:
    """Return SQL that adds a message's token columns, any of which may be NULL."""
    return " + ".join(f"coalesce(tokens_{kind}, 0)" for kind in kinds)


CONTEXT_TOKENS = token_sum("input", "cache_read", "cache_write")
ALL_TOKENS = token_sum("input", "cache_read", "cache_write", "output", "reasoning")
# The requests of a model with no price are counted, so that a partial sum shows as one.
# The last two columns are `usage.lower_bounds.FLAGS`.
COST = """round(sum(cost), 6) AS estimated_cost, sum(cost ISNULL) AS unpriced_requests,
            max(tokens_are_lower_bound) AS tokens_are_lower_bound,
            sum(cost ISNULL) OR max(cost_is_lower_bound) AS cost_is_lower_bound"""
COSTS = computed_once("SELECT * FROM costs")
# An estimate, for text that has no token count.
CHARS_PER_TOKEN = 4

FAILURE_CAUSE = "coalesce(cause, failure, 'unknown')"
PURPOSE = "coalesce(purpose, 'unknown')"
RUN_MS = "ended_at - started_at - waited_ms"
# The time of a refused call is how long the user took to refuse it.
TIMED = "ended_at >= started_at AND coalesce(cause, '') != 'rejected'"
# A slow call takes over 30 s, and over ten times the median of 20 or more similar ones.
_CALL_TIMES = f"""SELECT id, name, coalesce(purpose, '') AS kind, {RUN_MS} AS duration_ms
            FROM {{}}
            WHERE {TIMED} AND family NOT IN ('wait', 'question', 'subagent', 'dispatch')
                AND id NOT IN (SELECT tool_call_id FROM launch)"""
SLOW_CALLS = f"""long_calls AS (
            {_CALL_TIMES.format("calls")} AND {RUN_MS} > 30000 AND kind != '{WAIT}'
        ), medians AS (
            SELECT name, kind, {percentile("duration_ms", 50)} AS median_ms
            FROM ({_CALL_TIMES.format("labelled_call")} AND name IN (SELECT name FROM long_calls))
            GROUP BY name, kind HAVING count(*) >= 20
        ), slow AS (
            SELECT id, duration_ms, median_ms FROM long_calls JOIN medians USING (name, kind)
            WHERE duration_ms > 10 * median_ms
        )"""
