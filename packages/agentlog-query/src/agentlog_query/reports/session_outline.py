"""An overview of a session: its turns, its models, and what filled its context."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from typing import NamedTuple

from agentlog_query.reports.expressions import CHARS_PER_TOKEN, CONTEXT_TOKENS
from agentlog_query.reports.timeline import TEXT_CHARS, TimelineTurn, read_turns
from agentlog_query.warehouse import Warehouse


class SessionSetup(NamedTuple):
    """What a session worked with. `servers` are the MCP servers offered to it or called by it."""

    models: list[str]
    branches: list[str]
    servers: list[str]


_PROMPTS = f"""
    SELECT message_id, substr(text, 1, {TEXT_CHARS}) FROM part
    WHERE session_id = ?1 AND kind = 'text' AND message_id IN (
        SELECT message_id FROM turn WHERE session_id = ?1 AND is_prompt)
    ORDER BY rowid DESC
"""
_USED = """
    SELECT {0} FROM usage_slot WHERE session_id = ? AND {0} NOTNULL
    GROUP BY 1 ORDER BY sum(requests) DESC
"""
_CALLED_SERVERS = "SELECT DISTINCT server FROM tool_call WHERE session_id = ? AND server NOTNULL"
_OFFERS = "SELECT data_json FROM event WHERE session_id = ? AND kind = 'tools-offered'"
_MESSAGES = f"""
    SELECT id, actor, {CONTEXT_TOKENS} FROM message WHERE session_id = ?1 AND seq < ifnull((
        SELECT m.seq FROM turn t JOIN message m ON m.id = t.message_id
        WHERE t.session_id = ?1 AND t.seq = ?2 + 1), 1e18)
    ORDER BY seq
"""
_CHARACTERS = """
    SELECT message_id, CASE actor WHEN 'user' THEN 'prompts' WHEN 'assistant' THEN 'replies'
        ELSE 'client text' END, length(text)
    FROM part p JOIN message m ON m.id = message_id WHERE p.session_id = ?1 AND p.kind = 'text'
    UNION ALL SELECT message_id, CASE WHEN family = 'skill' THEN 'skills'
        WHEN server NOTNULL THEN 'MCP tools' ELSE 'built-in tools' END,
        ifnull(length(input_json), 0) + ifnull(result_chars, 0)
    FROM tool_call WHERE session_id = ?1
"""


def outline_turns(warehouse: Warehouse, session_id: str) -> dict[TimelineTurn, str | None]:
    """Return each turn that has a prompt or a request, in order, with the start of its prompt."""
    prompts = dict(warehouse.db.execute(_PROMPTS, (session_id,)))
    turns = read_turns(warehouse, session_id)
    return {turn: prompts.get(turn.message) for turn in turns if turn.is_prompt or turn.requests}


def session_setup(warehouse: Warehouse, session_id: str) -> SessionSetup:
    def column(query: str) -> list[str]:
        return [row[0] for row in warehouse.db.execute(query, (session_id,))]

    offers = (json.loads(data).get("added") for data in column(_OFFERS))
    tools = (str(name) for names in offers if isinstance(names, list) for name in names)
    offered = {name.split("__")[1] for name in tools if name.startswith("mcp__")}
    servers = sorted(offered.union(column(_CALLED_SERVERS)))
    return SessionSetup(column(_USED.format("model")), column(_USED.format("git_branch")), servers)


def context_split(warehouse: Warehouse, session_id: str, turn: int) -> dict[str, int]:
    """Estimate where the tokens that a turn's last request read came from. They add up exactly.

    The growth in context between two requests is divided among the texts that were added between
    them, each up to its estimated size.
    """
    sizes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for message, source, characters in warehouse.db.execute(_CHARACTERS, (session_id,)):
        sizes[message][source] += characters // CHARS_PER_TOKEN
    split: Counter[str] = Counter()
    arrived: Counter[str] = Counter()
    for message, actor, context in warehouse.db.execute(_MESSAGES, (session_id, turn)):
        if actor == "assistant" and context > 0:
            growth, estimate = context - sum(split.values()), sum(arrived.values())
            if growth < 0:
                split = Counter({"carried over": context})
            else:
                rest = "unaccounted" if split else "at the start"
                for source, tokens in arrived.items():
                    split[source] += tokens * min(growth, estimate) // (estimate or 1)
                split[rest] += context - sum(split.values())
            arrived.clear()
        arrived.update(sizes[message])
    return dict((+split).most_common())
