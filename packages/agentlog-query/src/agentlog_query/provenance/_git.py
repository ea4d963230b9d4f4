"""What git knows of a file. Paths only ever follow `--` or a revision, and are never patterns."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agentlog_format.layout import FOLDER
from agentlog_query.errors import NotFoundError
from agentlog_query.provenance._hunks import Hunk, is_distinctive, keys_of, parse_hunks
from agentlog_writer.home.checkouts import Checkout
from agentlog_writer.home.git import try_git

# Git's default for a rename is 50%, which a squash of a rename and later edits often misses.
_MIN_SIMILARITY = 0.3
_RENAMES = f"-M{_MIN_SIMILARITY:.0%}"
_LOG = ("log", "--no-show-signature", "--no-color", "--encoding=UTF-8", "--root", _RENAMES)
# The user's settings must not change what is parsed.
_PATCH = ("-p", "-U0", "--inter-hunk-context=0", "--no-ext-diff", "--no-textconv")
_HEADING = "--format=%x01%H%x00%at%x00%ct%x00%P%x00%s"
# The time of whatever is not committed yet.
END_OF_TIME = 1 << 62


class Commit(NamedTuple):
    """`at` is when it was authored; a rebase, squash or amendment moves only `committed_at`."""

    id: str
    subject: str
    at: int
    committed_at: int
    is_merge: bool


class Version(NamedTuple):
    """A commit's change to a file, or with no commit the working tree's."""

    commit: Commit | None
    hunks: list[Hunk]
    path: str
    renamed_from: str | None = None
    is_first: bool = False

    @property
    def committed_at(self) -> int:
        return self.commit.committed_at if self.commit else END_OF_TIME


class Rename(NamedTuple):
    old: str
    new: str
    at: int


class FileDifference(NamedTuple):
    """A binary file has no counts."""

    path: str
    op: str
    lines_added: int | None
    lines_removed: int | None


def git(top: str, *arguments: str) -> bytes | None:
    return try_git(top, "--literal-pathspecs", "-c", "log.diffMerges=separate", *arguments)


def commit_before(top: str, revision: str, at: int) -> str:
    """Return the last commit along first parents before a second began, or "" if there is none."""
    newest = ("-1", "--first-parent", f"--min-age={min(at // 1000 - 1, 2**32 - 1)}")
    return (git(top, "rev-list", *newest, revision, "--") or b"").decode().strip()


def files_at(top: str, revision: str, *folders: str) -> list[str]:
    listed = git(top, "ls-tree", "-r", "-z", "--name-only", revision, "--", *folders)
    return (listed or b"").decode(errors="replace").split("\0")[:-1]


def working_files(checkout: Checkout, folder: str, *, changed_only: bool = False) -> set[str]:
    """Return the files in a folder that git does not ignore, or those that differ from HEAD."""
    top = checkout.top
    if not checkout.common_git_dir:
        found = (path for path in Path(top, folder).rglob("*") if path.is_file())
        names = (path.relative_to(top) for path in found)
        return {name.as_posix() for name in names if FOLDER not in name.parts}
    listed = git(top, "ls-files", "-z", "--others", "--exclude-standard", "--", folder) or b""
    tracked = ("diff-index", "--name-only", "-z", "HEAD") if changed_only else ("ls-files", "-z")
    listed += git(top, *tracked, "--", folder) or b""
    return set(listed.decode(errors="replace").split("\0")) - {""}


def last_committed(top: str, since: int) -> dict[str, int]:
    """Return when each file was last committed on any branch, if that was since a time."""
    listing = ("--all", "--no-renames", "--name-only", _HEADING, _since(since))
    found: dict[str, int] = {}
    for commit, names in _commits(git(top, *_LOG, *listing)):
        for path in map(_unquoted, filter(None, names.split(b"\n"))):
            found[path] = max(found.get(path, 0), commit.committed_at)
    return found


def added_lines(top: str, base: str | None, tip: str) -> dict[str, list[int]]:
    """Return the positions of the lines that one commit has and another lacks, by file."""
    options = ("-r", *_PATCH, _RENAMES, "--histogram", "--no-prefix", "--ignore-submodules")
    patches = git(top, "diff-tree", *options, base or _empty_tree(top), tip) or b""
    positions = {
        path: [n for start, _, added in hunks for n in range(start or 0, (start or 0) + len(added))]
        for path, hunks in _split_patch(patches, rb"\+\+\+")
    }
    return {path: own for path, own in positions.items() if own}


def _empty_tree(top: str) -> str:
    return (git(top, "hash-object", "-t", "tree", "--stdin") or b"").decode().strip()


def missing_paths(top: str, revision: str, paths: set[str]) -> set[str]:
    """Return the paths that a commit does not have."""
    return paths.difference(files_at(top, revision)) if paths else paths


def content_at(top: str, revision: str, path: str) -> bytes | None:
    return git(top, "cat-file", "blob", f"{revision}:{path}")


def committed_versions(top: str, path: str, revision: str, since: int) -> list[Version]:
    """Return a file's versions along first parents, newest first. A merge counts as a squash."""
    walk = ("--follow", "--first-parent", "-m", "--text", "--histogram", _since(since), revision)
    versions = []
    log = git(top, *_LOG, *_PATCH, _HEADING, *walk, "--", path)
    if log is None and git(top, "rev-parse", "--verify", revision):
        raise NotFoundError(
            f"git could not read the history of {path}; `git log -p --follow` on it says why, and"
            " fetches what a partial clone lacks"
        )
    for commit, patch in _commits(log):
        header = patch.partition(b"\n@@")[0]
        former = re.search(rb"^rename from (.*)", header, re.MULTILINE)
        is_copy = b"\ncopy from " in header
        renamed_from = _unquoted(former[1]) if former else None
        versions.append(Version(commit, parse_hunks(patch), path, renamed_from, is_copy))
        if is_copy:
            break
        path = renamed_from or path
    return versions


