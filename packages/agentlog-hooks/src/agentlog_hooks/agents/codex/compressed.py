"""Reading a rollout that the client has packed with zstd as if it were the plain file."""

from __future__ import annotations

import io
from contextlib import suppress
from typing import IO, Any

import zstandard

_BUFFER_BYTES = 1 << 18


def open_compressed(path: str) -> IO[bytes]:
    return io.BufferedReader(_Unpacked(path), _BUFFER_BYTES)


def is_whole(path: str) -> bool:
    """Tell whether a file unpacks to its end. A reader just stops where one does not."""
    unpacker = zstandard.ZstdDecompressor().decompressobj()
    with open(path, "rb") as packed, suppress(zstandard.ZstdError):
        # In small pieces, since each may unpack to thousands of times its size.
        while not unpacker.eof and (piece := packed.read(4096)):
            unpacker.decompress(piece)
    return bool(unpacker.eof)


class _Unpacked(io.RawIOBase):
    """zstd reads forwards only, so seeking back starts again."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._stream = self._open()

    def _open(self) -> Any:
        return zstandard.open(self._path, "rb")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._stream.readinto1(buffer))
        except zstandard.ZstdError:
            return 0

    def tell(self) -> int:
        return int(self._stream.tell())

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if offset < self.tell():
            self._stream.close()
            self._stream = self._open()
        with suppress(zstandard.ZstdError):
            self._stream.seek(offset)
        return self.tell()

    def close(self) -> None:
        self._stream.close()
        super().close()
