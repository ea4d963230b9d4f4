"""What was paid for and need not have been.

Each kind of waste is a query with a row for each case: `session_id`, `at`, `subject` and `cost`.
One report sums up all kinds, and one for each kind lists its sessions.
"""

from typing import NamedTuple

from agentlog_query.reports.expressions import (
    CHARS_PER_TOKEN,
    CONTEXT_TOKENS,
    computed_once,
    token_sum,
)
from agentlog_query.reports.report import Counted, Report
from agentlog_query.sqlite.shared_queries import SAME_INPUT, retry_loops

TOPIC = "waste"

# The shortest time for which providers keep a prompt cache.
_PAUSE_MS = 5 * 60_000
# Less is the system prompt's share, or a detail of where the cache was cut.
_LEAST_REWRITTEN_TOKENS = 10_000
_LARGE_RESULT_CHARS = 20_000


def _price(fresh: str = "0", read: str = "0", written: str = "0", for_an_hour: str = "0") -> str:
    """Return SQL for what some input tokens cost in the request `m`."""
    request = f"m.model, m.service_tier, m.created_at, {CONTEXT_TOKENS}"
    return f"estimated_cost({request}, {fresh}, 0, 0, {read}, {written}, {for_an_hour}, 0, 0)"


# A result is sent once, and read again by every request until the context is compacted.
def _cost_of_result(chars: str) -> str:
    tokens = f"({chars}) / {CHARS_PER_TOKEN}"
    later = """(SELECT max(count(*) - 1, 0) FROM (
                    SELECT ifnull(min(at), 1e15) AS compacted_at FROM event e
                    WHERE e.session_id = m.session_id AND e.kind = 'compaction'
                        AND e.at > m.created_at
                ) CROSS JOIN message r WHERE r.session_id = m.session_id AND r.seq > m.seq
                    AND r.actor = 'assistant' AND r.created_at < compacted_at)"""
    return _price(read=f"{tokens} * {later}", written=tokens)


# A request that made several calls is shared among them.
_COST_OF_CALL = """(SELECT cost FROM request_cost WHERE message_id = c.message_id) / (
                SELECT count(*) FROM tool_call
                WHERE session_id = c.session_id AND message_id = c.message_id)"""

_AS_SENT = _price(
    "lost - written", "0", "written", "min(written, ifnull(tokens_cache_write_1h, 0))"
)
_IS_ONE_REQUEST = f"actor = 'assistant' AND kind IS NOT 'run totals' AND {CONTEXT_TOKENS}"
# Few requests read this much past the cache. Only those are compared with the one before.
_CACHE_REWRITES = f"""
            SELECT session_id, created_at AS at,
                'a pause of ' || (pause / 60000) || ' min' AS subject,
                {_AS_SENT}
                - {_price(read="lost")} AS cost
            FROM (SELECT *, min(lost, ifnull(tokens_cache_write, 0)) AS written FROM (
                SELECT r.*, created_at - previous_end AS pause,
                    min(previous_context, {CONTEXT_TOKENS}) - ifnull(tokens_cache_read, 0) AS lost
                FROM requests r CROSS JOIN (
                    SELECT id AS previous, coalesce(completed_at, created_at) AS previous_end,
                        {CONTEXT_TOKENS} AS previous_context
                    FROM message WHERE tokens_cache_read OR tokens_cache_write
                ) ON previous = (
                    SELECT id FROM message WHERE session_id = r.session_id AND seq < r.seq
                        AND model IS r.model AND {_IS_ONE_REQUEST} ORDER BY seq DESC LIMIT 1)
                WHERE {token_sum("input", "cache_write")} >= {_LEAST_REWRITTEN_TOKENS}
                    AND {_IS_ONE_REQUEST} AND session_id IN (SELECT id FROM sessions)
            )) m
            WHERE pause > {_PAUSE_MS} AND lost >= {_LEAST_REWRITTEN_TOKENS}"""

# A command may have changed the file unseen, so the result must also be as long as before.
_REPEATED = """
                SELECT id FROM (
                    SELECT id, session_id, file, started_at, lag(started_at) OVER (
                        PARTITION BY session_id, input_json, result_chars ORDER BY started_at
                    ) AS last_at
                    FROM tool_call WHERE session_id IN (SELECT id FROM sessions)
                        AND family = 'read' AND status = 'completed' AND file NOTNULL
                ) r WHERE last_at NOTNULL
                    AND NOT EXISTS (SELECT 1 FROM file_change
                        WHERE path = r.file AND at BETWEEN last_at AND r.started_at)
                    AND NOT EXISTS (SELECT 1 FROM event WHERE session_id = r.session_id
                        AND kind = 'compaction' AND at BETWEEN last_at AND r.started_at)"""
_REPEATED_READS = f"""
            SELECT c.session_id, c.started_at AS at, c.file AS subject,
                {_cost_of_result("ifnull(result_chars, 0)")} AS cost
            FROM calls c JOIN message m ON m.id = c.message_id WHERE c.id IN ({_REPEATED})"""

_LARGE_RESULTS = f"""
            SELECT c.session_id, c.started_at AS at, name || ' ' || ifnull(subject, '') AS subject,
                {_cost_of_result(f"result_chars - {_LARGE_RESULT_CHARS}")} AS cost
            FROM calls c JOIN message m ON m.id = c.message_id
            WHERE result_chars > {_LARGE_RESULT_CHARS} AND c.id NOT IN ({_REPEATED})"""

_RETRIES = f"""
            SELECT c.session_id, c.started_at AS at,
                c.name || ' ' || ifnull(subject, '') AS subject, {_COST_OF_CALL} AS cost
            FROM ({retry_loops("calls")}) l
            JOIN labelled_call c ON c.session_id = l.session_id AND c.name = l.name
                AND c.started_at > l.started_at
            WHERE c.is_problem
                AND l.same_input = (SELECT {SAME_INPUT} FROM tool_call WHERE id = c.id)"""

