"""The user's own patterns, run by RE2, which never backtracks."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import re2  # type: ignore[import-untyped]

from agentlog_writer.privacy.secrets._rule import Span


class CustomPatterns:
    """Finds each pattern's group `secret` or, without one, its whole match."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._regexes = [_compile(pattern) for pattern in patterns]
        # Texts can be searched as the lines of one, unless a pattern tells the two apart.
        self._can_join = not any(re.search(r"\\[Az]|\(\?[a-zA-Z]*-", each) for each in patterns)

    def occur_in(self, texts: list[bytes]) -> bool:
        """Tell quickly whether any of the texts may hold a match."""
        texts = [b"\n".join(texts)] if self._can_join else texts
        return any(regex.search(text) for regex in self._regexes for text in texts)

    def find(self, text: bytes) -> list[Span]:
        """Return every match that is not empty."""
        found = []
        for regex in self._regexes:
            group = regex.groupindex.get(b"secret", 0)
            for match in regex.finditer(text):
                start, end = match.span(group)
                if start < end:
                    found.append((start, end, "custom"))
        return found


def _compile(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    source = pattern.encode("utf-8", "replace")
    try:
        # Alone first, so that an error quotes only what the user wrote.
        if re2.compile(source, options).fullmatch(b""):
            raise ValueError(f"pattern '{pattern}' matches empty text; make it match a secret")
        return re2.compile(b"(?m)" + source, options)
    except re2.error as error:
        cause = error.args[0].decode("utf-8", "replace")
        raise ValueError(
            f"pattern '{pattern}' is not valid ({cause}); "
            "use RE2 syntax, which has no lookaround or backreferences"
        ) from None
