"""What sessions did, and how they are linked."""

from agentlog_query.reports.expressions import ALL_TOKENS, COST, computed_once, percent
from agentlog_query.reports.report import Counted, Report
from agentlog_query.sqlite.shared_queries import label_value

TOPIC = "sessions"

_COSTS_OF_CHAINS = computed_once(
    """SELECT * FROM costs WHERE session_id IN (SELECT id FROM session WHERE root_session_id IN (
                SELECT root_session_id FROM session WHERE root_session_id != id))"""
)
_LINKS = """
            SELECT kind, parent.harness AS parent_agent, child.harness AS child_agent, confidence,
                evidence, child.id AS session_id, child.started_at AS at
            FROM link JOIN session parent ON parent.id = parent_session_id
                JOIN session child ON child.id = child_session_id
            WHERE child.id IN (SELECT id FROM sessions) OR parent.id IN (SELECT id FROM sessions)"""


def _sessions_by_label(name: str) -> str:
    return f"""
        WITH labelled AS (
            SELECT {label_value("s.id", name)} AS {name},
                (SELECT sum(model_ms + tool_ms) FROM turns WHERE session_id = s.id) AS active_ms
            FROM sessions s WHERE s.root_session_id = s.id
        )
        SELECT {name}, count(*) AS sessions,
            {percent("count(*)", "sum(count(*)) OVER ()")} AS percent, sum(active_ms) AS active_ms
        FROM labelled WHERE {name} NOTNULL GROUP BY 1 ORDER BY sessions DESC, 1
        """


REPORTS = (
    Report(
        "calls",
        TOPIC,
        "The sessions with the most tool calls, each without its subagents.",
        """
        SELECT s.id AS session, s.short_id, s.harness AS agent, count(*) AS calls,
            sum(family = 'shell') AS shell, sum(family IN ('read', 'search')) AS reads,
            sum(family = 'edit') AS edits, sum(is_problem) AS problems, s.title
        FROM calls c JOIN session s ON s.id = c.session_id GROUP BY s.id ORDER BY calls DESC, s.id
        """,
    ),
    Report(
        "chains",
        TOPIC,
        "Sessions that started subagents, with the tokens and cost of the whole chain.",
        f"""
        WITH used AS (
            SELECT *, {ALL_TOKENS} AS tokens
            FROM {_COSTS_OF_CHAINS}
        )
        SELECT top.id AS session, top.short_id, count(DISTINCT nullif(s.id, top.id)) AS subagents,
            sum(tokens) AS tokens, sum(tokens * (s.id != top.id)) AS subagent_tokens,
            {COST}, top.title
        FROM used JOIN session s ON s.id = session_id JOIN session top ON top.id = s.root_session_id
        GROUP BY top.id HAVING subagents ORDER BY 4 DESC, top.id
        """,
    ),
    Report(
        "work",
        TOPIC,
        "The sessions that changed the most lines, with their subagents.",
        """
        SELECT top.id AS session, top.short_id, count(DISTINCT path) AS files,
            sum(lines_added) AS lines_added, sum(lines_removed) AS lines_removed, top.title
        FROM changes c JOIN session s ON s.id = c.session_id
            JOIN session top ON top.id = s.root_session_id
        GROUP BY top.id ORDER BY total(lines_added) + total(lines_removed) DESC, top.id
        """,
    ),
    Report("goals", TOPIC, "What sessions set out to do.", _sessions_by_label("goal"), True),
    Report("outcomes", TOPIC, "How sessions ended.", _sessions_by_label("outcome"), True),
    Report(
        "links",
        TOPIC,
        "How sessions started each other, and how that is known.",
        f"""
        SELECT kind, parent_agent, child_agent, confidence, count(*) AS links, evidence
        FROM ({_LINKS}
        ) GROUP BY 1, 2, 3, 4, 6 ORDER BY links DESC, 1, 2, 3, 4, 6
        """,
        counted=Counted(
            "links", ("kind", "parent_agent", "child_agent", "confidence", "evidence"), _LINKS
        ),
    ),
)
