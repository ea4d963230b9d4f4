"""The one privacy policy, which every record passes on its way to a log."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import msgspec

from agentlog_format import (
    AssistantMsg,
    Event,
    FileChange,
    HarnessMsg,
    LogReader,
    Reasoning,
    Record,
    Title,
    ToolCall,
    ToolResult,
    UserMsg,
    jsonl,
)
from agentlog_writer.errors import InvalidRecordError
from agentlog_writer.privacy.background_commands import SecretProcesses
from agentlog_writer.privacy.config import FAILURES, Config, Level, lower_level
from agentlog_writer.privacy.error_excerpts import (
    MAX_EXCERPT_CHARS,
    error_excerpt,
    is_failure,
    without_colours,
)
from agentlog_writer.privacy.outcomes import summarise_result
from agentlog_writer.privacy.secret_files.records import CheckoutFiles, SecretFiles
from agentlog_writer.privacy.secrets import Redactor

# The kinds of event that say what tool calls made, and so are logged only if those are.
GIT_EVENTS = ("commit", "push", "pull_request")

_encode = msgspec.json.Encoder().encode
# The fields that `content_max_chars` cuts, and where each one's full length goes.
_CAPPED_FIELDS = {"content": "chars", "result": "result_chars"}
_EXCERPT_FLAG = b'"result_is_excerpt":true'
# Keys, tokens and hashes are shorter; the smallest screenshot is longer.
_MIN_BASE64_CHARS = 4096
_HALF = _MIN_BASE64_CHARS // 2
_BASE64 = "[A-Za-z0-9+/]"
_BASE64_BLOCK = re.compile(f"{_BASE64}{{{_HALF}}}".encode())
_BASE64_RUN = f"(?<!{_BASE64}){_BASE64}{{{_MIN_BASE64_CHARS},}}=*"


class Policy:
    """Turns records into the lines that a config allows on disk."""

    def __init__(
        self, config: Config, redactor: Redactor | None, files: CheckoutFiles | None = None
    ) -> None:
        self.config, self._redactor = config, redactor
        self._secret_files = SecretFiles(redactor, bool(config.log_tool_results), files)
        logs_messages = config.log_user_messages and config.log_assistant_messages
        # Text of an unknown kind may quote anything, so it needs every switch to be on.
        self._logs_everything = logs_messages and config.log_tool_calls and config.logs_all_output
        self._logs_harness_kind = {
            "notice": True,
            "command": config.log_user_messages,
            # A summary repeats what both the user and the assistant said.
            "compaction": logs_messages,
        }

    def lines(self, records: Iterable[Record]) -> list[bytes]:
        """Return a line for each record that may be logged. The records are changed in place."""
        return self.encode([record for record in records if self.admit(record)])

    def encode(self, admitted: Iterable[object]) -> list[bytes]:
        """Return a clean line for each record that `admit` has passed, or mapping made from one."""
        try:
            lines = [_encode(record) + b"\n" for record in admitted]
        except (TypeError, RecursionError) as error:
            raise InvalidRecordError(f"a record must hold only JSON values: {error}") from None
        has_long_line = max(map(len, lines), default=0) > _MIN_BASE64_CHARS
        if has_long_line:
            lines = [_without_base64(ln) if len(ln) > _MIN_BASE64_CHARS else ln for ln in lines]
        # Redacting comes before cutting: half a secret would match no pattern.
        if self._redactor:
            lines = self._redactor.redact_lines(lines)
        cap = self.config.content_max_chars
        limit = min(cap, MAX_EXCERPT_CHARS) if cap > 0 else MAX_EXCERPT_CHARS
        lines = [_with_excerpt(line, limit) if _EXCERPT_FLAG in line else line for line in lines]
        if cap > 0:
            lines = [_cut(line, cap) if len(line) > cap else line for line in lines]
        return list(map(_within_line_limit, lines)) if has_long_line else lines

    def admit(self, record: Record, max_output: Level = True) -> bool:
        """Strip what the config switches off from a record, and tell whether to log the rest.

        A message that is switched off stays as an empty record, which keeps turns and times whole.
        A failure's output is only marked here; `encode` cuts it, once its secrets are replaced.
        `max_output` can lower `log_tool_results` for this record.
        """
        config = self.config
        if isinstance(record, ToolCall):
            record.input = record.input and jsonl.within_depth(record.input)
            summarise_result(record)
        elif isinstance(record, Event):
            jsonl.within_depth(record.data)
        output = lower_level(config.log_tool_results, max_output)
        if output == FAILURES and isinstance(record, (ToolCall, ToolResult)):
            # First, since a colour code can hide a secret, or a secret file's name, from the rules.
            record.result = record.result and without_colours(record.result)
        had_diff = isinstance(record, FileChange) and bool(record.diff)
        self._secret_files.withhold(record)
        if isinstance(record, (ToolCall, ToolResult)):
            if output is not True:
                record.result_is_excerpt = bool(output and record.result and is_failure(record))
                record.result = record.result if record.result_is_excerpt else None
            return config.log_tool_calls
        if isinstance(record, (AssistantMsg, Reasoning)):
            _keep_text(record, config.log_assistant_messages)
        elif isinstance(record, UserMsg):
            _keep_text(record, config.log_user_messages)
        elif isinstance(record, HarnessMsg):
            _keep_text(record, self._logs_harness_kind.get(record.kind, self._logs_everything))
        elif isinstance(record, FileChange):
            if had_diff and not record.diff:
                record.fingerprints = None  # The diff was withheld as a secret file's.
            elif record.fingerprints and not config.logs_all_output:
                record.diff = None  # Only a change whose text is tool output has fingerprints.
            return config.log_tool_calls
        elif isinstance(record, Title):
            return config.log_user_messages
        elif isinstance(record, Event):
            record.raw = record.raw if self._logs_everything else None
            return config.log_tool_calls or record.kind not in (*GIT_EVENTS, "todos")
        return True

    def admit_ahead(self, record: Record) -> bool:
        """Like `admit`, for a record that another policy will encode. It also cuts long text."""
        command_line = getattr(record, "command_line", None)
        if not self.admit(record):
            return False
        if isinstance(record, HarnessMsg):
            # `admit` removed it, but the next policy also judges shell output by its command.
            record.command_line = command_line
        for name, length in _CAPPED_FIELDS.items():
            if 0 < self.config.content_max_chars < len(getattr(record, name, None) or ""):
                (cut,) = LogReader().decode(self.encode([record])[0])
                setattr(record, name, getattr(cut, name))
                setattr(record, length, getattr(cut, length))
        return True

    def withhold_fetched_output(self, records: list[Record], processes: SecretProcesses) -> None:
        """Strip what only a session's earlier calls show to be secret. Call it before `admit`."""
        if (withheld := processes.withhold(records)) and self._redactor:
            # This teaches the redactor these secrets, in case they appear again.
            self._redactor.redact(withheld)


