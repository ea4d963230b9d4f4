"""Reports on failures."""

from agentlog_query.reports.expressions import (
    FAILURE_CAUSE,
    PURPOSE,
    RUN_MS,
    model_labelled,
    percent,
)
from agentlog_query.reports.report import Counted, Report
from agentlog_query.sqlite.shared_queries import retry_loops

TOPIC = "failures"

_ERRORS = """
            SELECT s.harness AS agent, substr(json_extract(data_json, '$.error'), 1, 200) AS error,
                session_id, at
            FROM events e JOIN session s ON s.id = e.session_id WHERE kind = 'error'"""

REPORTS = (
    Report(
        "tool-failures",
        TOPIC,
        "Which tools fail most, and why. Refusals and failing tests are not problems.",
        f"""
        WITH counted AS (
            SELECT name, CASE WHEN is_problem THEN {FAILURE_CAUSE} END AS why, count(*) AS n,
                sum(status = 'error') AS failed
            FROM calls GROUP BY name, why
        )
        SELECT name AS tool, sum(n) AS calls, sum(failed) AS failed,
            sum(n * (why NOTNULL)) AS problems,
            {percent("sum(n * (why NOTNULL))", "sum(n)")} AS problem_percent, main_cause,
            sum(n * (why = main_cause)) AS with_that_cause
        FROM (
            SELECT *, first_value(why) OVER (
                PARTITION BY name ORDER BY why ISNULL, n DESC, why = 'unknown', why) AS main_cause
            FROM counted
        ) GROUP BY name HAVING sum(failed) ORDER BY problems DESC, failed DESC, tool
        """,
        counted=Counted("failed", ("tool",), only="failed"),
    ),
    Report(
        "errors",
        TOPIC,
        "Model requests that failed, by error.",
        f"""
        SELECT agent, error, count(*) AS times, count(DISTINCT session_id) AS sessions,
            max(at) AS last_at
        FROM ({_ERRORS}
        ) GROUP BY 1, 2 ORDER BY times DESC, last_at DESC
        """,
        counted=Counted("times", ("agent", "error"), _ERRORS),
    ),
    Report(
        "shell",
        TOPIC,
        "Shell commands by purpose. A real result is a test or check that found something.",
        f"""
        SELECT {PURPOSE} AS purpose, count(*) AS calls,
            sum(status = 'error') AS failed, sum(failure IS 'real result') AS real_results,
            sum(is_problem) AS problems, sum({RUN_MS}) AS total_ms,
            {model_labelled("purpose")} AS model_labelled_calls
        FROM calls c WHERE family = 'shell' GROUP BY 1 ORDER BY calls DESC, 1
        """,
        counted=Counted("calls", ("purpose",)),
    ),
    Report(
        "tool-causes",
        TOPIC,
        "The causes of each tool's problems, with the latest example.",
        f"""
        SELECT name AS tool, {FAILURE_CAUSE} AS cause, count(*) AS problems,
            coalesce({model_labelled("cause")},
                {model_labelled("failure")}) AS model_labelled_calls,
            max(started_at) AS last_at, subject AS example
        FROM calls c WHERE is_problem GROUP BY 1, 2 ORDER BY problems DESC, 1, 2
        """,
        counted=Counted("problems", ("tool", "cause"), only="problem"),
    ),
    Report(
        "repeats",
        TOPIC,
        "Retry loops: the same input three times or more in a session, failing at least twice.",
        f"""
        SELECT s.id AS session, s.short_id, call, name AS tool, tries, failed, l.started_at,
            substr(coalesce(file, same_input), 1, 200) AS subject
        FROM ({retry_loops("calls")}) l JOIN session s ON s.id = l.session_id
        ORDER BY failed DESC, l.started_at DESC
        """,
        counted=Counted("tries", ("call",)),
    ),
    Report(
        "interrupts",
        TOPIC,
        "Sessions in which you stopped the agent or refused a call.",
        """
        SELECT s.id AS session, s.short_id, sum(kind = 'interrupted') AS interrupted,
            sum(kind = 'tool-rejected') AS refused, max(at) AS last_at, s.title
        FROM events e JOIN session s ON s.id = e.session_id
        WHERE kind IN ('interrupted', 'tool-rejected')
        GROUP BY s.id ORDER BY count(*) DESC, last_at DESC
        """,
    ),
    Report(
        "recovery",
        TOPIC,
        "How often a similar call worked after a failed one, before the next prompt.",
        f"""
        SELECT name AS tool, count(*) AS failed, sum(recovery IS 'recovered') AS recovered,
            {percent("sum(recovery IS 'recovered')")} AS recovered_percent
        FROM calls WHERE status = 'error' GROUP BY name ORDER BY failed DESC, tool
        """,
        counted=Counted("failed", ("tool",), only="failed"),
    ),
)
