"""Reading a rollout that the client has compressed with zstd as if it were the plain file."""

from __future__ import annotations

import io
import sys
from contextlib import suppress
from typing import IO, Any

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_BUFFER_BYTES = 1 << 18
# EOFError means that the file was cut short.
_DAMAGE = (zstd.ZstdError, EOFError)


def open_compressed(path: str) -> IO[bytes]:
    return io.BufferedReader(_EndsAtDamage(path), _BUFFER_BYTES)


def is_whole(path: str) -> bool:
    """Tell whether a file decompresses to its end. A reader just stops where one does not."""
    try:
        with zstd.ZstdFile(path) as stream:
            stream.seek(0, io.SEEK_END)
    except _DAMAGE:
        return False
    return True


class _EndsAtDamage(zstd.ZstdFile):
    """Treats damage as the end of the file, so that everything before it is still read."""

    def readinto(self, buffer: Any) -> int:
        try:
            return self.readinto1(buffer)
        except _DAMAGE:
            return 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with suppress(*_DAMAGE):
            super().seek(offset, whence)
        return self.tell()
