"""One transcript file: its records, its clock and the tokens of its requests."""

from __future__ import annotations

import json
import os
import uuid
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from benchmarks.corpus.truth import PLANTS, Json
from benchmarks.corpus.world import Project, World

END = datetime(2026, 12, 31, tzinfo=timezone.utc).timestamp()
SPAN = 182 * 86_400
MODELS = ("claude-opus-4-5-20251101", "claude-sonnet-4-5-20250929")
SUBAGENT_MODEL = "claude-haiku-4-5-20251001"
TOKEN_KINDS = (
    "input_tokens",
    "output_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
)


class Transcript:
    """One transcript file: a session, or a subagent of `parent`."""

    def __init__(self, world: World, project: Project, parent: Transcript | None = None) -> None:
        self.world, self.project, self.parent = world, project, parent
        self.rng, self.text, self.truth = world.rng, world.text, world.truth
        self.session_id: str = parent.session_id if parent else self.new_uuid()
        self.agent_id = f"a{self.rng.getrandbits(64):016x}" if parent else None
        self.clock: float = parent.clock if parent else END - 86_400 - self.rng.random() * SPAN
        self.branch: str = parent.branch if parent else f"feat/{self.text.name()}"
        self.model = SUBAGENT_MODEL if parent else self.rng.choice(MODELS)
        self.plant_kind: str | None = parent.plant_kind if parent else world.next_plant()
        self.context = 15_000
        self.last_uuid: str | None = None
        self.records: list[Json] = []
        self.edited: set[str] = set()

    def new_uuid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def new_id(self, prefix: str) -> str:
        return f"{prefix}_01{self.rng.getrandbits(88):022x}"

    def now(self) -> str:
        moment = datetime.fromtimestamp(self.clock, timezone.utc)
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def plant(self, kind: str) -> str:
        """Return the planted term if this session owes one of this kind, else ''."""
        sessions = self.truth.planted[kind]["sessions"]
        in_right_file = (kind == "subagent_text") == (self.parent is not None)
        if kind != self.plant_kind or not in_right_file or self.session_id in sessions:
            return ""
        sessions.append(self.session_id)
        return f" {PLANTS[kind]} "

    def emit(self, kind: str, **fields: Any) -> None:
        record_uuid = self.new_uuid()
        record = {
            "parentUuid": self.last_uuid,
            "isSidechain": self.parent is not None,
            "userType": "external",
            "cwd": self.project.cwd,
            "sessionId": self.session_id,
            "version": "2.1.39",
            "gitBranch": self.branch,
            **({"agentId": self.agent_id} if self.parent else {}),
            "type": kind,
            **fields,
            "uuid": record_uuid,
            "timestamp": self.now(),
        }
        self.records.append(record)
        self.last_uuid = record_uuid

    def progress(self, call_id: str, **data: Any) -> None:
        self.emit("progress", data=data, toolUseID=call_id, parentToolUseID=call_id)

    def respond(self, blocks: list[Json]) -> None:
        """One model request, split into a line per block, each repeating the usage."""
        written = self.text.size(900, 1.2, 30_000)
        amounts = (self.rng.randint(1, 12), self.text.size(180, 1.0, 8_000), written, self.context)
        usage = dict(zip(TOKEN_KINDS, amounts))
        self.context = self.context + written if self.context < 160_000 else 25_000
        message_id, request_id = self.new_id("msg"), self.new_id("req")
        streamed = self.rng.random() < 0.2  # earlier lines carry a partial output count
        stop_reason = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"
        cache = {"ephemeral_5m_input_tokens": written, "ephemeral_1h_input_tokens": 0}
        self.clock += self.rng.uniform(1, 12)
        for block in blocks:
            is_last = block is blocks[-1]
            shown = {**usage, "output_tokens": 1} if streamed and not is_last else usage
            message = {
                "model": self.model,
                "id": message_id,
                "type": "message",
                "role": "assistant",
                "content": [block],
                "stop_reason": stop_reason if is_last else None,
                "stop_sequence": None,
                "usage": {**shown, "cache_creation": cache, "service_tier": "standard"},
            }
            self.emit("assistant", message=message, requestId=request_id)
        self.truth.counts["requests"] += 1
        self.truth.tokens.update(usage)
        self.truth.tokens_by_model[self.model].update(usage)
        self.truth.tokens_by_utc_day[self.now()[:10]].update(usage)

    def write(self, name: str) -> Path:
        path = self.world.root / self.project.cwd.replace("/", "-") / name
        path.parent.mkdir(parents=True, exist_ok=True)
        encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
        size = path.write_bytes("".join(encode(record) + "\n" for record in self.records).encode())
        os.utime(path, (self.clock, self.clock))
        self.truth.counts.update(files=1, lines=len(self.records), bytes=size)
        return path
