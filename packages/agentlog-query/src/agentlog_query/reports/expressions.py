"""Pieces of SQL that several reports and listings share."""

from agentlog_query.model.label_values import WAIT


def percent(part: str, whole: str = "count(*)") -> str:
    return f"round(100.0 * {part} / nullif({whole}, 0), 1)"


def percentile(column: str, share: int) -> str:
    """Return the nearest-rank percentile, for rows that have `rank_columns`."""
    return f"min(CASE WHEN 100 * place >= {share} * samples THEN {column} END)"


def rank_columns(column: str, group: str) -> str:
    return (
        f"row_number() OVER (PARTITION BY {group} ORDER BY {column}) AS place,"
        f" count(*) OVER (PARTITION BY {group}) AS samples"
    )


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
# An estimate, for text that has no token count.
CHARS_PER_TOKEN = 4

FAILURE_CAUSE = "coalesce(cause, failure, 'unknown')"
PURPOSE = "coalesce(purpose, 'unknown')"
RUN_MS = "ended_at - started_at - waited_ms"
# The time of a refused call is how long the user took to refuse it.
TIMED = "ended_at >= started_at AND coalesce(cause, '') != 'rejected'"
# A slow call takes over 30 s, and over ten times the median of 20 or more similar ones.
SLOW_CALLS = f"""timed AS (
            SELECT id, name, coalesce(purpose, '') AS kind, {RUN_MS} AS duration_ms
            FROM labelled_call
            WHERE {TIMED} AND family NOT IN ('wait', 'question', 'subagent', 'dispatch')
                AND id NOT IN (SELECT tool_call_id FROM launch)
        ), medians AS (
            SELECT name, kind, {percentile("duration_ms", 50)} AS median_ms
            FROM (SELECT *, {rank_columns("duration_ms", "name, kind")} FROM timed)
            WHERE kind != '{WAIT}' AND samples >= 20 GROUP BY name, kind
        ), slow AS (
            SELECT id, duration_ms, median_ms FROM timed JOIN medians USING (name, kind)
            WHERE duration_ms > max(30000, 10 * median_ms)
        )"""
