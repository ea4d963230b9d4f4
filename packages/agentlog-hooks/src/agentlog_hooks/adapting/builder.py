"""Building a session's messages and events, one transcript line after another."""

from __future__ import annotations

from datetime import datetime
from typing import Any, TypeVar, Union

from agentlog_format import (
    AssistantMsg,
    Command,
    Event,
    HarnessMsg,
    Reasoning,
    Record,
    SessionStart,
    Title,
    UserMsg,
)
from agentlog_hooks.adapting.reading import Batch

TextRecord = Union[UserMsg, HarnessMsg, AssistantMsg, Reasoning]
Builder = TypeVar("Builder", bound="RecordBuilder")
_MAX_RAW_CHARS = 10_000


class RecordBuilder:
    """Collects the records of one session until `flush` returns them as a batch.

    `at` names the line that is being translated. A record takes its time, and its key as id. If a
    line gives several records, a `suffix` tells their ids apart; an event's is its kind.

    >>> out.at(line.timestamp, "line-7")
    >>> out.prompt("Fix the tests")  # line-7
    >>> out.harness("injected", "<open files>", ":context")  # line-7:context
    >>> out.event("interrupted")  # line-7:interrupted
    """

    time: datetime
    key: str

    def __init__(self, *, keeps_blank_text: bool = False) -> None:
        self.records: list[Record] = []
        # The git branch that prompts are given.
        self.branch: str | None = None
        self._keeps_blank_text = keeps_blank_text
        self._moves: list[tuple[int, str]] = []

    def at(self: Builder, time: datetime, key: str) -> Builder:
        self.time, self.key = time, key
        return self

    def work_in(self, folder: str | None) -> None:
        """Note the folder that the agent works in from the next record on."""
        if folder and not (self._moves and self._moves[-1][1] == folder):
            self._moves.append((len(self.records), folder))

    def prompt(self, text: str, suffix: str = "", *, command: Command | None = None) -> None:
        """Add what the user typed or, in a subagent's session, its task."""
        key, branch = self.key + suffix, self.branch
        self.add_text(UserMsg(t=self.time, id=key, content=text, branch=branch, command=command))

    def harness(
        self,
        kind: str,
        text: str,
        suffix: str = "",
        *,
        role: str = "user",
        command: Command | None = None,
        command_line: str | None = None,
    ) -> None:
        """Add text that the client wrote. The output of a `!` command needs its `command_line`."""
        message = HarnessMsg(t=self.time, id=self.key + suffix, kind=kind, role=role, content=text)
        message.command, message.command_line = command, command_line
        self.add_text(message)

    def reply(self, text: str, message: str | None, suffix: str = "") -> None:
        """Add a block of text from the response `message`."""
        key = self.key + suffix
        self.add_text(AssistantMsg(t=self.time, id=key, message=message, content=text))

    def reasoning(self, text: str, message: str | None, suffix: str = "") -> None:
        """Add a block of reasoning from the response `message`."""
        self.add_text(Reasoning(t=self.time, id=self.key + suffix, message=message, content=text))

    def add_text(self, record: TextRecord) -> None:
        """Every message passes through here. Override it to fill in more of their fields."""
        if self._keeps_blank_text or record.content.strip():
            self.records.append(record)

    def title(self, text: str, *, custom: bool = False) -> None:
        """Add a name for the session. It is `custom` if the user chose it."""
        self.records.append(Title(t=self.time, id=self.key, content=text, custom=custom))

    def event(
        self, kind: str, data: dict[str, Any] | None = None, suffix: str | None = None
    ) -> None:
        key = f"{self.key}:{kind}" if suffix is None else self.key + suffix
        self.records.append(Event(t=self.time, id=key, kind=kind, data=data or {}))

    def unknown(
        self, what: str, kind: object, version: str | None, raw: bytes = b"", suffix: str = ""
    ) -> None:
        """Add an event for a `what` (a record, a block) whose type `kind` the adapter lacks."""
        data = {"what": what, "type": str(kind)[:80], "harnessVersion": version}
        # Dropped rather than cut: half a secret would match no pattern.
        text = raw.decode("utf-8", "replace") if 0 < len(raw) <= _MAX_RAW_CHARS else None
        key = self.key + suffix
        self.records.append(Event(t=self.time, id=key, kind="unknown", data=data, raw=text))

    def flush(self, start: SessionStart) -> Batch:
        """Return the records so far, and begin the next batch."""
        batch = Batch(start, self.records, self._moves)
        self.clear()
        return batch

    def clear(self) -> None:
        self.records, self._moves = [], []
