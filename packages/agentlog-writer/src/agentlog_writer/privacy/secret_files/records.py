"""Keeping the content of secret files, such as `.env` and keys, out of records."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Protocol

from agentlog_format import Event, FileChange, HarnessMsg, Record, ToolCall, ToolResult
from agentlog_writer.privacy.secret_files.commands import names_secret_file, withhold_from_command
from agentlog_writer.privacy.secret_files.names import (
    WITHHELD,
    hints_at_secret_file,
    is_secret_file,
    secret_file_words,
)
from agentlog_writer.privacy.secrets import Redactor

_PATH_KEY = r"(?i)\w*(?:path|file|filename)s?|glob|include|uri|source|destination"
_COMMAND_KEYS = ("command", "cmd", "script")
# The line that opens one file's part of a patch, in apply_patch's format or git's.
_PATCH_HEADER = (
    r"\*\*\* (?:(?:Add|Update|Delete) File|(?P<move>Move to)): (?P<patched>.+)"
    r"|diff --git .* \"?b/(?P<git>[^\"]+)|\+\+\+ (?P<new>[^\t]+)"
)
# How grep and similar tools begin a line of a file: "path:", "path:3:" or "path-3-".
_FOUND_IN = r"(?P<file>(?:[A-Za-z]:)?[^\s:]{1,300}?)(?::\d+:|-\d+-|:)(?=.)"
# How clients introduce a file whose content they then quote.
_QUOTED_FILE = (
    r"""(?:\d from |Content from @?| path=["]|Contents of |Note: |<path>|<file name=["]"""
    r"""|Current File Path:\n```[\w+#-]{0,40}\n"""
    r"""|"(?:file_?[pP]ath|filename|path)": ?"|## Active file: |\nFile: )"""
    r"""(?P<file>[^\n"<]{1,300}?)(?::\s|"|<|\n| was modified)"""
)


class CheckoutFiles(Protocol):
    """What a record does not say about the files of its checkout."""

    def link_target(self, file: str) -> str | None:
        """Return the real path of a symlink, or None for any other file."""

    def secret_lines(self) -> Iterable[str]:
        """Return the lines of the secret files at the top of the checkout."""


class SecretFiles:
    """Takes the content of secret files out of records.

    What it takes out is shown to `redactor`, which then knows those secrets if they recur.
    With `files`, it also recognises symlinks to secret files, and copies of them.
    """

    def __init__(
        self, redactor: Redactor | None, keeps_results: bool, files: CheckoutFiles | None = None
    ) -> None:
        self._redactor, self._keeps_results, self._files = redactor, keeps_results, files

    def withhold(self, record: Record) -> None:
        """Change a record in place. A call or a change may be passed again, to no effect."""
        withheld: list[str | None] = []
        if isinstance(record, ToolCall):
            withheld += _withhold_from_call(record, self._is_secret(record.file))
        elif isinstance(record, FileChange):
            is_secret = self._is_secret(record.file) or self._is_secret(record.moved_from)
            if is_secret or (record.via and record.diff and self._is_copy(record.diff)):
                withheld, record.diff = [record.diff], None
        elif isinstance(record, HarnessMsg):
            withheld += self._withhold_from_message(record)
        elif isinstance(record, Event) and record.raw and _start_of_quote(record.raw):
            withheld, record.raw = [record.raw], None
        if self._keeps_results and isinstance(record, (ToolCall, ToolResult)) and record.result:
            record.result = _without_secret_lines(record.result, withheld, found_lines=True)
        if withheld and self._redactor:
            self._redactor.redact("\n".join(filter(None, withheld)))

    def _is_secret(self, file: str | None) -> bool:
        """Tell whether a file is a secret one, by its own name or by its symlink's target."""
        if not file:
            return False
        target = self._files.link_target(file) if self._files else None
        return is_secret_file(file) or bool(target and is_secret_file(target))

    def _is_copy(self, diff: str) -> bool:
        """Tell whether a diff is mostly a secret file's lines, as when `.env.bak` is moved."""
        if not self._secret_lines:
            return False
        changed = _distinctive_lines(line[1:] for line in diff.split("\n") if line[:2] != "@@")
        return 2 * len(changed & self._secret_lines) >= max(len(changed), 1)

    @cached_property
    def _secret_lines(self) -> set[str]:
        return _distinctive_lines(self._files.secret_lines() if self._files else ())

    def _withhold_from_message(self, message: HarnessMsg) -> list[str | None]:
        text = message.content
        if message.kind == "command" and text.startswith("!"):
            message.content = "!" + withhold_from_command(text[1:])
        elif message.kind == "output" and text and _may_show_secret_file(message):
            message.content = WITHHELD
        elif message.kind == "output":
            message.content = _without_secret_lines(text, [], found_lines=True)
        elif message.kind == "injected" and (start := _start_of_quote(text)):
            message.content = f"{withhold_from_command(text[:start])}{WITHHELD}"
        message.command_line = None
        return [] if message.content == text else [text]


def _may_show_secret_file(output: HarnessMsg) -> bool:
    """Output could be anything if we know neither its shell command nor its slash command."""
    if output.command_line:
        return names_secret_file(output.command_line)
    return output.command is None


def _distinctive_lines(lines: Iterable[str]) -> set[str]:
    """Short lines, such as a closing bracket, occur in any file."""
    return {line for line in map(str.strip, lines) if len(line) >= 8}


def _withhold_from_call(call: ToolCall, file_is_secret: bool) -> list[str | None]:
    """Remove what a call wrote to, or read from, a secret file, and return that text."""
    withheld: list[str | None] = []
    if call.input:
        call.input = _without_content(call.input, withheld)
    if file_is_secret:
        # With nothing withheld yet, the input names its file in a way that is new to us.
        if call.input and not withheld:
            withheld += _strings(call.input)
            call.input = {"file": call.file}
        withheld.append(call.diff)
        call.diff = None
    if withheld:
        withheld.append(call.result)
        call.result = None
    return withheld


def _without_content(value: Any, withheld: list[str | None]) -> Any:
    """Return a call's input without secret content. Touching a secret file adds to `withheld`."""
    if isinstance(value, str):
        return _without_secret_lines(value, withheld) if "\n" in value else value
    if isinstance(value, list):
        return [_without_content(item, withheld) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, item in value.items():
        if isinstance(item, str) and not hints_at_secret_file(item):
            kept[key] = item
        elif re.fullmatch(_PATH_KEY, key) and _lists_secret_file(item):
            withheld += _strings(value)
            return {k: v for k, v in value.items() if re.fullmatch(_PATH_KEY, k)}
        elif key in _COMMAND_KEYS and isinstance(item, str) and names_secret_file(item):
            withheld.append(item)
            kept[key] = withhold_from_command(_without_secret_lines(item, withheld))
        else:
            kept[key] = _without_content(item, withheld)
    return kept


def _lists_secret_file(value: Any) -> bool:
    paths = value if isinstance(value, list) else [value]
    return any(isinstance(path, str) and is_secret_file(path.rstrip("*")) for path in paths)


def _strings(value: Any) -> list[str]:
    if isinstance(value, (dict, list)):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _strings(item)]
    return [value] if isinstance(value, str) else []


def _without_secret_lines(text: str, withheld: list[str | None], found_lines: bool = False) -> str:
    """Mask a secret file's part of a patch and, with `found_lines`, its lines in search output."""
    if not hints_at_secret_file(text):
        return text
    lines, in_secret = text.split("\n"), False
    find_header, find_file = re.compile(_PATCH_HEADER).match, re.compile(_FOUND_IN).match
    for number, line in enumerate(lines):
        kept = None
        # No path is longer, and the pattern would be slow on a line that is.
        if header := find_header(line[:1000].rstrip("\r")):
            path = header["patched"] or header["git"] or header["new"]
            is_same_file = header["move"] or path == "/dev/null"
            in_secret = is_secret_file(path.strip()) or bool(is_same_file and in_secret)
        elif in_secret and line.startswith("@@"):
            # After the numbers comes a line of the file.
            kept = re.split(r"(?<=\d @@)|(?<=^@@)(?! -\d)", line, maxsplit=1)[0]
        elif in_secret and line.startswith(("+", "-", " ")) and not line.startswith("--- "):
            kept = line[0]
        elif found_lines and (found := find_file(line)) and secret_file_words(found["file"]):
            kept = found[0]
        if kept is not None and line.strip() != kept.strip():
            withheld.append(line[len(kept) :])
            lines[number] = kept + WITHHELD
    return "\n".join(lines)


def _start_of_quote(text: str) -> int:
    """Return where a client's text begins to quote a secret file, or 0 if it does not."""
    if not hints_at_secret_file(text):
        return 0
    for match in re.finditer(_QUOTED_FILE, text):
        if is_secret_file(match["file"]):
            return match.end()
    return 0
