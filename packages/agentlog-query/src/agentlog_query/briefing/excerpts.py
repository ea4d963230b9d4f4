"""Cutting a text to a length, so that what is kept still says what the text is about.

A text is split into pieces: sentences, lines, and whole tables and code blocks. Each has a
distance, which is about how many characters a reader skims before reaching it, and the nearest
pieces are kept. A reader skims from the start, from each heading, and from the end, where a prompt
has its request. So a plan becomes its outline, and a pasted log loses its middle.
"""

from __future__ import annotations

import re
from functools import lru_cache

GAP = "[…]"
_LONGEST_PIECE = 300
_PIECE = re.compile(
    r"(?m)(?P<block>^[ \t]*(?:```|~~~)[\w+#.-]*[ \t]*\n(?:.*\n)*?(?:[ \t]*(?:```|~~~)\s*$\n?|.*\Z)"
    r"|(?:^\|.*\n?)+)"
    r"|^[\s=*_-]{0,200}(?:\n|\Z)"
    rf"|(?P<text>.{{1,{_LONGEST_PIECE}}}?(?:(?<=[^\d\s])[.!?] +\n?|[。！？]\n?|\n|\Z)"
    rf"|.{{1,{_LONGEST_PIECE}}} |.{{1,{_LONGEST_PIECE}}})"
)
_HEADING = re.compile(r"#{1,6} |\*\*[^*]+\*\*:?\s*$").match
# A character from the end or from a heading is this many times further than one from the start.
_FROM_END, _FROM_HEADING = 2.5, 5
# Code and tables say little for their length, and so count as this many times longer.
_BLOCK_FACTOR = 6
# A shorter start of a sentence says nothing.
_LEAST_FRAGMENT = 60


def excerpt(text: str, chars: int, *, keeps_end: bool = True) -> str:
    """Return a text, or at most `chars` characters of it with `GAP` in place of what is cut."""
    text = _without_file_links(text)
    if len(text) <= chars:
        return text
    pieces, blocks, nearest_first = _ranked_pieces(text, keeps_end)
    kept: dict[int, str] = {}
    room = chars - len(GAP) - 2
    for index in nearest_first:
        # A piece on its own opens one more gap.
        is_alone = kept and index - 1 not in kept and index + 1 not in kept
        left = room - (len(GAP) + 2) * bool(is_alone)
        if len(pieces[index]) <= left:
            kept[index], room = pieces[index], left - len(pieces[index])
        elif index not in blocks:
            # A cut in the middle of the kept text is one more gap too.
            if (left := left - len(GAP) - 2) >= _LEAST_FRAGMENT:
                kept[index] = _start_of(pieces[index], left)
            break
    if 0 not in kept:
        return clip(text, chars)
    for index in sorted(kept, reverse=True)[:-1]:
        # A heading is no use without what it announces, and nor is "Here is a summary:".
        announces = _HEADING(pieces[index]) or pieces[index].rstrip().endswith(":")
        if announces and index + 1 < len(pieces) and index + 1 not in kept:
            del kept[index]
    parts = []
    for index, piece in sorted(kept.items()):
        if piece != pieces[index] or (index + 1 < len(pieces) and index + 1 not in kept):
            before = "\n" if index in blocks or _HEADING(piece) else " "
            piece = f"{piece.rstrip()}{before}{GAP}\n"
        parts.append(piece)
    return re.sub(rf"(?:{re.escape(GAP)}\s+)+(?={re.escape(GAP)})", "", "".join(parts).rstrip())


def clip(text: str, chars: int) -> str:
    """Return a text, or its start and `GAP`."""
    return text if len(text) <= chars else f"{_start_of(text, chars - len(GAP) - 1)} {GAP}"


@lru_cache(maxsize=1024)
def _without_file_links(text: str) -> str:
    """Of `[a.py:3](/home/me/app/a.py:3)`, a reader elsewhere can use only the name."""
    return re.sub(r"\[([^][\n]{1,200})\]\((?:/\w|[A-Za-z]:[/\\])[^)\s]{0,500}\)", r"\1", text)


def _start_of(text: str, chars: int) -> str:
    """Cut between words, if the text has any."""
    words = text[:chars].rpartition(" ")[0]
    return (words if 2 * len(words) > chars else text[:chars]).rstrip()


@lru_cache(maxsize=1024)
def _ranked_pieces(text: str, keeps_end: bool) -> tuple[list[str], set[int], list[int]]:
    """Return a text's pieces, the indexes of those that are blocks, and all indexes by distance."""
    found = [match for match in _PIECE.finditer(text) if match.lastgroup]
    pieces = [match[0] for match in found]
    blocks = {index for index, match in enumerate(found) if match.lastgroup == "block"}
    # The reader jumps over blocks.
    lengths = [0 if index in blocks else len(piece) for index, piece in enumerate(pieces)]
    total, before, heading, distances = sum(lengths), 0, None, []
    for index, piece in enumerate(pieces):
        heading = before if _HEADING(piece) else heading
        ways = [float(before)]
        if keeps_end:
            ways.append(_FROM_END * (total - before))
        if heading is not None:
            ways.append(_FROM_HEADING * (before + lengths[index] - heading) + before / 20)
        distances.append(min(ways) + _BLOCK_FACTOR * len(piece) * (index in blocks))
        before += lengths[index]
    return pieces, blocks, sorted(range(len(pieces)), key=lambda n: distances[n] if n else -1)
