"""Line fingerprints: what a log keeps of a change whose text is a command's output.

Each hunk is one line: its header, then two hex digits for each line that it removed or added. A
`-` marks a removed line. A `~` marks an added line that the change also removed somewhere, as it
does when it only moves or indents it.

    @@ -3,1 +3,3 @@ -4c 9f ~4c 07

A fingerprint has 8 bits on purpose. It fits about 39 of the 10,000 four-digit PINs, so it does
not give away even a short secret. A line is recognised by its place or by its neighbours.
"""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple
from zlib import crc32

_SPACE = b" \t\r\f\v"
_HUNK = r"(?m)^@@(?: -\d+,\d+ \+(\d{1,9}),\d+ @@)?((?: [-~]?[0-9a-f]{2})+)$"


class FingerprintedHunk(NamedTuple):
    # Where its added lines begin in the new file, from 0; None if that is unknown.
    start: int | None
    # One byte for each added line.
    fingerprints: bytes
    # The indexes of the added lines that the change also removed.
    moved: list[int]
    # One byte for each removed line.
    removed: bytes


def squeeze(text: bytes) -> bytes:
    """Return text without the white space within its lines, as lines are compared."""
    return text.translate(None, _SPACE).replace(BOM_UTF8, b"")


def line_hash(line: str) -> int:
    """Return a 32-bit hash that ignores white space. Its low byte is the line's fingerprint."""
    return crc32(squeeze(line.encode("utf-8", "replace")))


def fingerprint(squeezed: bytes) -> int:
    return crc32(squeezed) & 0xFF


def fingerprints_of(diff: str, hash_line: Callable[[str], int] = line_hash) -> str:
    """Return the `fingerprints` field for a diff.

    >>> fingerprints_of("@@ -1,1 +1,2 @@\\n-a\\n+ a\\n+b")
    '@@ -1,1 +1,2 @@ -43 ~43 f9'
    """
    lines = diff.split("\n")
    removed = Counter(hash_line(line[1:]) for line in lines if line[:1] == "-")
    pieces = []
    for line in lines:
        if line[:1] == "@":
            pieces.append(f"\n{line}")
        elif line[:1] == "-":
            pieces.append(f" -{hash_line(line[1:]) & 0xFF:02x}")
        elif line[:1] == "+":
            hashed = hash_line(line[1:])
            removed[hashed] -= 1
            pieces.append(f" {'~' if removed[hashed] >= 0 else ''}{hashed & 0xFF:02x}")
    return "".join(pieces).lstrip("\n")


def parse_fingerprints(field: str) -> list[FingerprintedHunk]:
    """Return a field's hunks. Malformed ones are skipped."""
    hunks = []
    for start, words in re.findall(_HUNK, field):
        added = [word for word in words.split() if word[0] != "-"]
        hunks.append(
            FingerprintedHunk(
                int(start) - 1 if start else None,
                bytes.fromhex("".join(word[-2:] for word in added)),
                [index for index, word in enumerate(added) if word[0] == "~"],
                bytes.fromhex("".join(word[1:] for word in words.split() if word[0] == "-")),
            )
        )
    return hunks
