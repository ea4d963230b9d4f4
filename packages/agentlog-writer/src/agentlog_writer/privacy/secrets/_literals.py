"""Finding many literals in one pass."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ahocorasick_rs import BytesAhoCorasick, Implementation

# The library returns all hits at once, so a huge text is searched in pieces to bound memory.
_PIECE = 1 << 18
# A DFA searches twice as fast as an NFA and takes five times as long to build, which pays off
# after this many bytes. A hook seldom reads so many.
_DFA_PAYS_OFF = 1 << 18


class Literals:
    """A fixed set of byte strings to look for."""

    def __init__(self, literals: Sequence[bytes]) -> None:
        self._literals, self._searched = literals, 0
        self._build(Implementation.ContiguousNFA)
        self._longest = max(map(len, literals), default=0)

    def _build(self, implementation: Implementation) -> None:
        automaton = BytesAhoCorasick(self._literals, implementation=implementation)
        self._search = automaton.find_matches_as_indexes

    def find(self, text: bytes) -> Iterable[tuple[int, int, int]]:
        """Return (which literal, start, end) for every occurrence, ordered by end."""
        if self._searched < _DFA_PAYS_OFF:
            self._searched += len(text)
            if self._searched >= _DFA_PAYS_OFF:
                self._build(Implementation.DFA)
        if len(text) <= _PIECE:
            return self._search(text, True)
        return self._find_in_pieces(text)

    def _find_in_pieces(self, text: bytes) -> Iterator[tuple[int, int, int]]:
        for boundary in range(0, len(text), _PIECE):
            offset = max(0, boundary - self._longest)
            for which, start, end in self._search(text[offset : boundary + _PIECE], True):
                if offset + end > boundary:
                    yield which, offset + start, offset + end
