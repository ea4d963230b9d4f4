"""Time the import of generated histories: `python -m benchmarks.gemini_copilot_import [MEGABYTES]`.

Lines have the fields of Gemini CLI 0.72 and Copilot CLI 1.0.102; their sizes are estimates.
"""

from __future__ import annotations

import json
import os
import random
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentlog_hooks.agents import find_agent
from agentlog_hooks.capture import Capturer
from benchmarks.corpus.text import Text

Line = dict[str, Any]

_FOLDER = "/home/dev/project"
# Copilot describes each request in about 30 more fields than are read.
_REQUEST_DETAILS = {f"requestDetail{number}": "unavailable" for number in range(30)}


class _Writer:
    def __init__(self) -> None:
        self.text, self._clock = Text(random.Random(1)), 1_790_000_000

    def new_id(self) -> str:
        return str(uuid.UUID(int=self.text.rng.getrandbits(128)))

    def now(self) -> str:
        self._clock += 1
        return time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(self._clock))

    def prose(self) -> str:
        return self.text.prose(self.text.size(150, 1))

    def turns(self) -> Iterator[range]:
        """Yield the requests of each turn."""
        return (range(self.text.size(8, 0.9)) for _ in range(self.text.size(5, 0.9)))

    def work(self) -> tuple[str, str, str | None]:
        """Return a file, and its new text and diff; or a command, its output and None."""
        text, path = self.text, f"{_FOLDER}/src/{self.text.name()}.py"
        if text.rng.random() > 0.2:
            return f"rg -n {text.name()} {path}", text.output(text.size(1_200, 1.3, 40_000)), None
        lines = text.code(text.size(900, 1))
        hunk = "".join(f"{text.rng.choice(' ++-')}{line}\n" for line in lines)
        return path, "\n".join(lines), f"--- a{path}\n+++ b{path}\n@@ -1 +1 @@\n{hunk}"


def _gemini(writer: _Writer, session: str) -> Iterator[Line]:
    def said(kind: str, **fields: Any) -> list[Line]:
        message = {"id": writer.new_id(), "timestamp": writer.now(), "type": kind, **fields}
        return [message, {"$set": {"lastUpdated": message["timestamp"]}}]

    yield {"sessionId": session, "startTime": writer.now(), "kind": "main"}
    tokens = {"input": 50_000, "output": 200, "cached": 48_000, "thoughts": 100, "tool": 0}
    for requests in writer.turns():
        yield from said("user", content=[{"text": writer.prose()}])
        for _ in requests:
            thoughts = [{"subject": "Planning", "description": writer.prose()}]
            usage = {"tokens": tokens, "model": "gemini-2.5-pro"}
            reply = said("gemini", content=writer.prose(), thoughts=thoughts, **usage)
            yield from reply
            target, output, diff = writer.work()
            call: Line = {"id": writer.new_id(), "name": "run_shell_command"}
            call["args"], shown = {"command": target}, output
            if diff:
                call.update(name="write_file", args={"file_path": target, "content": output})
                shown = {"fileDiff": diff, "originalContent": output, "newContent": output}
            yield {**reply[0], "toolCalls": [{**call, "status": "scheduled"}]}
            result = [{"functionResponse": {"id": call["id"], "response": {"output": output}}}]
            call.update(result=result, resultDisplay=shown, timestamp=writer.now())
            yield {**reply[0], "toolCalls": [{**call, "status": "success"}]}
            yield from said("user", content=result)


def _copilot(writer: _Writer, session: str) -> Iterator[Line]:
    def event(kind: str, **data: Any) -> Line:
        ids = {"id": writer.new_id(), "parentId": session}
        return {"type": kind, "data": data, "timestamp": writer.now(), **ids}

    yield event("session.start", sessionId=session, context={"cwd": _FOLDER, "branch": "main"})
    yield event("system.message", role="system", content=writer.text.prose(26_000))
    usage = {"model": "gpt-5.4", "inputTokens": 50_000, "outputTokens": 300, "duration": 900}
    for requests in writer.turns():
        prompt = writer.prose()
        yield event("user.message", content=prompt, transformedContent=prompt)
        for _ in requests:
            target, output, diff = writer.work()
            call = {"toolCallId": writer.new_id(), "name": "bash", "arguments": {"command": target}}
            outcome: Line = {"result": {"content": output}, "shellExecution": {"exitCode": 0}}
            if diff:
                call.update(name="edit", arguments={"path": target, "new_str": output})
                outcome = {"result": {"detailedContent": f"\ndiff --git a b\n{diff}"}}
            opaque = writer.text.rng.randbytes(writer.text.size(600, 0.7)).hex()
            reasoning = {"reasoningText": writer.prose(), "encryptedContent": opaque}
            yield event("assistant.turn_start", turnId="0", interactionId=session)
            yield event("session.usage_record", usage={**usage, **_REQUEST_DETAILS})
            yield event(
                "assistant.message", content=writer.prose(), toolRequests=[call], **reasoning
            )
            yield event("tool.execution_start", **call)
            yield event(
                "tool.execution_complete", toolCallId=call["toolCallId"], success=True, **outcome
            )
            yield event("assistant.turn_end", turnId="0")


_AGENTS = {
    "gemini": (_gemini, ".gemini/tmp/project/chats/session-2026-09-21T00-00-{id:.8}.jsonl"),
    "copilot": (_copilot, ".copilot/session-state/{id}/events.jsonl"),
}


def write_history(agent: str, home: Path, megabytes: float) -> int:
    """Write an agent's sessions under `home` up to a size, and return the bytes written."""
    writer, written, (lines, name) = _Writer(), 0, _AGENTS[agent]
    while written < megabytes * 1_000_000:
        session = writer.new_id()
        path = home / name.format(id=session)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8") as stream:
            for line in lines(writer, session):
                written += stream.write(json.dumps(line, separators=(",", ":")) + "\n")
    if agent == "gemini":
        (home / ".gemini/tmp/project/.project_root").write_text(_FOLDER)
    return written


def main() -> None:
    for agent in _AGENTS:
        with tempfile.TemporaryDirectory() as home:
            os.environ["AGENTLOG_HOME"] = os.path.join(home, ".agentlog")
            size = (
                write_history(agent, Path(home), float(sys.argv[1]) if sys.argv[1:] else 100) / 1e6
            )
            began, capturer = time.process_time(), Capturer()
            sources = find_agent(agent).store.sources(Path(home))
            records = sum(capturer.capture(source).records for source in sources)
            seconds = time.process_time() - began
        print(f"{agent}: {size:.0f} MB, {records} records, {seconds / size:.4f} CPU seconds per MB")


if __name__ == "__main__":
    main()
