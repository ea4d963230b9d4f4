"""Hunks of keys, and finding the blocks that two lists of keys share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from agentlog_format.fingerprints import squeeze

# Follows each hunk in a flat list of keys. No key has a line break.
SEPARATOR = b"\n"
_PUNCTUATION = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_GENERIC_WORDS = frozenset(b"else end endif fi done do then esac try finally div iferrnil".split())
# A line that recurs more often is found through its neighbours. This keeps the work linear.
MAX_REPEATS = 8


class Hunk(NamedTuple):
    """`start` is where its added lines begin in the new file, from 0; None if that is unknown."""

    start: int | None
    removed: list[bytes]
    added: list[bytes]


class MovedBlock(NamedTuple):
    """Equal lines that start at `old` in one list and at `new` in the other."""

    weight: int
    length: int
    old: int
    new: int


def keys_of(content: bytes) -> list[bytes]:
    return squeeze(content.removesuffix(b"\n")).split(b"\n") if content else []


@lru_cache(maxsize=1 << 16)
def is_distinctive(key: bytes) -> bool:
    """Return False for a line that any block may have, such as `}` or `else:`."""
    words = key.translate(None, _PUNCTUATION)
    return bool(words) and words not in _GENERIC_WORDS


def weight_of(keys: Iterable[bytes]) -> int:
    return sum(map(is_distinctive, keys))


def leading_generic_lines(block: list[bytes]) -> list[bytes]:
    """Return the lines before a block's first distinctive one; none if it has no such line."""
    return block[: next((index for index, key in enumerate(block) if is_distinctive(key)), 0)]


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


def added_keys(diff: bytes | None) -> list[bytes]:
    return [key for hunk in parse_hunks(diff or b"") for key in hunk.added]


def is_whole_hunk(flat: list[bytes], start: int, length: int) -> bool:
    """Tell whether some lines of a list from `flatten` are all the lines of their hunk."""
    return flat[start - 1] == flat[start + length] == SEPARATOR


def flatten(blocks: Iterable[list[bytes]]) -> list[bytes]:
    flat: list[bytes] = []
    for block in blocks:
        flat += block
        flat.append(SEPARATOR)
    return flat


def find_moves(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[MovedBlock]:
    """Yield the blocks that both lists hold, by falling weight. No line is in two blocks."""
    shared = set(filter(is_distinctive, set(old).intersection(new)))
    if not shared:
        return
    sources = defaultdict(list)
    for source, key in enumerate(old):
        if key in shared:
            sources[key].append(source)
    moves: list[MovedBlock] = []
    # How far `new` has been matched: at each offset, and by a long block at any offset.
    reached: dict[int, int] = {}
    covered = 0
    for target, key in enumerate(new):
        if key not in shared or (target < covered and len(sources[key]) > 1):
            continue
        for source in sources[key][:MAX_REPEATS]:
            if reached.get(source - target, 0) <= target:
                moves.append(move := _widen(old, new, source, target))
                reached[source - target] = move.new + move.length
                if move.length > MAX_REPEATS:
                    covered = max(covered, move.new + move.length)
    # A block loses the lines that a better one took, and may so fall into pieces.
    old_taken, new_taken = bytearray(len(old)), bytearray(len(new))
    for _, length, source, target in sorted(moves, key=lambda move: (-move.weight, -move.length)):
        first = 0
        for step in range(length + 1):
            if step == length or old_taken[source + step] or new_taken[target + step]:
                if weight := weight_of(new[target + first : target + step]):
                    taken = b"\1" * (step - first)
                    old_taken[source + first : source + step] = taken
                    new_taken[target + first : target + step] = taken
                    yield MovedBlock(weight, step - first, source + first, target + first)
                first = step + 1


def _widen(old: Sequence[bytes], new: Sequence[bytes], source: int, target: int) -> MovedBlock:
    while source and target and old[source - 1] == new[target - 1] != SEPARATOR:
        source, target = source - 1, target - 1
    length, most = 0, min(len(old) - source, len(new) - target)
    while length < most and old[source + length] == new[target + length] != SEPARATOR:
        length += 1
    return MovedBlock(weight_of(new[target : target + length]), length, source, target)


def kept_in_place(
    removals: list[list[bytes]], additions: list[list[bytes]], pairs: dict[int, int]
) -> dict[int, int]:
    """Pair the lines that a hunk both removes and adds, apart from those in `pairs`.

    Both map an offset in the flattened added lines to one in the flattened removed lines.
    """
    kept, taken = {}, set(pairs.values())
    old = new = 0
    for removed, added in zip(removals, additions):
        if removed and not set(removed).isdisjoint(added):
            free = defaultdict(list)
            for source in reversed(range(old, old + len(removed))):
                if source not in taken:
                    free[removed[source - old]].append(source)
            for target, key in enumerate(added, new):
                if target not in pairs and free.get(key):
                    kept[target] = free[key].pop()
        old, new = old + len(removed) + 1, new + len(added) + 1
    return kept
