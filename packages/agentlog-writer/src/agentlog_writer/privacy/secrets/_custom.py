"""The user's own patterns, in RE2's syntax, run by the `regex` library under a time limit."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Sequence

import regex

from agentlog_writer.privacy.secrets._rule import Span

# A search may take many times what a sound pattern needs, and draws on a reserve beyond that.
# So a pattern that backtracks badly costs the reserve once, and then time linear in the text.
_SECONDS_PER_SEARCH = 1e-3
_SECONDS_PER_CHARACTER = 5e-6
_RESERVE_SECONDS = 1.0

_CODE_POINT = r"\\x\{(?P<hex>[0-9A-Fa-f]{1,6})\}|\\(?P<octal>[0-7]{1,3})"
_POSIX_CLASS = r"\[:\^?\w+:\]"
_TOKEN = (
    rf"(?s)(?P<unsupported>\(\?<?[=!]|\\[1-9](?![0-7]))|{_CODE_POINT}|\\Q(?P<quoted>.*?)(?:\\E|\Z)"
    rf"|(?P<members>\\[dDsSwW]|\[\^?\]?(?:{_POSIX_CLASS}|\\.|[^\]\\])*\])"
    r"|(?P<repeat>[*+?]|\{\d+(?:,\d*)?\})(?P<lazy>\??)|\\[pP]\{\^?\w+\}|\\.|\(\?|\{"
)
_CLASS_MEMBER = rf"(?s){_CODE_POINT}|(?P<named>\\[dDsSwW]|{_POSIX_CLASS})|\\."
# In RE2 a word is ASCII, so one can start right after a Chinese character. To `regex`, braces
# that hold no count can ask for a fuzzy match, and only its newer releases know `\z`.
_REWRITTEN = {r"\b": r"(?a:\b)", r"\B": r"(?a:\B)", "{": r"\{", r"\z": r"\Z"}


class CustomPatterns:
    """Finds each pattern's group `secret` or, without one, its whole match."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = [_CustomPattern(pattern) for pattern in patterns]
        # Texts can be searched as the lines of one, unless a pattern tells the two apart.
        self._can_join = not any(re.search(r"\\[Az]|\(\?[a-zA-Z]*-", each) for each in patterns)

    def occur_in(self, texts: list[bytes]) -> bool:
        """Tell quickly whether any of the texts may hold a match."""
        return any(map(self.find, [b"\n".join(texts)] if self._can_join else texts))

    def find(self, text: bytes) -> list[Span]:
        """Return every match that is not empty."""
        decoded = text.decode("utf-8", "surrogateescape")
        return [span for pattern in self._patterns for span in pattern.find(decoded)]


class _CustomPattern:
    def __init__(self, pattern: str) -> None:
        try:
            self._regex = regex.compile(_from_re2(pattern), regex.MULTILINE)
        except (regex.error, ValueError) as error:
            raise ValueError(
                f"pattern '{pattern}' is not valid ({getattr(error, 'msg', error)}); "
                "use RE2 syntax, which has no lookaround or backreferences"
            ) from None
        if self._regex.fullmatch(""):
            raise ValueError(f"pattern '{pattern}' matches empty text; make it match a secret")
        self._group = self._regex.groupindex.get("secret", 0)
        self._reserve = _RESERVE_SECONDS

    def find(self, text: str) -> Iterator[Span]:
        """Yield each match's byte offsets, or the whole text's if time runs out."""
        allowance = _SECONDS_PER_SEARCH + _SECONDS_PER_CHARACTER * len(text)
        deadline = time.monotonic() + allowance + self._reserve
        try:
            matches = list(self._regex.finditer(text, timeout=allowance + self._reserve))
        except TimeoutError:
            matches = []
            if not self._is_absent(text, allowance):
                yield 0, _byte_length(text), "custom-timeout"
        self._reserve = min(max(deadline - time.monotonic(), 0), _RESERVE_SECONDS)
        position = offset = 0
        for match in matches:
            if secret := match[self._group]:
                offset += _byte_length(text[position : match.start(self._group)])
                position = match.start(self._group)
                yield offset, offset + _byte_length(secret), "custom"

    def _is_absent(self, text: str, timeout: float) -> bool:
        r"""Most slow patterns, like `\w+@acme`, are quick when matched from their end."""
        backwards = regex.compile(self._regex.pattern, regex.MULTILINE | regex.REVERSE)
        try:
            return not backwards.search(text, timeout=timeout)
        except TimeoutError:
            return False


def _byte_length(text: str) -> int:
    return len(text.encode("utf-8", "surrogateescape"))


def _from_re2(pattern: str) -> str:
    """Rewrite the parts of a pattern that `regex` lacks, or reads differently from RE2."""
    # The flag U swaps the meanings of `*` and `*?`.
    pattern, is_ungreedy = re.subn(r"^\(\?([ims]*)U([ims]*)\)", r"(?m\1\2)", pattern)

    def rewrite(token: re.Match[str]) -> str:
        if token["unsupported"]:
            raise ValueError(f"{token[0]} is not supported")
        if token["quoted"] is not None:
            return re.escape(token["quoted"])
        if token["members"]:
            members = token[0] if token[0].startswith("[") else f"[{token[0]}]"
            return "[" + re.sub(_CLASS_MEMBER, _class_member, members[1:])
        if token["repeat"] and is_ungreedy:
            return token["repeat"] + ("" if token["lazy"] else "?")
        return _code_point(token) or _REWRITTEN.get(token[0], token[0])

    return re.sub(_TOKEN, rewrite, pattern)


def _class_member(token: re.Match[str]) -> str:
    r"""In RE2, `\w` and `[:alpha:]` hold only ASCII, and their opposites everything else."""
    if not token["named"]:
        return _code_point(token) or token[0]
    members = regex.findall(f"(?a)[{token[0]}]", "".join(map(chr, range(128))))
    is_negated = token[0].isupper() or "^" in token[0]
    return re.escape("".join(members)) + ("\x80-\U0010ffff" if is_negated else "")


def _code_point(token: re.Match[str]) -> str | None:
    if token["hex"]:
        return re.escape(chr(int(token["hex"], 16)))
    return token["octal"] and re.escape(chr(int(token["octal"], 8)))
