"""Transcripts with the fields of Copilot CLI 1.0.102."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.agent_histories.work import FOLDER, Line, Work, write_sessions

# Copilot describes each request in about 30 more fields than are read.
_REQUEST_DETAILS = {f"requestDetail{number}": "unavailable" for number in range(30)}


def write_history(home: Path, megabytes: float, seed: int) -> int:
    sessions = home / ".copilot/session-state"
    return write_sessions(sessions, "{id}/events.jsonl", _lines, megabytes, seed)


def _lines(work: Work, session: str) -> Iterator[Line]:
    def event(kind: str, **data: Any) -> Line:
        ids = {"id": work.new_id(), "parentId": session}
        return {"type": kind, "data": data, "timestamp": work.now(), **ids}

    yield event("session.start", sessionId=session, context={"cwd": FOLDER, "branch": "main"})
    yield event("system.message", role="system", content=work.text.prose(26_000))
    usage = {"model": "gpt-5.4", "inputTokens": 50_000, "outputTokens": 300, "duration": 900}
    for requests in work.turns():
        prompt = work.prose()
        yield event("user.message", content=prompt, transformedContent=prompt)
        for _ in requests:
            target, output, diff = work.step()
            call = {"toolCallId": work.new_id(), "name": "bash", "arguments": {"command": target}}
            outcome: Line = {"result": {"content": output}, "shellExecution": {"exitCode": 0}}
            if diff:
                call.update(name="edit", arguments={"path": target, "new_str": output})
                outcome = {"result": {"detailedContent": f"\ndiff --git a b\n{diff}"}}
            opaque = work.text.rng.randbytes(work.text.size(600, 0.7)).hex()
            reasoning = {"reasoningText": work.prose(), "encryptedContent": opaque}
            yield event("assistant.turn_start", turnId="0", interactionId=session)
            yield event("session.usage_record", usage={**usage, **_REQUEST_DETAILS})
            yield event("assistant.message", content=work.prose(), toolRequests=[call], **reasoning)
            yield event("tool.execution_start", **call)
            yield event(
                "tool.execution_complete", toolCallId=call["toolCallId"], success=True, **outcome
            )
            yield event("assistant.turn_end", turnId="0")
