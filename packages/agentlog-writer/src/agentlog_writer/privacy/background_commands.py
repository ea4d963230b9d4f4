"""Keeping a secret file's content out of output that is fetched after its command's call.

A command can outlive its call. The client then gives it an id, by which the agent asks for more:

    Bash        cat .env          "Command running in background with ID: b7"
    TaskOutput  task_id: b7       the content of .env

The second call names no file, so the ids of such commands must be remembered.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import msgspec

from agentlog_format import HarnessMsg, Record, ToolCall
from agentlog_writer.privacy.outcomes import summarise_result
from agentlog_writer.privacy.secret_files.commands import names_secret_file, withhold_from_command
from agentlog_writer.privacy.secret_files.names import WITHHELD

# The arguments in which tools take the id of a process.
_ID_ARGUMENTS = (
    "task_id",
    "bash_id",
    "shell_id",
    "shellId",
    "session_id",
    "sessionId",
    "cell_id",
    "pid",
)
# The arguments in which they take keystrokes to send to it.
_TYPED_ARGUMENTS = ("chars", "input")
# How clients tell the agent a command's id, or the file in which they saved its long output.
_ANNOUNCED_ID = (
    r"(?:[Bb]ackground|<command|Monitor started)[^\n]{0,80}?"
    r"\b(?:P?ID:|shellId:|sessionId:|task) ([\w.-]*\w)"
)
_SAVED_OUTPUT = r"(?i)(?:saved|written) to:? [^\n]{0,1000}?(?<![\w-])([\w-]+)\.(?:output|txt|log)\b"
_NOTICE_CHARS = 1000
# How a later call or a client's message refers to either.
_MENTIONED_ID = (
    r"(?<![\w-])(?:background-)?([\w-]{1,200})\.(?:output|txt|log)\b|<(?:task|shell)-id>([\w-]+)"
    r"|\b(?:session|cell)_id\W{1,4}(\d+)"
)


class SecretProcesses(msgspec.Struct, omit_defaults=True):
    """A session's processes that may print a secret file. It holds no text, and can be saved."""

    ids: set[str] = set()
    # Those of `ids` into which such a command was typed. Their own call repeats all their output.
    typed_into: set[str] = set()
    # The calls of such commands that have no result yet, and so no known process.
    running_calls: set[str] = set()

    def withhold(self, records: Sequence[Record]) -> str:
        """Remove these processes' output from a session's next records, and return it."""
        withheld = []
        # The call that started a shell comes before those that type into it.
        for call in (record for record in records if type(record) is ToolCall):
            withheld += self._withhold_typed(call)
        for record in records:
            if type(record) is ToolCall and self._track(record) and record.result:
                summarise_result(record)
                withheld.append(record.result)
                record.result = None
            elif type(record) is HarnessMsg and self._is_report(record):
                withheld.append(record.content)
                record.content = WITHHELD
        return "\n".join(withheld)

    def _withhold_typed(self, call: ToolCall) -> list[str]:
        given, typed = call.input or {}, []
        for name in _TYPED_ARGUMENTS:
            keys = given.get(name)
            if isinstance(keys, str) and (ids := _given_ids(call)) and names_secret_file(keys):
                self.typed_into |= ids
                self.ids |= ids
                call.input = {**given, name: withhold_from_command(keys)}
                typed.append(keys)
        return typed

    def _track(self, call: ToolCall) -> bool:
        """Track any process that a call starts, and tell whether it fetched secret output."""
        command = (call.input or {}).get("command")
        process, call.process = call.process, None
        if isinstance(command, str) and names_secret_file(command):
            self.ids |= _started_ids(call, process)
            (self.running_calls.discard if call.status else self.running_calls.add)(str(call.id))
            return False  # The policy withholds this call's own output.
        if not (self.ids or self.running_calls):
            return False
        given = _given_ids(call)
        texts = "\n".join(text for text in (call.input or {}).values() if isinstance(text, str))
        if self.ids.intersection(_found(_MENTIONED_ID, texts)):
            return True
        if command is None:
            return bool(
                given & self.ids or (given and call.family == "wait" and self.running_calls)
            )
        # Agents name their shells, and use a name again for another command.
        self.ids -= given - self.typed_into
        return bool(_started_ids(call, process) & self.typed_into)

    def _is_report(self, message: HarnessMsg) -> bool:
        """Tell whether the client is passing on such a command's output without being asked."""
        if not self.ids or message.kind in ("command", "compaction"):
            return False
        return not self.ids.isdisjoint(_found(_MENTIONED_ID, message.content))


def _given_ids(call: ToolCall) -> set[str]:
    given = call.input or {}
    return {str(given[name]) for name in _ID_ARGUMENTS if isinstance(given.get(name), (str, int))}


def _started_ids(call: ToolCall, process: str | None) -> set[str]:
    # A client's own words come first or last. What lies between is the command's output.
    result = call.result or ""
    ends = f"{result[:_NOTICE_CHARS]}\n{result[-_NOTICE_CHARS:]}"
    announced = {*_found(_ANNOUNCED_ID, ends), *_found(_SAVED_OUTPUT, ends)}
    return announced | _given_ids(call) | ({process} if process else set())


def _found(pattern: str, text: str) -> Iterator[str]:
    return (match[match.lastindex or 0] for match in re.finditer(pattern, text))
