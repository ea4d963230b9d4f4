"""What the remote holds: one ref for each user and machine, and in it a folder for each session.

    refs/agentlog/you@example.com/5c1e07d2a4b3
        sessions/3f/3f9a…/000001.jsonl.gz    the first push of a session
                          000002.jsonl.gz    what a later push added
        sessions/a0/a07c…/forgotten          a session that must not be sent again
        other-projects/…                     what `push --global` added

A folder is named by the *key* of its session, a hash of the id. Each *chunk* in it is a log that
opens with the session's header. Chunks are compressed so that git never stores one as a difference
from another, which the cache would lack.

Whoever can push to the remote can put anything in a ref, so all that is read here is bounded.
"""

from __future__ import annotations

import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import NamedTuple
from urllib.parse import quote, unquote

from agentlog_format.jsonl import MAX_LINE_BYTES, in_batches
from agentlog_query.remotes.git._repository import REFS, Repository, TooLargeError

THIS_PROJECT, OTHER_PROJECTS = "sessions", "other-projects"
_FORGOTTEN = "forgotten"
_CHUNK_BYTES = 8 * 10**6
# The name that a folder must have at each level.
_LEVELS = [
    re.compile(name) for name in (f"{THIS_PROJECT}|{OTHER_PROJECTS}", "[0-9a-f]{2}", "[0-9a-f]{20}")
]
_CHUNK_NAME = re.compile(r"\d{6}\.jsonl\.gz")
_ENTRY = rb"(?s)(\d{5,6}) ([^\0]{1,255})\0(.{%d})"
_MAX_OBJECT_BYTES = 100 * 10**6
_MAX_TREE_BYTES = 10 * 10**6
_MAX_SESSION_BYTES = 10**9
# Logs compress about 5 to 1. A reader takes this much, plus so many times what was downloaded.
_FREE_BYTES, _MAX_EXPANSION = 2 * MAX_LINE_BYTES, 50
# What a read and a tree's entry count for, since a few small trees can name each other many times.
_BYTES_PER_READ, _BYTES_PER_ENTRY = 4000, 500


def user_refs(address: str) -> str:
    """Return how the names of all of one user's refs begin."""
    # Git refuses `~`, and a dot in these places.
    name = quote(address.lower()[:100], safe="@+", errors="replace").replace("~", "%7E")
    return REFS + re.sub(r"^\.|\.(?=\.|lock$|$)", "%2E", name) + "/"


def user_of(ref: str) -> str | None:
    """Return the address in a ref's name, or None if a push cannot have made that name."""
    found = re.fullmatch(rf"{REFS}([\w.@+%-]{{1,300}})/[0-9a-f]{{12}}", ref, re.ASCII)
    return found and unquote(found[1])


class SessionFolder(NamedTuple):
    """A session's folder, as far as it differs from an earlier commit."""

    group: str
    key: str
    # The ids of the new chunks. If `is_whole`, these are all, and none if the session is gone.
    chunks: list[str]
    is_whole: bool
    last_number: int
    is_forgotten: bool