def commits_named(top: str, revision: str) -> list[Commit]:
    """Return the commits of a range, oldest first. A single merge stands for what it brought in."""
    found = [
        commit for commit, _ in _commits(git(top, *_LOG, _HEADING, "--no-walk", revision, "--"))
    ]
    if ".." not in revision and len(found) == 1 and found[0].is_merge:
        return commits_named(top, f"{found[0].id}^..{found[0].id}")
    return found[::-1]


def files_changed(top: str, base: str | None, tip: str) -> Iterator[FileDifference]:
    """Yield how the files of two commits differ. With no `base`, every file is new."""
    base = base or _empty_tree(top)
    listing = ("diff-tree", "-r", "-z", "--no-renames", "--no-ext-diff", "--no-textconv")
    statuses, counts = (
        (git(top, *listing, form, base, tip) or b"").decode(errors="replace").split("\0")
        for form in ("--name-status", "--numstat")
    )
    for status, line in zip(statuses[:-1:2], counts):
        *lines, path = line.split("\t", 2)
        added, removed = (int(count) if count.isdigit() else None for count in lines)
        op = {"A": "created", "D": "deleted"}.get(status, "modified")
        yield FileDifference(path, op, added, removed)


def uncommitted_version(top: str, path: str, keys: list[bytes]) -> Version:
    """Return how the lines in the working tree differ from HEAD."""
    committed = content_at(top, "HEAD", path)
    if committed is None:
        former, before = _deleted_original(top, keys)
        return Version(None, [Hunk(0, before, keys)], path, former)
    before = keys_of(committed)
    if before == keys:
        return Version(None, [], path)
    patch = git(top, "diff-index", *_PATCH, "--text", "--histogram", "HEAD", "--", path)
    return Version(None, parse_hunks(patch or b"") or [Hunk(0, before, keys)], path)


