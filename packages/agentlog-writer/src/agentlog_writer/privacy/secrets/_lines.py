"""Walking the lines of a text whose line breaks may be JSON escapes."""

from __future__ import annotations

from collections.abc import Iterator

from agentlog_writer.privacy.secrets._values import compiled

# A backslash and a line break, which continue a command, become 3, 6 or 12 backslashes and an n.
_CONTINUATIONS = (3, 6, 12)
_BREAK = rb"\n|\\\\{0,15}[n\n]"
# In a log line, a quote with no backslash ends the text too.
_BREAK_OR_END = rb'\n|\\\\{0,15}n|"(?<!\\")'
# A diff's marker, or the line number that an agent's tool puts first, counts as indentation.
_INDENT = rb"(?: {0,6}\d{1,6}(?:\xe2\x86\x92|\t|\\{1,8}t))?[+-]?(?:[ \t]|\\{1,8}t){0,80}"


def lines_from(text: bytes, start: int, limit: int, encoded: bool) -> Iterator[tuple[int, int]]:
    """Yield where each line starts and ends, from `start` up to `limit`."""
    limit = min(limit, len(text))
    for match in compiled(_BREAK_OR_END if encoded else _BREAK).finditer(text, start, limit):
        if match[0] == b"\\\n" or len(match[0]) - 1 in _CONTINUATIONS:
            continue
        yield start, match.start()
        if match[0] == b'"':
            return
        start = match.end()
    yield start, limit


def start_of_line(text: bytes, position: int, reach: int, encoded: bool) -> int:
    """Return where the line at a position starts, looking back no further than `reach`."""
    limit = start = max(0, position - reach)
    for match in compiled(_BREAK_OR_END if encoded else _BREAK).finditer(text, start, position):
        start = match.end()
    if start == limit > 0:
        # Half a word could pass for something that the whole is not.
        word_end = compiled(rb"[\s\"'`]").search(text, start, position)
        return word_end.start() if word_end else position
    return start


def end_of_indent(text: bytes, start: int, end: int) -> int:
    """Return where the content of a line starts."""
    return compiled(_INDENT).match(text, start, end).end()  # type: ignore[union-attr]
