"""Lines as they are compared: each is a key, its bytes without white space."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from agentlog_format.fingerprints import squeeze

# Stands between the hunks of a flat list of keys. No key has a line break.
BREAK = b"\n"
_PUNCTUATION = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_FILLERS = frozenset(b"else end endif fi done do then esac try finally div iferrnil".split())
# A line that recurs more often is found through its neighbours. This keeps the work linear.
MOST_REPEATS = 8


class Hunk(NamedTuple):
    """`start` is where its added lines begin in the new file, from 0; None if that is unknown."""

    start: int | None
    removed: list[bytes]
    added: list[bytes]


class Move(NamedTuple):
    """Equal lines at `old` and `new` in two lists, of which `weight` are telling."""

    weight: int
    length: int
    old: int
    new: int


def keys_of(content: bytes) -> list[bytes]:
    return squeeze(content.removesuffix(b"\n")).split(b"\n") if content else []


@lru_cache(maxsize=1 << 16)
def is_telling(key: bytes) -> bool:
    """Tell a line that says something from one that any block has, such as `}` or `else:`."""
    words = key.translate(None, _PUNCTUATION)
    return bool(words) and words not in _FILLERS


def opening_fillers(block: list[bytes]) -> list[bytes]:
    """Return the lines before a block's first telling one; none if it has no such line."""
    return block[: next((index for index, key in enumerate(block) if is_telling(key)), 0)]


def parse_hunks(diff: bytes) -> list[Hunk]:
    """Return the hunks of a diff with no context, from git or from a log."""
    text = squeeze(b"\n" + diff.removesuffix(b"\n")).replace(b"\n\\Nonewlineatendoffile", b"")
    hunks = []
    for piece in text.split(b"\n@@")[1:]:
        head, *added = piece.split(b"\n+")
        header, *removed = head.split(b"\n-")
        number = header.partition(b"@@")[0].partition(b"+")[2].partition(b",")[0]
        # Git numbers a removal by the line before it.
        start = int(number) - bool(added) if number.isdigit() and len(number) < 10 else None
        hunks.append(Hunk(start, removed, added))
    return hunks


def flatten(blocks: Sequence[list[bytes]]) -> list[bytes]:
    flat: list[bytes] = []
    for block in blocks:
        flat += block
        flat.append(BREAK)
    return flat


def find_moves(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[Move]:
    """Yield the stretches that both lists hold, the weightiest first. No line is in two."""
    shared = set(filter(is_telling, set(old).intersection(new)))
    if not shared:
        return
    places = defaultdict(list)
    for index, key in enumerate(old):
        if key in shared:
            places[key].append(index)
    moves: list[Move] = []
    reached: dict[int, int] = {}
    covered = 0
    for index, key in enumerate(new):
        if key not in shared or (index < covered and len(places[key]) > 1):
            continue
        for place in places[key][:MOST_REPEATS]:
            if reached.get(place - index, 0) <= index:
                moves.append(move := _stretch(old, new, place, index))
                reached[place - index] = move.new + move.length
                if move.length > MOST_REPEATS:
                    covered = max(covered, move.new + move.length)
    old_taken, new_taken = bytearray(len(old)), bytearray(len(new))
    for _, length, place, index in sorted(moves, key=lambda move: (-move.weight, -move.length)):
        first = 0
        for step in range(length + 1):
            if step == length or old_taken[place + step] or new_taken[index + step]:
                if weight := sum(map(is_telling, new[index + first : index + step])):
                    taken = b"\1" * (step - first)
                    old_taken[place + first : place + step] = taken
                    new_taken[index + first : index + step] = taken
                    yield Move(weight, step - first, place + first, index + first)
                first = step + 1


def _stretch(old: Sequence[bytes], new: Sequence[bytes], place: int, index: int) -> Move:
    while place and index and old[place - 1] == new[index - 1] != BREAK:
        place, index = place - 1, index - 1
    length, most = 0, min(len(old) - place, len(new) - index)
    while length < most and old[place + length] == new[index + length] != BREAK:
        length += 1
    return Move(sum(map(is_telling, new[index : index + length])), length, place, index)


def kept_in_place(
    removals: list[list[bytes]], additions: list[list[bytes]], pairs: dict[int, int]
) -> dict[int, int]:
    """Pair the lines that a hunk both removes and adds, apart from those in `pairs`.

    Both map a place among the flattened added lines to one among the removed.
    """
    kept, taken = {}, set(pairs.values())
    old = new = 0
    for removed, added in zip(removals, additions):
        if removed and not set(removed).isdisjoint(added):
            free = defaultdict(list)
            for place in reversed(range(old, old + len(removed))):
                if place not in taken:
                    free[removed[place - old]].append(place)
            for index, key in enumerate(added, new):
                if index not in pairs and free.get(key):
                    kept[index] = free[key].pop()
        old, new = old + len(removed) + 1, new + len(added) + 1
    return kept
