"""A database with the tables of OpenCode 1.x or 2.x."""

from __future__ import annotations

import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from agentlog_hooks.agents import find_agent
from benchmarks.agent_histories.work import FOLDER
from benchmarks.corpus.text import Text

Json = dict[str, Any]

_SESSION = (
    "id TEXT PRIMARY KEY, project_id, parent_id, directory, title, time_created, time_updated"
)
_ROW = "id TEXT PRIMARY KEY, session_id TEXT, time_created INT, time_updated INT, data TEXT"
_TABLES = {
    1: f"""
        CREATE TABLE session ({_SESSION});
        CREATE TABLE message ({_ROW});
        CREATE TABLE part ({_ROW}, message_id TEXT);
        CREATE INDEX by_parent ON session (parent_id);
        CREATE INDEX by_session ON message (session_id, time_created, id);
        CREATE INDEX by_message ON part (message_id, id);
    """,
    2: f"""
        CREATE TABLE session_v2 ({_SESSION});
        CREATE TABLE session_message ({_ROW}, type TEXT, seq INT);
        CREATE INDEX by_parent ON session_v2 (parent_id);
        CREATE INDEX by_session ON session_message (session_id, seq);
    """,
}
_TOKENS = {"input": 40, "output": 300, "reasoning": 0, "cache": {"read": 60_000, "write": 900}}


class History:
    """Writes sessions in the tables of one line, 1 or 2."""

    def __init__(self, database: sqlite3.Connection, line: int, seed: int) -> None:
        self._database, self._line = database, line
        self._text = Text(random.Random(seed))
        self._now = 1_760_000_000_000
        self.bytes = 0
        database.executescript(_TABLES[line])
        database.execute("CREATE TABLE event_sequence (aggregate_id TEXT PRIMARY KEY, seq)")

    def add_session(self) -> None:
        text, began = self._text, self._tick()
        session = f"ses_{began:x}"
        for _ in range(text.size(4, 0.9, 60)):
            self._add_message(session, "user", [{"type": "text", "text": text.prose(200)}])
            for _ in range(text.size(7, 0.9, 120)):
                reply = {"type": "text", "text": text.prose(text.size(120, 1.1))}
                self._add_message(session, "assistant", [reply, self._call()])
        row = (session, "project", None, FOLDER, text.prose(30), began, self._now)
        self._insert("session" if self._line == 1 else "session_v2", *row)
        self._insert("event_sequence", session, self._now)

    def _call(self) -> Json:
        text = self._text
        tool = text.rng.choices(("bash", "read", "edit"), (5, 3, 2))[0]
        given: Json = {"filePath": f"src/{text.name()}.py"}
        output = text.output(text.size(3000 if tool == "read" else 500, 1.3, 50_000))
        metadata: Json = {"preview": output[:800]}
        if tool == "bash":
            given, metadata = {"command": text.code(60)[0]}, {"exit": 0, "output": output}
        elif tool == "edit":
            old, new = text.code(text.size(200, 1)), text.code(text.size(350, 1))
            given.update(oldString="\n".join(old), newString="\n".join(new))
            lines = [*(f"-{line}" for line in old), *(f"+{line}" for line in new)]
            patch = "\n".join((f"@@ -9,{len(old)} +9,{len(new)} @@", *lines))
            output, metadata = "Edited.", {"diff": patch, "filediff": {"patch": patch}}
        state: Json = {"status": "completed", "input": given, "metadata": metadata}
        call_id, began, ended = f"call_{self._now:x}", self._now, self._tick()
        if self._line == 1:
            state.update(output=output, time={"start": began, "end": ended})
            return {"type": "tool", "tool": tool, "callID": call_id, "state": state}
        metadata.pop("output", None)
        state["content"] = [{"type": "text", "text": output}]
        times = {"created": began, "completed": ended}
        return {"type": "tool", "name": tool, "id": call_id, "state": state, "time": times}

    def _add_message(self, session: str, role: str, parts: list[Json]) -> None:
        at, tree = self._tick(), "0" * 40
        name, data = f"msg_{at:x}", Json(time={"created": at, "completed": at}, agent="build")
        if role == "assistant":
            data.update(tokens=_TOKENS, cost=0.03)
        if self._line == 2:
            data.update(model={"providerID": "anthropic", "id": "claude-sonnet-4-5"})
            data.update(text=parts[0]["text"]) if role == "user" else data.update(content=parts)
            data.update(snapshot={"start": tree, "end": tree})
            self._insert("session_message", name, session, at, at, self._json(data), role, at)
            return
        data.update(role=role, providerID="anthropic", modelID="claude-sonnet-4-5")
        self._insert("message", name, session, at, at, self._json(data))
        if role == "assistant":
            finish = {"type": "step-finish", "snapshot": tree, "tokens": _TOKENS}
            parts = [{"type": "step-start", "snapshot": tree}, *parts, finish]
        for place, part in enumerate(parts):
            self._insert("part", f"prt_{at:x}{place}", session, at, at, self._json(part), name)

    def _json(self, value: Json) -> str:
        encoded = json.dumps(value, separators=(",", ":"))
        self.bytes += len(encoded)
        return encoded

    def _insert(self, table: str, *row: object) -> None:
        self._database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)

    def _tick(self) -> int:
        self._now += 3000
        return self._now


def write_history(home: Path, megabytes: float, seed: int, line: int) -> int:
    """Write a store with about that much JSON in its messages, and return how many bytes."""
    store = find_agent("opencode").store
    store.location(home).mkdir(parents=True)
    with closing(sqlite3.connect(store.location(home) / "opencode.db")) as database, database:
        history = History(database, line, seed)
        while history.bytes < megabytes * 1e6:
            history.add_session()
    return history.bytes
