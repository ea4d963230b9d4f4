"""Keeping the content of secret files, such as `.env` and keys, out of records."""

from __future__ import annotations

from agentlog_format import FileChange, ToolCall
from agentlog_writer.secrets import is_secret_file, names_secret_file


def withhold_from_call(call: ToolCall) -> None:
    """Remove what a call wrote to, or read from, a secret file."""
    command = call.input.get("command") if call.input else None
    if call.file and is_secret_file(call.file):
        call.diff = call.result = None
        call.input = {"file": call.file}
    elif isinstance(command, str) and names_secret_file(command):
        call.result = None


def withhold_from_change(change: FileChange) -> None:
    """Remove the changed lines of a secret file; their number stays."""
    if is_secret_file(change.file) or (change.moved_from and is_secret_file(change.moved_from)):
        change.diff = None