# Git's ways to discard edits, and the deletion of a file that the session itself created.
_DISCARDS = """
                    SELECT session_id, started_at AS at, ' ' || input_json AS command FROM tool_call
                    WHERE session_id IN (SELECT id FROM sessions) AND family = 'shell'
                        AND status = 'completed' AND (input_json GLOB '*git restore [^-]*'
                            OR input_json GLOB '*git checkout*-- *' OR input_json GLOB '*[ "]rm *'
                            OR input_json GLOB '*git reset --hard*')"""
_THROWN_AWAY = f"""
            SELECT c.session_id, c.started_at AS at, ifnull(c.file, c.subject) AS subject,
                {_COST_OF_CALL} AS cost
            FROM calls c WHERE family = 'edit' AND cause = 'rejected' OR c.id IN (
                SELECT f.tool_call_id FROM ({_DISCARDS}
                    UNION ALL SELECT session_id, at, ' rm ' || path FROM changes d
                    WHERE op = 'deleted' AND NOT EXISTS (
                        SELECT 1 FROM file_change WHERE moved_from = d.path)
                ) d JOIN file_change f ON f.session_id = d.session_id AND f.at < d.at
                WHERE CASE WHEN d.command GLOB '*git reset --hard*'
                        THEN f.op = 'modified' AND f.path NOT GLOB '[/~]*'
                    WHEN d.command GLOB '*git restore *' OR d.command GLOB '*git checkout*-- *'
                        THEN instr(d.command, f.path)
                    ELSE instr(d.command, f.path) AND f.path NOT GLOB '[/~]*' AND EXISTS (
                        SELECT 1 FROM file_change
                        WHERE path = f.path AND session_id = f.session_id AND op = 'created') END
                    AND NOT EXISTS (SELECT 1 FROM tool_call WHERE session_id = f.session_id
                        AND started_at BETWEEN f.at AND d.at
                        AND (input_json GLOB '*git commit*' OR input_json GLOB '*git stash*')))"""


class _Kind(NamedTuple):
    name: str
    about: str
    advice: str
    cases: str


_KINDS = (
    _Kind(
        "cache-rewrites",
        "Context that was paid for again because its cache expired during a pause.",
        "Compact before a break, or start a new session after one.",
        _CACHE_REWRITES,
    ),
    _Kind(
        "repeated-reads",
        "Files that a session read again, unchanged, while it still had them.",
        "Split these files, or sum them up in the agent's instructions.",
        _REPEATED_READS,
    ),
    _Kind(
        "large-results",
        f"What tool results had beyond {_LARGE_RESULT_CHARS:,} characters.",
        "Ask for ranges of large files, and give noisy commands a quiet option.",
        _LARGE_RESULTS,
    ),
    _Kind(
        "retries",
        "Calls in a retry loop that failed again, other than tests that found something.",
        "Fix the cause, or put the command that works in the agent's instructions.",
        _RETRIES,
    ),
    _Kind(
        "thrown-away",
        "Edits that you refused, or that the session discarded before any commit.",
        "Agree on a plan before the agent edits.",
        _THROWN_AWAY,
    ),
)
_READS = "calls c JOIN session s ON s.id = c.session_id WHERE family = 'read' AND file NOTNULL"
_COST = "round(sum(cost), 6) AS estimated_cost, max(cost ISNULL) AS cost_is_lower_bound"


def _total(kind: _Kind) -> str:
    advice = kind.advice.replace("'", "''")
    return f"""
        SELECT '{kind.name}' AS waste, count(*) AS times,
            count(DISTINCT s.root_session_id) AS sessions,
            {_COST},
            '{advice}' AS advice
        FROM {computed_once(kind.cases)} w
        JOIN session s ON s.id = w.session_id"""


def _by_session(kind: _Kind) -> Report:
    query = f"""
        SELECT top.id AS session, top.short_id, count(*) AS times, {_COST},
            min(costliest) AS costliest, top.title
        FROM (
            SELECT s.root_session_id, cost, first_value(subject) OVER (
                PARTITION BY s.root_session_id ORDER BY cost DESC, at) AS costliest
            FROM {computed_once(kind.cases)} w
            JOIN session s ON s.id = w.session_id
        ) w JOIN session top ON top.id = w.root_session_id
        GROUP BY top.id ORDER BY estimated_cost DESC, times DESC, top.id
        """
    return Report(kind.name, TOPIC, f"{kind.about} {kind.advice}", query)


REPORTS = (
    Report(
        "waste-totals",
        TOPIC,
        "Each kind of waste, with what avoiding it would have saved.",
        f"""
        SELECT * FROM ({" UNION ALL".join(map(_total, _KINDS))}
        ) WHERE times ORDER BY estimated_cost DESC, waste
        """,
    ),
    *map(_by_session, _KINDS),
    Report(
        "most-read",
        TOPIC,
        "The files that are read most, over all sessions. They are the ones to split or sum up.",
        f"""
        SELECT file, count(*) AS reads, count(DISTINCT s.root_session_id) AS sessions,
            sum(result_chars) / {CHARS_PER_TOKEN} AS estimated_tokens, s.project
        FROM {_READS}
        GROUP BY s.project, file HAVING reads > 1 ORDER BY estimated_tokens DESC, reads DESC, file
        """,
        counted=Counted(
            "reads",
            ("file", "project"),
            f"""SELECT file, project, session_id, c.id AS call, c.started_at AS at, result_chars
            FROM {_READS}""",
        ),
    ),
)
