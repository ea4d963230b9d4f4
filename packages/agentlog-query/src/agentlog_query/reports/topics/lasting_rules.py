"""What you keep telling agents."""

from agentlog_query.reports.report import Report
from agentlog_query.reports.topics.interaction import REACTIONS, TOPIC


def _own(name: str) -> str:
    return (
        f"(SELECT value FROM label WHERE record_id = r.id AND name = '{name}'"
        " AND labeller = r.labeller AND version = r.version)"
    )


REPORTS = (
    Report(
        "rules",
        TOPIC,
        "Corrections that you repeat and rules that you meant to last, worded for AGENTS.md.",
        # A model words one rule in several ways, so its topic tells that it was repeated.
        f"""
        WITH {REACTIONS}, stated AS (
            SELECT message_id, session_id, created_at, reaction,
                rtrim({_own("rule")}, '.!') AS rule,
                lower({_own("topic")}) AS topic,
                {_own("reach")} AS reach
            FROM reactions r WHERE reaction NOT IN ('praise', 'redirect')
        ), worded AS (
            SELECT rule, coalesce(topic, lower(rule)) AS subject, topic, session_id AS session,
                max(created_at) AS last_at, count(DISTINCT message_id) AS times,
                count(DISTINCT session_id) AS sessions, total(reach = 'everywhere') AS everywhere,
                total(reach != 'once' OR reaction = 'teaching') AS lasting
            FROM stated WHERE rule != '' GROUP BY lower(rule)
        ), subjects AS (
            SELECT coalesce(topic, lower(rule)) AS subject, count(DISTINCT message_id) AS prompts
            FROM stated WHERE rule != '' GROUP BY 1
        )
        SELECT times, sessions, topic, max(prompts, times) AS topic_times,
            CASE WHEN everywhere THEN 'everywhere' ELSE 'project' END AS reach,
            last_at, session, short_id, rule
        FROM worded JOIN subjects USING (subject) JOIN session s ON s.id = worded.session
        WHERE lasting OR topic_times > 1 ORDER BY topic_times DESC, subject, times DESC, rule
        """,
        is_model_labelled=True,
    ),
)