class RefReader:
    """Reads refs, within limits. Raises TooLargeError past them."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._bytes_left = _FREE_BYTES
        self._objects_read: set[str] = set()
        self._id_bytes = 0

    def changes(self, old: str | None, new: str) -> list[SessionFolder]:
        """Return the folders that differ between two commits. With no `old` one, return all."""
        self._id_bytes = len(new) // 2
        return list(self._compare(old and f"{old}^{{tree}}", f"{new}^{{tree}}", ()))

    def lines(self, folder: SessionFolder) -> Iterator[bytes]:
        """Yield the lines of a folder's chunks, with the header only once."""
        header, size = None, 0
        for chunk in folder.chunks:
            content = self._unpack(chunk)
            if (size := size + len(content)) > _MAX_SESSION_BYTES:
                raise TooLargeError(f"a session is over {_MAX_SESSION_BYTES // 10**9} GB")
            for line in BytesIO(content):
                if line != header and line.endswith(b"\n"):
                    header = header or line
                    yield line

    def _unpack(self, chunk: str) -> bytes:
        """Return nothing for a chunk that is damaged."""
        packed, limit = self._read(chunk, _MAX_OBJECT_BYTES), _CHUNK_BYTES + MAX_LINE_BYTES
        try:
            content = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(packed, limit + 1)
        except zlib.error:
            return b""
        if len(content) > limit:
            raise TooLargeError(f"a file expands to over {limit // 10**6} MB")
        self._charge(len(content))
        return content

    def _read(self, name: str, max_bytes: int) -> bytes:
        content, downloaded = self._repository.read(name, max_bytes)
        if name not in self._objects_read:
            self._objects_read.add(name)
            self._bytes_left += _MAX_EXPANSION * downloaded
        self._charge(len(content) + _BYTES_PER_READ)
        return content

    def _charge(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise TooLargeError("it expands to far more than logs do")

    def _compare(
        self, old: str | None, new: str | None, path: tuple[str, ...]
    ) -> Iterator[SessionFolder]:
        is_session = len(path) == len(_LEVELS)
        before, after = self._entries(old, is_session), self._entries(new, is_session)
        if is_session:
            yield _session_folder(path, before, after)
            return
        for name in sorted(before.keys() | after.keys()):
            is_ours = _LEVELS[len(path)].fullmatch(name) and (len(path) < 2 or name[:2] == path[1])
            if is_ours and before.get(name) != after.get(name):
                yield from self._compare(before.get(name), after.get(name), (*path, name))

    def _entries(self, tree: str | None, of_files: bool) -> dict[str, str]:
        """Return the ids of a tree's regular files, or of its folders, by name."""
        content = self._read(tree, _MAX_TREE_BYTES) if tree else b""
        entries = re.findall(_ENTRY % self._id_bytes, content)
        self._charge(len(entries) * _BYTES_PER_ENTRY)
        return {
            name.decode("latin-1"): object_id.hex()
            for mode, name, object_id in entries
            if mode == (b"100644" if of_files else b"40000")
        }


def _session_folder(
    path: tuple[str, ...], before: dict[str, str], after: dict[str, str]
) -> SessionFolder:
    old, new = (
        sorted(entry for entry in files.items() if _CHUNK_NAME.fullmatch(entry[0]))
        for files in (before, after)
    )
    has_grown = bool(old) and new[: len(old)] == old
    chunks = [chunk for _, chunk in new[len(old) if has_grown else 0 :]]
    last_number = int(new[-1][0].partition(".")[0]) if new else 0
    return SessionFolder(path[0], path[2], chunks, not has_grown, last_number, _FORGOTTEN in after)


# The rest makes the file commands of `git fast-import`.


def add_chunks(
    group: str, key: str, last_number: int, header: bytes, lines: Iterable[bytes]
) -> Iterator[bytes]:
    for number, batch in enumerate(in_batches(lines, _CHUNK_BYTES, len), last_number + 1):
        packed = gzip.compress(b"".join([header, *batch]), compresslevel=6, mtime=0)
        yield _add_file(f"{_folder(group, key)}/{number:06}.jsonl.gz", packed)


def mark_forgotten(group: str, key: str) -> bytes:
    return _add_file(f"{_folder(group, key)}/{_FORGOTTEN}", b"")


def delete_session(group: str, key: str) -> bytes:
    return f"D {_folder(group, key)}\n".encode()


def start_from_tree(repository: Repository, commit: str) -> bytes:
    """Give a commit that has no parent all the files of another."""
    tree = repository.read(commit, _MAX_OBJECT_BYTES)[0].split(None, 2)[1]
    return b'M 040000 %b ""\n' % tree


def _folder(group: str, key: str) -> str:
    return f"{group}/{key[:2]}/{key}"


def _add_file(path: str, content: bytes) -> bytes:
    return b"M 100644 inline %b\ndata %d\n%b\n" % (path.encode(), len(content), content)
