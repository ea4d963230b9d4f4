"""How you and the agents responded to each other."""

from agentlog_query.reports.expressions import percent
from agentlog_query.reports.report import Report
from agentlog_query.sqlite.shared_queries import REACTIONS, label_value

TOPIC = "interaction"


def _reaction_label(name: str) -> str:
    """Return SQL for a label of reaction `r`, from the model that gave that reaction."""
    return (
        f"(SELECT value FROM label WHERE record_id = r.id AND name = '{name}'"
        " AND labeller = r.labeller AND version = r.version)"
    )


REPORTS = (
    Report(
        "reactions",
        TOPIC,
        "How you reacted to what agents did, as a share of labelled prompts.",
        f"""
        WITH {REACTIONS}
        SELECT reaction, count(DISTINCT message_id) AS prompts,
            {percent("count(DISTINCT message_id)", "(SELECT count(*) FROM prompts)")} AS percent,
            count(DISTINCT session_id) AS sessions
        FROM reactions GROUP BY reaction ORDER BY prompts DESC, reaction
        """,
        is_model_labelled=True,
    ),
    Report(
        "replies",
        TOPIC,
        "How each model answered you, as a share of its labelled replies.",
        f"""
        WITH labelled AS (
            SELECT model, codes, count(*) OVER (PARTITION BY model) AS total FROM (
                SELECT model, {label_value("m.id", "reply")} AS codes
                FROM messages m WHERE actor = 'assistant'
            ) WHERE codes NOTNULL
        )
        SELECT model, trim(code.value) AS reply, count(*) AS replies,
            {percent("count(*)", "max(total)")} AS percent
        FROM labelled, json_each('[' || replace(json_quote(codes), ',', '","') || ']') code
        GROUP BY 1, 2 ORDER BY model, replies DESC, reply
        """,
        is_model_labelled=True,
    ),
    Report(
        "rules",
        TOPIC,
        "Corrections that you repeat and rules that you meant to last, worded for AGENTS.md.",
        # A model words one rule in several ways, so repeats are counted by topic.
        f"""
        WITH {REACTIONS}, stated AS (
            SELECT message_id, session_id, created_at, reaction,
                rtrim({_reaction_label("rule")}, '.!') AS rule,
                lower({_reaction_label("topic")}) AS topic,
                {_reaction_label("reach")} AS reach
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