def _deleted_original(top: str, keys: list[bytes]) -> tuple[str | None, list[bytes]]:
    """Return the path and lines of the file that a new one was renamed from since HEAD, if any."""
    ours = set(filter(is_distinctive, keys))
    options = ("--diff-filter=D", "--ignore-submodules", "--no-prefix")
    patches = git(top, "diff-index", *_PATCH, *options, "HEAD") if ours else None
    best: tuple[float, str | None, list[bytes]] = (_MIN_SIMILARITY, None, [])
    for path, hunks in _split_patch(patches or b""):
        theirs = set(filter(is_distinctive, hunks[0].removed))
        share = len(ours & theirs) / max(len(ours), len(theirs))
        if share >= best[0]:
            best = (share, path, hunks[0].removed)
    return best[1:]


def _split_patch(patches: bytes, side: bytes = b"---") -> Iterator[tuple[str, list[Hunk]]]:
    """Yield one side's path and the hunks of each file in a patch made with `--no-prefix`."""
    for patch in patches.split(b"\ndiff --git "):
        name = re.search(rb"^%b ([^\t\n]*)" % side, patch, re.MULTILINE)
        if name and (hunks := parse_hunks(patch)):
            yield _unquoted(name[1]), hunks


def git_renames(top: str, since: int, revision: str) -> list[Rename]:
    """Return the renames of all files, newest first."""
    listing = ("--name-status", "--diff-filter=R")
    staged = git(top, "diff-index", "--cached", _RENAMES, *listing, "HEAD") or b""
    renames = _renames(staged, END_OF_TIME)
    walk = (_since(since), revision, "--")
    for commit, listed in _commits(git(top, *_LOG, *listing, _HEADING, *walk)):
        renames += _renames(listed, commit.committed_at)
    return renames


def commit_patches(top: str, *revisions: str) -> Iterator[tuple[Commit, bytes]]:
    return _commits(git(top, *_LOG, *_PATCH, _HEADING, *revisions))


def removals(
    top: str, commits: list[Commit | None], besides: set[str]
) -> Iterator[tuple[Commit | None, str, list[Hunk]]]:
    """Yield how each commit changed the files not in `besides`. None is the working tree."""
    options = (*_PATCH, "--no-prefix", "--no-renames", "--diff-filter=MD", "--ignore-submodules")
    others = ("--", ".", *(f":(exclude,literal){path}" for path in besides))
    command = ("--no-literal-pathspecs", *_LOG, _HEADING, "--no-walk", "--first-parent", "-m")
    if ids := [commit.id for commit in commits if commit]:
        for commit, patch in _commits(git(top, *command, *options, *ids, *others)):
            yield from ((commit, path, hunks) for path, hunks in _split_patch(patch))
    if None in commits:
        patches = git(top, "--no-literal-pathspecs", "diff-index", *options, "HEAD", *others)
        yield from ((None, path, hunks) for path, hunks in _split_patch(patches or b""))


def _renames(listed: bytes, at: int) -> list[Rename]:
    pairs = re.findall(rb"^R\d+\t(.*)\t(.*)", listed, re.MULTILINE)
    return [Rename(_unquoted(old), _unquoted(new), at) for old, new in pairs]


def _commits(output: bytes | None) -> Iterator[tuple[Commit, bytes]]:
    for entry in (b"\n" + (output or b"")).split(b"\n\x01")[1:]:
        heading, _, rest = entry.partition(b"\n")
        name, authored, committed, parents, subject = heading.decode(errors="replace").split("\0")
        # Git drops the milliseconds, so the commit may be from the very end of its second.
        at, committed_at = (int(seconds or 0) * 1000 + 999 for seconds in (authored, committed))
        yield Commit(name, subject, at, committed_at, " " in parents), rest


def _since(at: int) -> str:
    return f"--max-age={max(at // 1000 - 1, 0)}"


def _unquoted(name: bytes) -> str:
    if name.startswith(b'"'):
        name = name[1:-1].decode("unicode_escape").encode("latin-1")
    return name.decode(errors="replace")
