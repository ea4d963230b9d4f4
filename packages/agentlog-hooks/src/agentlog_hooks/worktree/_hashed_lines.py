"""How a snapshot keeps a file that git does not track: as a hash of each line, and no text.

Such a file may be a private note or a token. To compare two versions, each hash is turned back
into its line where that line is known from elsewhere: the file as it is now, git, a logged edit
or a command. Any other line becomes a placeholder, which still counts as a line.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from zlib import crc32

from agentlog_format.fingerprints import line_hash, squeeze
from agentlog_writer.home.git import is_binary

# Opens a placeholder. Unicode sets this character aside for a program's internal use.
HASHED = "\ufdd0"
_PLACEHOLDER = HASHED.encode() + b"%08x%08x"


def hash_lines(content: bytes) -> bytes:
    """Return whether content is binary, then each line's hash, then each without white space."""
    exact, squeezed = _hashes(content)
    return array("I", (is_binary(content), *exact, *squeezed)).tobytes()


def hash_of(line: str) -> int:
    """Return the `line_hash` of a line, or of the one that a placeholder stands for."""
    return int(line[-8:], 16) if line[:1] == HASHED and len(line) == 17 else line_hash(line)


def known_lines(texts: Iterable[bytes]) -> dict[tuple[int, int], bytes]:
    """Return the lines of some texts by their two hashes."""
    known = {(0, 0): b""}
    for text in texts:
        known.update(zip(zip(*_hashes(text)), text.split(b"\n")))
    return known


def restore_lines(hashed: bytes, known: dict[tuple[int, int], bytes]) -> bytes:
    """Return the content that `hash_lines` was given, as far as its lines are known."""
    numbers = array("I", hashed[: len(hashed) // 4 * 4])
    count = len(numbers) // 2
    pairs = zip(numbers[1 : count + 1], numbers[count + 1 :])
    content = b"\n".join(known[p] if p in known else _PLACEHOLDER % p for p in pairs)
    return b"\0" + content if any(numbers[:1]) and not is_binary(content) else content


def _hashes(content: bytes) -> tuple[Iterable[int], Iterable[int]]:
    return map(crc32, content.split(b"\n")), map(crc32, squeeze(content).split(b"\n"))
