"""Reading the state of a working tree into a snapshot's folder."""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from agentlog_format.layout import FOLDER
from agentlog_hooks.adapting.stamps import change_time
from agentlog_hooks.worktree._hashed_lines import hash_lines
from agentlog_hooks.worktree.file_kinds import installed_folder
from agentlog_hooks.worktree.git import Git
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import find_git_checkout, own_git_dir
from agentlog_writer.home.files import PRIVATE_FILE, file_key
from agentlog_writer.home.git import GitError
from agentlog_writer.privacy.secret_files.names import is_secret_file

TREE_FILE = "tree.json"
# The hashes of all untracked files share one file, since there can be thousands of those.
_HASHES_FILE = "hashes"
# Past these, a changed file is reported without its lines.
MAX_FILE_BYTES = 10 * 1024 * 1024
MAX_TOTAL_BYTES = 200 * 1024 * 1024
# Past this, shell changes are unknown.
MAX_FILES = 20_000
# More uncommitted files than this take too long to read for anyone to wait.
_MANY_FILES = 1000

_UNFINISHED_MERGES = (
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "SQUASH_MSG",
    "rebase-merge",
    "rebase-apply",
)


class FileStamp(NamedTuple):
    """Times are epoch ns. A rename changes `changed` only."""

    size: int
    modified: int
    inode: int
    changed: int


class TreeEntry(NamedTuple):
    """A path that differs from its blob in HEAD, `committed`. It has no stamp if it is gone."""

    stamp: FileStamp | None
    committed: str | None
    staged: str | None
    # After `git rm --cached`, a file is untracked although HEAD has it.
    is_untracked: bool = False

    @property
    def is_tracked(self) -> bool:
        """A file that is staged but was never committed does not count."""
        return bool(self.committed) and not self.is_untracked

    def copy_name(self, path: str) -> str:
        return file_key(ascii((path, self.stamp)))


class Tree(NamedTuple):
    """The state of a working tree: HEAD, git's other state, and the paths that differ."""

    head: str | None
    reflog: str
    reflog_size: int
    stashes: list[str]
    is_merging: bool
    entries: dict[str, TreeEntry]
    # Where in the file of hashes those of each untracked path start and end.
    hashed: dict[str, tuple[int, int]]


def read_tree(folder: Path) -> Tree:
    *state, entries, hashed = json.loads((folder / TREE_FILE).read_bytes())
    tree = Tree._make((*state, {}, hashed))
    for path, (stamp, *rest) in entries.items():
        tree.entries[path] = TreeEntry(stamp and FileStamp(*stamp), *rest)
    return tree


def read_hashes(folder: Path, tree: Tree) -> dict[str, bytes]:
    """Return what `hash_lines` gave for each untracked file of a snapshot."""
    hashes = (folder / _HASHES_FILE).read_bytes()
    return {path: hashes[start:end] for path, (start, end) in tree.hashed.items()}


def scan(
    home: Home, top: str, folder: Path, previous: Path | None, when_slow: Callable[[], None]
) -> Tree:
    """Return the state of `top`, and keep in `folder` the content that git lacks.

    That is a copy of a tracked file, and only the hashes of an untracked file's lines. Those
    that have not changed are taken from the `previous` snapshot's folder. `when_slow` is called
    before many files are read.
    """
    checkout = find_git_checkout(top) if os.path.exists(os.path.join(top, ".git")) else None
    if not (checkout and checkout.common_git_dir):
        raise GitError("this is not a git repository")
    git = Git(top)
    head, listed = git.status()
    if len(listed) > _MANY_FILES:
        when_slow()
    dirty = {path: listed[path] for path in without_agentlog_files(home, top, listed)}
    if len(dirty) > MAX_FILES:
        raise GitError(f"over {MAX_FILES:,} files are neither committed nor ignored")
    own_folder = own_git_dir(top)
    reflog = os.path.join(own_folder, "logs", "HEAD")
    stashes = Path(checkout.common_git_dir, "logs", "refs", "stash")
    stash_lines = stashes.read_bytes().splitlines() if stashes.is_file() else []
    tree = Tree(
        head=head,
        reflog=reflog,
        reflog_size=os.path.getsize(reflog) if os.path.isfile(reflog) else 0,
        stashes=[line.split()[1].decode() for line in stash_lines if line],
        is_merging=any(os.path.exists(os.path.join(own_folder, n)) for n in _UNFINISHED_MERGES),
        entries={
            path: TreeEntry(
                None if state.is_gone else stamp_of(top, path),
                state.committed,
                state.staged,
                state.is_untracked,
            )
            for path, state in dirty.items()
        },
        hashed={},
    )
    _keep_contents(git, tree, folder, previous)
    return tree


