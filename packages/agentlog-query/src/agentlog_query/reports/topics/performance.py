"""Where time and context went."""

from agentlog_query.reports.expressions import (
    ALL_TOKENS,
    CHARS_PER_TOKEN,
    CONTEXT_TOKENS,
    COST,
    COSTS,
    RUN_MS,
    SLOW_CALLS,
    TIMED,
    computed_once,
    percent,
    percentile,
)
from agentlog_query.reports.report import Counted, Report

TOPIC = "performance"

_TIMED_REQUESTS = "requests WHERE model NOTNULL AND completed_at >= requested_at"
_CALL_SIZES = computed_once(
    "SELECT name, result_chars, length(input_json) AS input_chars FROM calls"
)
_TOP_TURNS = """turns t JOIN session s ON s.id = t.session_id
        WHERE parent_turn_id ISNULL AND s.root_session_id = s.id AND (is_prompt OR requests)"""

REPORTS = (
    Report(
        "tools",
        TOPIC,
        "How long each tool takes, without long waits for you.",
        f"""
        WITH timed AS (SELECT name, {RUN_MS} AS ms FROM calls WHERE {TIMED})
        SELECT name AS tool, count(*) AS calls, sum(ms) AS total_ms,
            {percentile("ms", 50)} AS median_ms,
            {percentile("ms", 95)} AS p95_ms, max(ms) AS longest_ms
        FROM timed GROUP BY name ORDER BY total_ms DESC, tool
        """,
        counted=Counted("calls", ("tool",), only="timed"),
    ),
    Report(
        "slow",
        TOPIC,
        "Calls that took over 30 s and over ten times what their kind usually takes.",
        f"""
        WITH {SLOW_CALLS}
        SELECT s.id AS session, s.short_id, c.id AS call, c.name AS tool, duration_ms, median_ms,
            c.started_at, subject
        FROM slow JOIN calls c USING (id) JOIN session s ON s.id = c.session_id
        ORDER BY duration_ms DESC, c.id
        """,
    ),
    Report(
        "latency",
        TOPIC,
        "How long each model takes, from the request to the end of its response.",
        f"""
        WITH timed AS (
            SELECT model, completed_at - requested_at AS ms, tokens_output, output_is_partial
            FROM {_TIMED_REQUESTS}
        )
        SELECT model, count(*) AS requests, {percentile("ms", 50)} AS median_ms,
            {percentile("ms", 95)} AS p95_ms, round(avg(tokens_output)) AS mean_output_tokens,
            total(output_is_partial) > 0 AS tokens_are_lower_bound
        FROM timed GROUP BY model ORDER BY requests DESC, model
        """,
        counted=Counted(
            "requests",
            ("model",),
            f"""SELECT model, session_id, id AS call, created_at AS at,
                completed_at - requested_at AS duration_ms FROM {_TIMED_REQUESTS}""",
        ),
    ),
    Report(
        "turn-time",
        TOPIC,
        "Where the time went. A nested turn counts once, as tool time of the turn above it.",
        f"""
        SELECT s.harness AS agent, count(*) AS turns, sum(t.ended_at - t.started_at) AS wall_ms,
            sum(model_ms) AS model_ms, sum(tool_ms) AS tool_ms, sum(idle_ms) AS idle_ms,
            sum(human_wait_ms) AS human_wait_ms,
            {percent("sum(model_ms)", "sum(model_ms + tool_ms)")} AS model_percent_of_active
        FROM {_TOP_TURNS}
        GROUP BY 1 ORDER BY wall_ms DESC, 1
        """,
        counted=Counted(
            "turns",
            ("agent",),
            f"""SELECT s.harness AS agent, session_id, seq AS turn, t.started_at AS at,
                model_ms, tool_ms, idle_ms FROM {_TOP_TURNS}""",
        ),
    ),
    Report(
        "longest-turns",
        TOPIC,
        "The turns with the most active time: model and tools.",
        """
        SELECT s.id AS session, s.short_id, t.seq AS turn, t.started_at,
            model_ms + tool_ms AS active_ms, model_ms, tool_ms, idle_ms, tool_calls, s.title
        FROM turns t JOIN session s ON s.id = t.session_id WHERE requests
        ORDER BY active_ms DESC, s.id, t.seq
        """,
    ),
    Report(
        "heavy",
        TOPIC,
        "The sessions that used the most tokens, each without its subagents.",
        f"""
        SELECT s.id AS session, s.short_id, s.harness AS agent, count(*) AS requests,
            sum({ALL_TOKENS}) AS tokens,
            sum(tokens_output) AS tokens_output,
            {COST}, s.title
        FROM {COSTS} m JOIN session s ON s.id = m.session_id
        GROUP BY s.id ORDER BY tokens DESC, s.id
        """,
    ),
    Report(
        "output",
        TOPIC,
        f"What each tool adds to the context, estimated at {CHARS_PER_TOKEN} characters a token.",
        f"""
        SELECT name AS tool, count(*) AS calls, sum(result_chars) AS output_chars,
            max(result_chars) AS largest_chars,
            sum(coalesce(input_chars, 0) + coalesce(result_chars, 0)) / {CHARS_PER_TOKEN}
                AS estimated_tokens
        FROM {_CALL_SIZES}
        GROUP BY name ORDER BY estimated_tokens DESC, tool
        """,
        counted=Counted("calls", ("tool",)),
    ),
    Report(
        "context",
        TOPIC,
        "The sessions whose context grew largest.",
        f"""
        SELECT s.id AS session, s.short_id, max({CONTEXT_TOKENS}) AS peak_tokens, m.model,
            count(*) AS requests,
            (SELECT count(*) FROM events e WHERE e.session_id = s.id AND e.kind = 'compaction')
                AS compactions, s.title
        FROM requests m JOIN session s ON s.id = m.session_id
        GROUP BY s.id HAVING peak_tokens ORDER BY peak_tokens DESC, s.id
        """,
    ),
)
