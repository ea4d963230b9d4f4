"""Finding many literals in one pass, with the standard library alone.

A regex of 500 alternatives tries most of them at every position, but a character class is one
bitmap lookup however large it is. So the text is rewritten as *grams*: for each position, one
character whose code is made of the few bytes that start there. With five bits for a letter:

    text     t    o    k    e    n
    grams    tok  oke  ken  en   n

A literal can start only where the gram is the first gram of some literal, and where later grams
fit too. A regex of a few character classes finds those few positions, and only there are the
literals compared with the text.
"""

from __future__ import annotations

import re
from codecs import utf_16_le_decode, utf_16_le_encode
from collections.abc import Iterable, Iterator, Sequence

Hit = tuple[bytes, int]
"""A literal, and where it starts in the text."""

# A huge text is searched in pieces, which bounds memory and stays in the processor's cache.
_PIECE = 1 << 15
# With a 16th bit, a gram could be a surrogate, which UTF-16 cannot decode.
_GRAM_BITS = 15
_GRAM_MASK = int.from_bytes(b"\xff\x7f" * 2 * _PIECE, "little")
# Indexing one literal takes as long as searching this many bytes for it without an index.
_INDEXING_COST = 8000


class Literals:
    """A growing set of byte strings to look for.

    For the index, `symbols` translates each byte to a small number, and `offsets` say which grams
    of a literal to check after its first. Both affect only speed.
    """

    def __init__(self, symbols: bytes, offsets: Sequence[int]) -> None:
        self._symbols, self._offsets = symbols, offsets
        self._symbol_bits = max(symbols).bit_length()
        self._gram_length = -(-_GRAM_BITS // self._symbol_bits)
        # Each shift at most doubles the number of symbols in a gram.
        self._shifts, length = [], 1
        while step := min(length, self._gram_length - length):
            self._shifts.append(step * (16 - self._symbol_bits))
            length += step
        self._literals: list[bytes] = []
        self._searched = 0
        # How many of the literals are indexed, the regex over grams, and each gram's literals.
        self._index: tuple[int, re.Pattern[str] | None, dict[str, list[bytes]]] = (0, None, {})

    def add(self, literals: Iterable[bytes]) -> None:
        """Look for these too. None may have been added before."""
        self._literals += literals

    def find(self, text: bytes) -> Iterable[Hit]:
        """Return every occurrence, ordered by where it ends and then by where it starts."""
        # A hook reads one short text, and a long import keeps adding literals. Neither should pay
        # for an index, so it is built only once searching without it has cost as much.
        if unindexed := len(self._literals) - self._index[0]:
            self._searched += unindexed * (len(text) + 100)
            if self._searched > _INDEXING_COST * len(self._literals):
                self._build_index()
        return self._find_in(text) if len(text) <= _PIECE else self._find_in_pieces(text)

    def _find_in_pieces(self, text: bytes) -> Iterator[Hit]:
        longest = max(map(len, self._literals), default=0)
        for boundary in range(0, len(text), _PIECE):
            offset = max(0, boundary - longest)
            for literal, start in self._find_in(text[offset : boundary + _PIECE]):
                if offset + start + len(literal) > boundary:
                    yield literal, offset + start

    def _find_in(self, text: bytes) -> list[Hit]:
        indexed, regex, by_gram = self._index
        hits = []
        for match in regex.finditer(self._grams(text)) if regex else ():
            start = match.start()
            for literal in by_gram[match[0]]:
                if text.startswith(literal, start):
                    hits.append((literal, start))
        for literal in self._literals[indexed:]:
            start = text.find(literal)
            while start >= 0:
                hits.append((literal, start))
                start = text.find(literal, start + 1)
        if len(hits) > 1:
            hits.sort(key=lambda hit: (hit[1] + len(hit[0]), hit[1]))
        return hits

    def _grams(self, text: bytes) -> str:
        """Treat the text as one integer with 16 bits a byte, so that one shift moves every byte."""
        wide = utf_16_le_encode(text.translate(self._symbols).decode("latin-1"))[0]
        grams = int.from_bytes(wide, "little")
        for shift in self._shifts:
            grams |= grams >> shift
        return utf_16_le_decode((grams & _GRAM_MASK).to_bytes(len(wide), "little"))[0]

    def _build_index(self) -> None:
        literals = list(self._literals)
        grams = {literal: self._grams(literal) for literal in literals}
        by_gram: dict[str, list[bytes]] = {}
        for literal in literals:
            # Anything can follow a literal that is shorter than a gram, in the gram's high bits.
            step = 1 << self._symbol_bits * len(literal)
            for code in range(ord(grams[literal][0]), 1 << _GRAM_BITS, step):
                by_gram.setdefault(chr(code), []).append(literal)
        pattern = _one_of(by_gram)
        for offset in self._offsets:
            length = offset + self._gram_length
            later = {each[offset] for each in grams.values() if len(each) >= length}
            too_short = [gram for gram, each in by_gram.items() if min(map(len, each)) < length]
            pattern += f"(?:(?={'.' * (offset - 1)}{_one_of(later)})|(?<={_one_of(too_short)}))"
        self._index, self._searched = (len(literals), re.compile(pattern, re.DOTALL), by_gram), 0


def _one_of(grams: Iterable[str]) -> str:
    """A class cannot be empty, so each also holds a character that is no gram."""
    return f"[\uffff{re.escape(''.join(grams))}]"
