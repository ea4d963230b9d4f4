"""Recognising custom commands. OpenCode stores only the prompt that one expands to."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from agentlog_format import Command

_FRONT_MATTER = re.compile(r"\A---\s*\n.*?^---\s*$", re.DOTALL | re.MULTILINE)
_PLACEHOLDER = re.compile(r"\$ARGUMENTS|\$[1-9]|!`")
_LONGEST = 160
# A shorter opening could be a prompt that someone typed.
_SHORTEST = 40


class Templates:
    """The command files that a session in `directory` can use, as they are now."""

    def __init__(self, config_folder: Path, directory: str | None) -> None:
        openings = {
            name: opening
            for folder in (str(config_folder), *reversed(_project_folders(directory)))
            for name, opening in _openings(folder)
        }
        usable = ((text, name) for name, text in openings.items() if len(text) >= _SHORTEST)
        self._openings = sorted(usable, key=lambda found: -len(found[0]))

    def command_of(self, prompt: str) -> Command | None:
        text = " ".join(prompt.split(maxsplit=_LONGEST)[:_LONGEST]) if self._openings else ""
        name = next((name for opening, name in self._openings if text.startswith(opening)), None)
        return Command(name=name, source="template", has_file=True) if name else None


def _project_folders(directory: str | None) -> list[str]:
    """From the session's folder up to the top of its working tree."""
    folders = []
    while directory and os.path.isabs(directory):
        folders.append(os.path.join(directory, ".opencode"))
        above = os.path.dirname(directory)
        is_top = above == directory or os.path.exists(os.path.join(directory, ".git"))
        directory = None if is_top else above
    return folders


def _openings(folder: str) -> Iterator[tuple[str, str]]:
    if not os.path.isdir(folder):
        return
    for commands in (Path(folder, "command"), Path(folder, "commands")):
        for path in sorted(commands.rglob("*.md")):
            try:
                body = _FRONT_MATTER.sub("", path.read_text("utf-8-sig", "replace"))
            except OSError:
                continue
            opening = " ".join(_PLACEHOLDER.split(body)[0].split())[:_LONGEST].rstrip()
            yield path.relative_to(commands).with_suffix("").as_posix(), opening
