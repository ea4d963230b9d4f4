"""Recognising custom commands. OpenCode stores only the prompt that one expands to."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from agentlog_format import Command

_FRONT_MATTER = re.compile(r"\A---\s*\n.*?^---\s*$", re.DOTALL | re.MULTILINE)
_PLACEHOLDER = re.compile(r"\$ARGUMENTS|\$[1-9]|!`")
_LONGEST = 160
# A shorter opening could be a prompt that someone typed.
_SHORTEST = 40


class Templates:
    """The command files that a session in `directory` can use, as they are now."""

    def __init__(self, agent: str, config_folder: Path, directory: str | None) -> None:
        self._project_folder = f".{agent}"
        self._config_folder, self._directory = config_folder, Path(directory or "")

    def command_of(self, prompt: str) -> Command | None:
        text = " ".join(prompt.split(maxsplit=_LONGEST)[:_LONGEST]) if self._openings else ""
        names = [name for name, opening in self._openings.items() if text.startswith(opening)]
        name = max(names, key=lambda name: len(self._openings[name]), default=None)
        return Command(name=name, source="template", has_file=True) if name else None

    @cached_property
    def _openings(self) -> dict[str, str]:
        """By command. A file nearer to the session's folder hides one of the same name."""
        folders, start = [self._config_folder], self._directory
        for folder in (start, *start.parents) if start.is_absolute() else ():
            folders.insert(1, folder / self._project_folder)
            if os.path.exists(folder / ".git"):
                break
        found = dict(pair for folder in folders for pair in _openings_in(folder))
        return {name: opening for name, opening in found.items() if len(opening) >= _SHORTEST}


def _openings_in(folder: Path) -> Iterator[tuple[str, str]]:
    if not os.path.isdir(folder):
        return
    for commands in (folder / "command", folder / "commands"):
        for path in sorted(commands.rglob("*.md")):
            try:
                body = _FRONT_MATTER.sub("", path.read_text("utf-8-sig", "replace"))
            except OSError:
                continue
            opening = " ".join(_PLACEHOLDER.split(body)[0].split())[:_LONGEST].rstrip()
            yield path.relative_to(commands).with_suffix("").as_posix(), opening