def without_agentlog_files(home: Home, top: str, paths: Iterable[str]) -> list[str]:
    """Leave out the paths in agentlog's own folders, which are never a change."""
    ours = Path(os.path.realpath(home.path)).as_posix() + "/"
    base = Path(top).as_posix()
    return [p for p in paths if FOLDER not in p.split("/") and not f"{base}/{p}".startswith(ours)]


def stamp_of(top: str, path: str) -> FileStamp | None:
    """Return the stamp of a file or link; None if there is neither."""
    try:
        status = os.lstat(os.path.join(top, path))
    except OSError:
        return None
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
        return None
    return FileStamp(status.st_size, status.st_mtime_ns, status.st_ino, change_time(status))


def _keep_contents(git: Git, tree: Tree, folder: Path, previous: Path | None) -> None:
    known = _unchanged_hashes(tree, previous) if previous else {}
    with _create(f"{folder}/{_HASHES_FILE}") as file:
        for path, entry in _worth_keeping(git, tree.entries):
            source = f"{git.top}/{path}"
            if entry.is_tracked:
                _copy(source, entry.copy_name(path), folder, previous)
            elif hashes := known.get(path) or _hash_file(source):
                start = file.tell()
                tree.hashed[path] = (start, start + file.write(hashes))


def _worth_keeping(git: Git, entries: dict[str, TreeEntry]) -> Iterator[tuple[str, TreeEntry]]:
    attributes = git.attributes(entries) if entries and git.filters else {}
    bytes_left = MAX_TOTAL_BYTES
    for path, entry in entries.items():
        if not entry.stamp or entry.staged or entry.stamp.size > min(bytes_left, MAX_FILE_BYTES):
            continue
        if is_secret_file(path) or (attributes and attributes[path].is_filtered):
            continue
        if not installed_folder(path):
            bytes_left -= entry.stamp.size
            yield path, entry


def _unchanged_hashes(tree: Tree, previous: Path) -> dict[str, bytes]:
    # That scan may have failed, or another hook be removing it.
    with suppress(OSError, ValueError):
        before = read_tree(previous)
        return {
            path: hashes
            for path, hashes in read_hashes(previous, before).items()
            if before.entries[path] == tree.entries.get(path)
        }
    return {}


def _hash_file(path: str) -> bytes | None:
    content = read_content(path)
    return None if content is None else hash_lines(content)


def read_content(path: str) -> bytes | None:
    """Return what git would store of a file or a link; None if it cannot be read."""
    try:
        if os.path.islink(path):
            return os.fsencode(os.readlink(path))
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return None


def _copy(source: str, name: str, folder: Path, previous: Path | None) -> None:
    target = f"{folder}/{name}"
    if previous:
        # A copy is named for its stamp, so the link is made only if the file has not changed.
        with suppress(OSError):
            return os.link(f"{previous}/{name}", target)
    if (content := read_content(source)) is not None:
        with _create(target) as copy:
            copy.write(content)
    return None


def _create(path: str) -> BinaryIO:
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, PRIVATE_FILE))
