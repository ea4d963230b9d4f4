"""The files that a command line says it writes: by name, by folder or by pattern."""

from __future__ import annotations

import posixpath
import re
from fnmatch import fnmatchcase

from agentlog_writer.privacy.shell_steps import UNKNOWN

# Variables, and the fields of format strings and brace expansions.
_VARIABLE = re.compile(rf"\$?\{{[^{{}}]*\}}|\$\w+|%[sd]|{UNKNOWN}")
_PATH_IN_TEXT = re.compile(r"[\w.*/@{}$%-]+")
# Every changed file is matched with each pattern.
_MAX_PATTERNS = 200


class Targets:
    """A relative name may start in any folder, because a command may `cd` first."""

    def __init__(self, top: str) -> None:
        self._top = top.replace("\\", "/").rstrip("/") + "/"
        self._files: set[str] = set()
        self._folders: set[str] = set()
        self._patterns: set[tuple[str, bool]] = set()

    def add(self, word: str, *, may_be_folder: bool = False) -> bool:
        """Add a word of a command. Return False if it could stand for any file."""
        name = _VARIABLE.sub("*", word.replace("\\", "/"))
        name = posixpath.normpath(name + "/").removeprefix("//") if name else "."
        name = re.sub(r"^(?:\.\./|\*+/)+", "", (name + "/").removeprefix(self._top)).rstrip("/")
        if not name.strip("*./"):
            return False
        (self._folders if may_be_folder else self._files).add(name)
        if re.search(r"[*?[]", name) and len(self._patterns) < _MAX_PATTERNS:
            self._patterns.add((name, may_be_folder))
        return True

    def add_from_text(self, text: str) -> None:
        """Add what looks like a file's name in a script or a patch."""
        for word in dict.fromkeys(_PATH_IN_TEXT.findall(text)):
            if re.search(r"\.\w+$|\w/\w|[a-z]file$", word) and len(word) < 300:
                self.add(word)
                self.add(word.removeprefix("b/"))

    def __contains__(self, path: str) -> bool:
        parts = path.split("/")
        endings = ["/".join(parts[first:]) for first in range(len(parts))]
        spans = {
            "/".join(parts[first:end]) for end in range(1, len(parts) + 1) for first in range(end)
        }
        if self._files.intersection(endings) or self._folders & spans:
            return True
        return any(
            fnmatchcase(name, pattern)
            for pattern, may_be_folder in self._patterns
            for name in (spans if may_be_folder else endings)
        )
