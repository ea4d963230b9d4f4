"""Reports on failures."""

from agentlog_query.reports.expressions import FAILURE_CAUSE, percent
from agentlog_query.reports.report import Report
from agentlog_query.sqlite.shared_queries import retry_loops

TOPIC = "failures"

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
            {percent("sum(n * (why NOTNULL))", "sum(n)")} AS problem_percent, main_cause
        FROM (
            SELECT *, first_value(why) OVER (
                PARTITION BY name ORDER BY why ISNULL, why = 'unknown', n DESC, why) AS main_cause
            FROM counted
        ) GROUP BY name HAVING sum(failed) ORDER BY problems DESC, failed DESC, tool
        """,
    ),
    Report(
        "errors",
        TOPIC,
        "Model requests that failed, by error.",
        """
        SELECT s.harness AS agent, substr(json_extract(data_json, '$.error'), 1, 200) AS error,
            count(*) AS times, count(DISTINCT s.id) AS sessions, max(at) AS last_at
        FROM events e JOIN session s ON s.id = e.session_id WHERE kind = 'error'
        GROUP BY 1, 2 ORDER BY times DESC, last_at DESC
        """,
    ),
    Report(
        "shell",
        TOPIC,
        "Shell commands by purpose. A real result is a test or check that found something.",
        """
        SELECT coalesce(purpose, 'unknown') AS purpose, count(*) AS calls,
            sum(status = 'error') AS failed, sum(failure IS 'real result') AS real_results,
            sum(is_problem) AS problems, sum(ended_at - started_at) AS total_ms
        FROM calls WHERE family = 'shell' GROUP BY 1 ORDER BY calls DESC, 1
        """,
    ),
    Report(
        "tool-causes",
        TOPIC,
        "The causes of each tool's problems, with the latest example.",
        f"""
        SELECT name AS tool, {FAILURE_CAUSE} AS cause, count(*) AS problems,
            max(started_at) AS last_at, subject AS example
        FROM calls WHERE is_problem GROUP BY 1, 2 ORDER BY problems DESC, 1, 2
        """,
    ),
    Report(
        "repeats",
        TOPIC,
        "Retry loops: the same input three times or more in a session, failing at least twice.",
        f"""
        SELECT s.id AS session, s.short_id, name AS tool, tries, failed, l.started_at,
            substr(coalesce(file, same_input), 1, 200) AS subject
        FROM ({retry_loops("calls")}) l JOIN session s ON s.id = l.session_id
        ORDER BY failed DESC, l.started_at DESC
        """,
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
    ),
)