def _with_excerpt(line: bytes, limit: int) -> bytes:
    fields: dict[str, Any] = msgspec.json.decode(line)
    output = fields.get("result")
    if not (fields.get("result_is_excerpt") and isinstance(output, str) and len(output) > limit):
        return line
    fields.setdefault("result_chars", len(output))
    return _encode({**fields, "result": error_excerpt(output, limit)}) + b"\n"


def _keep_text(record: UserMsg | AssistantMsg | Reasoning | HarnessMsg, allowed: bool) -> None:
    if record.content and not allowed:
        record.chars, record.content = len(record.content), ""


def _cut(line: bytes, cap: int) -> bytes:
    fields: dict[str, Any] = msgspec.json.decode(line)
    for name, length in _CAPPED_FIELDS.items():
        text = fields.get(name)
        if isinstance(text, str) and len(text) > cap:
            fields.setdefault(length, len(text))
            fields[name] = text[:cap]
    return _encode(fields) + b"\n"


def _without_base64(line: bytes) -> bytes:
    """Return a log line with a placeholder for each long run of base64. A diff stays exact."""
    # Any long run covers a whole aligned block of half its length, so only those are checked.
    if not any(_BASE64_BLOCK.match(line, start) for start in range(0, len(line), _HALF)):
        return line
    fields = msgspec.json.decode(line)
    for name in fields.keys() - {"diff"}:
        fields[name] = _map_strings(fields[name], partial(re.sub, _BASE64_RUN, _placeholder))
    return _encode(fields) + b"\n"


def _within_line_limit(line: bytes) -> bytes:
    """Cut the longest texts of a line that readers would skip as too long."""
    longest = jsonl.MAX_LINE_BYTES // 4

    def cut(text: str) -> str:
        return text if len(text) <= longest else f"{text[:longest]}(cut from {len(text):,})"

    while len(line) >= jsonl.MAX_LINE_BYTES and longest > 100:
        line = _encode(_map_strings(msgspec.json.decode(line), cut)) + b"\n"
        longest //= 8
    return line


def _placeholder(run: re.Match[str]) -> str:
    """A number, a hex dump or a DNA sequence is not base64, which has letters of both cases."""
    text = run[0]
    is_base64 = re.search("[A-Z]", text) and re.search("[a-z]", text) and re.search("[0-9]", text)
    return f"(base64, {len(text):,} characters)" if is_base64 else text


def _map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
