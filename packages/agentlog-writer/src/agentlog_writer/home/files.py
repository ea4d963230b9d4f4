"""Private folders, atomic writes, and our own state files."""

from __future__ import annotations

import json
import os
import stat
import time

# This is `hashlib.blake2b`. Importing hashlib would load OpenSSL in every hook and every read.
from _blake2 import blake2b
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any, TypeVar, Union, get_args, get_origin, get_type_hints

from agentlog_writer.errors import ConfigError

T = TypeVar("T")
_field_types = cache(get_type_hints)

PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700
# A symlink that arrived through git must not redirect a write.
_OPEN_FLAGS = os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)


class DamagedStateError(ConfigError):
    """Raised when one of our own files cannot be read. Work that needs it waits until it can."""


def file_key(name: str) -> str:
    """Return a hash of any text, to use as a file name on any file system."""
    return blake2b(name.encode("utf-8", "replace"), digest_size=10).hexdigest()


def file_stamp(path: str | Path) -> str | None:
    """Return a text that differs once a file is written, or None if there is no such file."""
    # Asking is cheaper than catching the error, and many users lack the file.
    if os.access(path, os.F_OK):
        with suppress(FileNotFoundError):
            status = os.stat(path)
            return f"{status.st_size} {status.st_mtime_ns}"
    return None


def abbreviate_home(text: str) -> str:
    """Return text with the user's home folder, and so their name, written as `~`."""
    return text.replace(os.path.expanduser("~").rstrip(os.sep) + os.sep, "~" + os.sep, 1)


def make_private_folder(folder: Path) -> None:
    """Create a folder, and those above it that are missing, for the owner alone."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(PRIVATE_FOLDER, exist_ok=True)


def remove_folder(folder: Path) -> None:
    """Remove a folder and all that is in it, if it exists."""
    if folder.exists():
        import shutil

        # Renamed first, so that a process which is writing there cannot keep it alive.
        doomed = folder.with_name(f".{os.urandom(4).hex()}")
        with suppress(OSError):
            folder = folder.rename(doomed)
        shutil.rmtree(folder, ignore_errors=True)


def open_private(path: str | Path, flags: int = 0) -> int:
    """Open a file for reading and writing, creating it and its folder for the owner alone."""
    try:
        return os.open(path, _OPEN_FLAGS | flags, PRIVATE_FILE)
    except FileNotFoundError:
        make_private_folder(Path(path).parent)
        return os.open(path, _OPEN_FLAGS | flags, PRIVATE_FILE)


@contextmanager
def replacing(
    path: Path, mode: int = PRIVATE_FILE, *, durable: bool = False
) -> Iterator[IO[bytes]]:
    """Yield a stream whose content replaces a file in one step. An existing file keeps its mode.

    `durable` is for what has no other copy: a power cut could otherwise leave the file empty.
    """
    if path.is_file():
        mode = stat.S_IMODE(path.stat().st_mode)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(open_private(draft, os.O_EXCL), "wb") as stream:
            yield stream
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        draft.chmod(mode)
        _replace(draft, path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses while another process reads the file, which is mostly for a moment."""
    for _ in range(40 if os.name == "nt" else 0):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(0.05)
    draft.replace(path)


def write_atomically(path: Path, content: bytes, mode: int = PRIVATE_FILE) -> None:
    """Replace a file, so that no reader and no crash sees half of it."""
    with replacing(path, mode) as stream:
        stream.write(content)


def write_state(path: Path, value: object, *, durable: bool = False) -> None:
    """Save one of our own JSON files."""
    with replacing(path, durable=durable) as stream:
        stream.write(json.dumps(value).encode() + b"\n")


def load_state(path: str | Path, shape: type[T], remedy: str = "restore or delete it") -> T | None:
    """Return one of our own JSON files as a `shape`, or None if it does not exist."""
    try:
        with open(path, "rb") as stream:
            # Not msgspec's parser, which refuses the lone surrogates of a path that is not UTF-8.
            state: T = _convert(json.load(stream), shape)
            return state
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (TypeError, ValueError, RecursionError):
        raise DamagedStateError(f"{abbreviate_home(str(path))} is damaged; {remedy}") from None


def load_states(folder: Path, shape: type[T]) -> dict[Path, T | None]:
    """Return all of our own JSON files in a folder, with None for each that is damaged."""
    states: dict[Path, T | None] = {}
    for name in sorted(os.listdir(folder)) if folder.is_dir() else ():
        if name.endswith(".json"):
            try:
                if (state := load_state(folder / name, shape)) is not None:
                    states[folder / name] = state
            except DamagedStateError:
                states[folder / name] = None
    return states


def damaged_states(folder: Path, shape: type) -> list[Path]:
    return [path for path, state in load_states(folder, shape).items() if not state]


def _convert(value: Any, shape: Any) -> Any:
    """Return a JSON value as a `shape`. Raise TypeError or ValueError if it is not one.

    A hook before it detaches, and a read with nothing new, must not wait for msgspec's import. So
    their files are named tuples and lists of plain values, which need no conversion when intact.
    """
    if type(value) is shape or (type(value) is dict and shape == dict[str, Any]):
        return value
    origin, inner = get_origin(shape), get_args(shape)
    if origin is Union and type(value) in inner:
        return value
    if origin in (list, Sequence) and isinstance(value, (list, tuple)):
        return [_convert(item, inner[0]) for item in value]
    if hasattr(shape, "_fields"):
        given = shape(**value) if isinstance(value, dict) else shape(*value)
        return shape(*map(_convert, given, _field_types(shape).values()))
    import msgspec

    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        # In msgspec 0.20, the last release for Python 3.9, this is not yet a ValueError.
        raise ValueError(error) from None
