"""How you and the agents responded to each other."""

from agentlog_query.reports.expressions import percent
from agentlog_query.reports.report import Report
from agentlog_query.sqlite.schema.labels import label_value

TOPIC = "interaction"

# Defines `prompts`, the labelled ones, and `reactions`, from the run that last labelled each.
REACTIONS = """prompts AS (
            SELECT m.id, m.session_id, m.created_at, labeller, version, max(labelled_at)
            FROM messages m JOIN label ON record_id = m.id AND name = 'act'
            WHERE actor = 'user' GROUP BY m.id
        ), reactions AS (
            SELECT r.record_id AS id, p.id AS message_id, p.session_id, p.created_at, p.labeller,
                p.version, r.value AS reaction
            FROM prompts p JOIN label r ON r.record_id > p.id || '#' AND r.record_id < p.id || '$'
                AND r.name = 'reaction' AND r.labeller = p.labeller AND r.version = p.version
        )"""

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
)
