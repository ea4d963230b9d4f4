"""What was used, and how much."""

from agentlog_query.reports.expressions import CHARS_PER_TOKEN, COST, COSTS, RUN_MS, percent
from agentlog_query.reports.report import Counted, Report

TOPIC = "usage"

_TOKENS = f"""count(*) AS requests, sum(tokens_input) AS tokens_input,
            sum(tokens_output) AS tokens_output, sum(tokens_reasoning) AS tokens_reasoning,
            sum(tokens_cache_read) AS tokens_cache_read,
            sum(tokens_cache_write) AS tokens_cache_write,
            {COST}"""
_SKILL = "json_extract(data_json, '$.name') AS skill"
_SKILL_LOADS = "events WHERE kind = 'skill-loaded'"
_COMMANDS = "commands c JOIN session s ON s.id = c.session_id"

REPORTS = (
    Report(
        "skills",
        TOPIC,
        f"The skills loaded, at an estimated {CHARS_PER_TOKEN} characters a token.",
        f"""
        SELECT {_SKILL}, count(*) AS loads,
            count(DISTINCT session_id) AS sessions,
            sum(json_extract(data_json, '$.chars')) / {CHARS_PER_TOKEN} AS estimated_tokens,
            max(at) AS last_at
        FROM {_SKILL_LOADS} GROUP BY 1 ORDER BY loads DESC, 1
        """,
        counted=Counted(
            "loads", ("skill",), f"SELECT {_SKILL}, session_id, at FROM {_SKILL_LOADS}"
        ),
    ),
    Report(
        "commands",
        TOPIC,
        "The slash commands you ran.",
        f"""
        SELECT command, s.harness AS agent, count(*) AS runs, count(DISTINCT s.id) AS sessions,
            max(has_file) AS has_file, max(at) AS last_at
        FROM {_COMMANDS} GROUP BY 1, 2 ORDER BY runs DESC, 1, 2
        """,
        counted=Counted(
            "runs",
            ("command", "agent"),
            f"SELECT command, s.harness AS agent, session_id, at FROM {_COMMANDS}",
        ),
    ),
    Report(
        "families",
        TOPIC,
        "Calls by kind of tool, across agents. Each MCP server is a family.",
        f"""
        SELECT family, count(*) AS calls,
            {percent("count(*)", "sum(count(*)) OVER ()")} AS percent, sum(is_problem) AS problems,
            count(DISTINCT session_id) AS sessions, sum({RUN_MS}) AS total_ms
        FROM calls GROUP BY family ORDER BY calls DESC, family
        """,
        counted=Counted("calls", ("family",)),
    ),
    Report(
        "models",
        TOPIC,
        "Requests, tokens and estimated cost by model.",
        f"""
        SELECT model, {_TOKENS}
        FROM {COSTS} GROUP BY model ORDER BY requests DESC, model
        """,
    ),
    Report(
        "daily",
        TOPIC,
        "Sessions, tokens and estimated cost by local day.",
        f"""
        SELECT date(created_at / 1000, 'unixepoch', 'localtime') AS day,
            count(DISTINCT s.root_session_id) AS sessions, {_TOKENS}
        FROM {COSTS} m JOIN session s ON s.id = m.session_id
        GROUP BY day ORDER BY day DESC
        """,
    ),
)
