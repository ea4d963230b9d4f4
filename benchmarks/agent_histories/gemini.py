"""Chats with the fields of Gemini CLI 0.72."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.agent_histories.work import FOLDER, Line, Work, write_sessions


def write_history(home: Path, megabytes: float, seed: int) -> int:
    project = home / ".gemini/tmp/project"
    project.mkdir(parents=True)
    (project / ".project_root").write_text(FOLDER)
    name = "chats/session-2026-09-21T00-00-{id:.8}.jsonl"
    return write_sessions(project, name, _lines, megabytes, seed)


def _lines(work: Work, session: str) -> Iterator[Line]:
    def said(kind: str, **fields: Any) -> list[Line]:
        message = {"id": work.new_id(), "timestamp": work.now(), "type": kind, **fields}
        return [message, {"$set": {"lastUpdated": message["timestamp"]}}]

    yield {"sessionId": session, "startTime": work.now(), "kind": "main"}
    tokens = {"input": 50_000, "output": 200, "cached": 48_000, "thoughts": 100, "tool": 0}
    for requests in work.turns():
        yield from said("user", content=[{"text": work.prose()}])
        for _ in requests:
            thoughts = [{"subject": "Planning", "description": work.prose()}]
            usage = {"tokens": tokens, "model": "gemini-2.5-pro"}
            reply = said("gemini", content=work.prose(), thoughts=thoughts, **usage)
            yield from reply
            target, output, diff = work.step()
            call: Line = {"id": work.new_id(), "name": "run_shell_command"}
            call["args"], shown = {"command": target}, output
            if diff:
                call.update(name="write_file", args={"file_path": target, "content": output})
                shown = {"fileDiff": diff, "originalContent": output, "newContent": output}
            yield {**reply[0], "toolCalls": [{**call, "status": "scheduled"}]}
            result = [{"functionResponse": {"id": call["id"], "response": {"output": output}}}]
            call.update(result=result, resultDisplay=shown, timestamp=work.now())
            yield {**reply[0], "toolCalls": [{**call, "status": "success"}]}
            yield from said("user", content=result)
