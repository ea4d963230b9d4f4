"""What git says of a working tree: its status, attributes and objects."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from agentlog_writer.home.git import GitError, run_git

_SUBMODULE = "160000"
_UNSET = ("unspecified", "unset")


# Exit code 1 only means "none" or "different" to the commands that are run here.
run = partial(run_git, exit_codes=(0, 1))


class DirtyFile(NamedTuple):
    """A path that differs from HEAD. `staged` is its blob, if the file is as the index has it."""

    committed: str | None
    staged: str | None
    is_gone: bool
    is_untracked: bool = False


class Attributes(NamedTuple):
    """What git does to a file. A filtered one differs from its blob, which may be encrypted."""

    is_filtered: bool
    is_binary: bool
    converts_newlines: bool


def split_at_nul(output: bytes) -> list[str]:
    """Split what git prints with `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def object_id(kind: str, content: bytes, like: str) -> str:
    """Return git's name for an object, in the hash function that made the id `like`."""
    function = hashlib.sha256 if len(like) == 64 else hashlib.sha1
    return function(f"{kind} {len(content)}\0".encode() + content).hexdigest()


def _blob_or_none(mode: str, blob: str) -> str | None:
    return blob if blob.strip("0") and mode != _SUBMODULE else None


class Git:
    """One working tree."""

    def __init__(self, top: str) -> None:
        self.top = top

    @cached_property
    def _config(self) -> dict[str, str]:
        found = run(self.top, "config", "-z", "--get-regexp", r"^filter\.|^core\.autocrlf$")
        return dict(entry.partition("\n")[::2] for entry in split_at_nul(found))

    @cached_property
    def filters(self) -> set[str]:
        return {key.rpartition(".")[0] for key in self._config if key.startswith("filter.")}

    def status(self) -> tuple[str | None, dict[str, DirtyFile]]:
        """Return HEAD, and what differs from it: tracked files first, and no ignored ones."""
        if any("=" in name for name in self.filters):
            raise GitError("a git filter cannot be switched off")
        off = [
            f"{name}.{key}=" for name in self.filters for key in ("clean", "process", "required")
        ]
        options = "--porcelain=v2 -z -b --no-ahead-behind -uall --no-renames --ignore-submodules"
        head = None
        dirty: dict[str, DirtyFile] = {}
        for line in split_at_nul(run(self.top, "status", *options.split(), settings=off)):
            if line.startswith("# branch.oid ") and "(" not in line:
                head = line.split()[-1]
            elif line[0] == "1":
                _, state, _, mode, staged_mode, _, committed, staged, path = line.split(" ", 8)
                is_staged = state[1] == "."
                dirty[path] = DirtyFile(
                    _blob_or_none(mode, committed),
                    _blob_or_none(staged_mode, staged) if is_staged else None,
                    "D" in state,
                )
            elif line[0] == "u":
                words = line.split(" ", 10)
                dirty[words[10]] = DirtyFile(_blob_or_none(words[4], words[8]), None, False)
            elif line[0] == "?" and not line.endswith("/"):
                # After `git rm --cached`, a file is listed as deleted and as untracked.
                listed = dirty.get(line[2:])
                dirty[line[2:]] = DirtyFile(listed.committed if listed else None, None, False, True)
        return head, dirty

    def attributes(self, paths: Collection[str]) -> dict[str, Attributes]:
        names = ("filter", "working-tree-encoding", "diff", "text", "eol")
        printed = split_at_nul(
            run(self.top, "check-attr", "-z", "--stdin", *names, stdin=_join(paths))
        )
        values = iter(printed[2::3])
        always = self._config.get("core.autocrlf", "no").lower() not in ("false", "no", "off", "0")
        return {
            path: Attributes(
                is_filtered=f"filter.{driver}" in self.filters or encoding not in _UNSET,
                is_binary=diff == "unset",
                converts_newlines=text != "unset" and (always or not {text, eol} <= {*_UNSET}),
            )
            for path, (driver, encoding, diff, text, eol) in zip(paths, zip(*[values] * len(names)))
        }

    def ignored(self, paths: Collection[str]) -> set[str]:
        return set(split_at_nul(run(self.top, "check-ignore", "-z", "--stdin", stdin=_join(paths))))

    def differences(
        self, old: str | None, new: str | None
    ) -> Iterator[tuple[str, str | None, str | None]]:
        """Yield each path that differs between two commits, with its blobs. None is no commit."""
        empty = object_id("tree", b"", like=old or new or "")
        options = ("-r", "-z", "--no-renames")
        printed = split_at_nul(run(self.top, "diff-tree", *options, old or empty, new or empty))
        for summary, path in zip(printed[::2], printed[1::2]):
            old_mode, new_mode, old_blob, new_blob, _ = summary[1:].split()
            yield path, _blob_or_none(old_mode, old_blob), _blob_or_none(new_mode, new_blob)

    def sizes(self, objects: Iterable[str]) -> dict[str, int]:
        """Return the size of each of these objects that the repository has, by its id."""
        printed = run(self.top, "cat-file", "--batch-check", stdin="\n".join(objects).encode())
        rows = (line.split() for line in printed.decode().splitlines())
        return {row[0]: int(row[2]) for row in rows if len(row) == 3}

    def contents(self, blobs: Collection[str]) -> dict[str, bytes]:
        printed = run(self.top, "cat-file", "--batch", stdin="\n".join(blobs).encode())
        contents, end = {}, -1
        for blob in blobs:
            start = printed.index(b"\n", end + 1) + 1
            end = start + int(printed[end + 1 : start].split()[2])
            contents[blob] = printed[start:end]
        return contents


def _join(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
