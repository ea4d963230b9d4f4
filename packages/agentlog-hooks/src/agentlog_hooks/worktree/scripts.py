"""The text of the scripts that commands run: as the agent wrote them, and as they are on disk."""

from __future__ import annotations

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property

from agentlog_format import FileChange, Record, ToolCall
from agentlog_format.times import to_ms
from agentlog_writer.privacy.shell_steps import shell_steps, simple_commands, unwrap

_MAX_BYTES = 256 * 1024
_MAX_QUOTING_DEPTH = 3


class Scripts:
    """`records` returns the session's records. It is called only if a script is asked for."""

    def __init__(self, top: str, records: Callable[[], Iterable[Record]]) -> None:
        self.top, self._records = top, records

    def text(self, path: str, until: float) -> str:
        """Return a script's text, with all that the agent wrote to it before a time in epoch ms."""
        written = self._written.get(posixpath.basename(path), ())
        on_disk = start_of_file(os.path.join(self.top, path), _MAX_BYTES)
        return "\n".join(filter(None, (on_disk, *(text for at, text in written if at <= until))))

    @cached_property
    def _written(self) -> dict[str, list[tuple[int, str]]]:
        texts: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
        for record in self._records():
            if isinstance(record, (ToolCall, FileChange)) and record.file and record.diff:
                added = (line[1:] for line in record.diff.split("\n") if line[:1] == "+")
                name = posixpath.basename(record.file.replace("\\", "/"))
                texts[name].append((to_ms(record.t), "\n".join(added)))
            elif isinstance(record, ToolCall) and "<<" in (command := command_of(record)):
                text = "\n".join(step.stdin or "" for step in shell_steps(command))
                for name in set(map(posixpath.basename, redirected_files(command))):
                    texts[name].append((to_ms(record.t), text))
        return texts


def command_of(call: ToolCall) -> str:
    """Return a shell call's command line, or an empty one for any other call."""
    return str((call.input or {}).get("command", "")) if call.family == "shell" else ""


def input_text(call: ToolCall) -> str:
    """Return a shell call's command line, or all the values in any other call's input."""
    return command_of(call) or "\n".join(map(str, (call.input or {}).values()))


def redirected_files(line: str, depth: int = 0) -> list[str]:
    """Return the files that a command line redirects output to, in a quoted script too."""
    files = []
    for command in simple_commands(line):
        program, arguments = unwrap(command.words)
        files += command.outputs
        files += [word for word in arguments if program == "tee" and word != "-a"][:1]
        for word in command.words if depth < _MAX_QUOTING_DEPTH else ():
            if ">" in word or "tee " in word:
                # In a program's code, `->` and `=>` are operators.
                files += redirected_files(re.sub("[-=]>", " ", word), depth + 1)
    return files


def start_of_file(path: str, size: int) -> str:
    """Return the start of a text file; nothing if it is missing, binary or no regular file."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as stream:
                content = stream.read(size)
            return "" if b"\0" in content else content.decode("utf-8", "replace")
    return ""
