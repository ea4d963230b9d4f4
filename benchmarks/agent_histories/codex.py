"""Rollouts with the fields of Codex CLI 0.177 in code mode."""

from __future__ import annotations

import json
import random
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.agent_histories.work import FOLDER
from benchmarks.corpus.text import Text

Line = tuple[str, dict[str, Any]]

_START_MS = 1_790_000_000_000


class _Thread:
    def __init__(self, text: Text, number: int) -> None:
        self._text, self._rng = text, text.rng
        self.clock = _START_MS + number * 3_600_000
        self.id = self._turn = self._new_id()

    def _new_id(self) -> str:
        return str(uuid.UUID(int=self.clock << 80 | 7 << 76 | self._rng.getrandbits(76)))

    @property
    def now(self) -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(self.clock / 1000))

    def lines(self) -> Iterator[Line]:
        instructions = {"text": self._text.prose(21_000)}
        header = {"id": self.id, "timestamp": self.now, "cwd": FOLDER, "source": "cli"}
        yield "session_meta", {**header, "base_instructions": instructions}
        yield self._message("developer", self._text.prose(8_000))
        for _ in range(self._text.size(5, 0.9)):
            self._turn, prompt = self._new_id(), self._text.prose(self._text.size(150, 1))
            yield "event_msg", {"type": "task_started", "turn_id": self._turn}
            yield "turn_context", {"cwd": FOLDER, "model": "gpt-5.5"}
            yield self._message("user", prompt)
            yield self._item("UserMessage", content=[{"type": "text", "text": prompt}])
            for _ in range(self._text.size(8, 0.9)):
                yield from self._request()
            yield "event_msg", {"type": "task_complete", "turn_id": self._turn}

    def _request(self) -> Iterator[Line]:
        text, call_id = self._text, f"call_{self._new_id()}"
        summary, reply = text.prose(text.size(120, 0.8)), text.prose(text.size(150, 1))
        yield self._item("Reasoning", summary_text=[summary])
        parts = [{"type": "summary_text", "text": summary}]
        opaque = self._rng.randbytes(text.size(600, 0.7)).hex()
        yield self._response("reasoning", summary=parts, encrypted_content=opaque)
        if self._rng.random() < 0.4:
            yield self._item("AgentMessage", content=[{"type": "Text", "text": reply}])
            yield self._message("assistant", reply)
        script, report, output = self._patch() if self._rng.random() < 0.2 else self._command()
        yield self._response("custom_tool_call", call_id=call_id, name="exec", input=script)
        usage = {"input_tokens": 50_000, "cached_input_tokens": 48_000, "output_tokens": 300}
        usage.update(
            reasoning_output_tokens=100,
            cache_write_input_tokens=0,
            total_tokens=self.clock - _START_MS,
        )
        totals = {"turn_token_usage": usage, "thread_token_usage": usage}
        yield "token_usage_record", {"turn_id": self._turn, "usage": usage, **totals}
        yield report
        parts = [{"type": "input_text", "text": t} for t in ("Script completed\nOutput:\n", output)]
        yield self._response("custom_tool_call_output", call_id=call_id, output=parts)
        info = {"total_token_usage": usage, "last_token_usage": usage}
        yield "event_msg", {"type": "token_count", "info": info}

    def _command(self) -> tuple[str, Line, str]:
        command = f"rg -n {self._text.name()} src/{self._text.name()}.py"
        output = self._text.output(self._text.size(1_200, 1.3, 40_000))
        script = (
            f"const r = await tools.exec_command({{cmd: {json.dumps(command)}}}); text(r.output)"
        )
        ran = {"command": ["/bin/bash", "-lc", command], "exit_code": 0, "status": "completed"}
        return script, self._item("CommandExecution", **ran, aggregated_output=output), output

    def _patch(self) -> tuple[str, Line, str]:
        path = f"{FOLDER}/src/{self._text.name()}.py"
        lines = self._text.code(self._text.size(900, 1))
        body = "".join(f"{self._rng.choice(' ++-')}{line}\n" for line in lines)
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n{body}*** End Patch"
        changes = {path: {"type": "update", "unified_diff": f"@@ -1 +1 @@\n{body}"}}
        report = self._item("FileChange", changes=changes, status="completed")
        return f"text(await tools.apply_patch({json.dumps(patch)}))", report, "{}"

    def _message(self, role: str, text: str) -> Line:
        return self._response("message", role=role, content=[{"type": "input_text", "text": text}])

    def _response(self, kind: str, **fields: Any) -> Line:
        turn = {"internal_chat_message_metadata_passthrough": {"turn_id": self._turn}}
        return "response_item", {"type": kind, "id": self._new_id(), **fields, **turn}

    def _item(self, kind: str, **fields: Any) -> Line:
        item = {"type": kind, "id": f"exec-{self._new_id()}", **fields}
        place = {"thread_id": self.id, "turn_id": self._turn, "started_at_ms": self.clock}
        return "event_msg", {"type": "item_completed", **place, "item": item}


def write_history(home: Path, megabytes: float, seed: int) -> int:
    """Write threads under `home/.codex` up to a size, and return the bytes written."""
    text, written, number = Text(random.Random(seed)), 0, 0
    while written < megabytes * 1_000_000:
        thread, number = _Thread(text, number), number + 1
        folder = home / ".codex/sessions" / thread.now[:10].replace("-", "/")
        folder.mkdir(parents=True, exist_ok=True)
        name = f"rollout-{thread.now[:19].replace(':', '-')}-{thread.id}.jsonl"
        with (folder / name).open("w", encoding="utf-8") as stream:
            for ordinal, (kind, payload) in enumerate(thread.lines()):
                thread.clock += 1000
                line = {"timestamp": thread.now, "ordinal": ordinal, "type": kind}
                written += stream.write(json.dumps({**line, "payload": payload}) + "\n")
    return written
