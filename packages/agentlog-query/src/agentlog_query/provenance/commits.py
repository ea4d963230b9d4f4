"""The sessions behind a commit, or a range of commits."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from agentlog_query.errors import NotFoundError
from agentlog_query.provenance._changes import ChangeFinder, StoredChange
from agentlog_query.provenance._git import Commit, FileDifference, commits_named, files_changed, git
from agentlog_query.provenance._trace import Trace
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.checkouts import Checkout, find_checkout

_TOP = "SELECT root_session_id FROM session WHERE id = ?"


class CommittedChange(NamedTuple):
    """A logged change, by its time, and a commit that holds some of it."""

    top_session: str
    at: int
    commit: str


class CommitRange(NamedTuple):
    """`checked_out_in` is the working tree, if its HEAD is one of the commits.

    `unlogged_at` is the time of the last commit that holds no logged change, or 0.
    """

    commits: list[Commit]
    files: list[FileDifference]
    changes: list[CommittedChange]
    unlogged_at: int
    checked_out_in: str | None


def sessions_behind(warehouse: Warehouse, revisions: Iterable[str], cwd: str) -> set[str]:
    """Return the sessions whose changes are in any of the commits, for `Selection.sessions`.

    A revision is one commit, or a range such as `main..HEAD`. A merge stands for what it brought
    in, and a subagent's change for the session at the top of its chain.
    """
    checkout = _git_checkout(warehouse, cwd)
    sessions: set[str] = set()
    for revision in revisions:
        for chain, own in _chains(checkout.top, revision):
            for change, _ in _changes_in(ChangeFinder(warehouse, checkout), chain, own, sessions):
                sessions.add(change.session)
    return {warehouse.value(_TOP, (session,)) or session for session in sessions}


def commit_range(warehouse: Warehouse, revisions: Iterable[str], cwd: str) -> CommitRange:
    """Return what `sessions_behind` goes by in full, which takes longer."""
    checkout = _git_checkout(warehouse, cwd)
    top, commits, files, changes = checkout.top, {}, {}, []
    unlogged: set[str] = set()
    for revision in revisions:
        for chain, own in _chains(top, revision):
            unlogged.update(chain)
            for change, commit in _changes_in(ChangeFinder(warehouse, checkout), chain, own, ()):
                session = warehouse.value(_TOP, (change.session,)) or change.session
                changes.append(CommittedChange(session, change.at, commit))
            for file in files_changed(top, _base(top, revision, chain), chain[0]):
                # The counts of two ranges do not add up to those of both.
                is_again = file.path in files
                files[file.path] = FileDifference(*file[:2], None, None) if is_again else file
        commits.update({commit.id: commit for commit in commits_named(top, revision)})
    unlogged -= {change.commit for change in changes}
    unlogged_at = max((each.at for each in commits.values() if each.id in unlogged), default=0)
    head = (git(top, "rev-parse", "HEAD") or b"").decode().strip()
    folder = top if head in commits else None
    return CommitRange([*commits.values()], [*files.values()], changes, unlogged_at, folder)


def _git_checkout(warehouse: Warehouse, cwd: str) -> Checkout:
    checkout = find_checkout(warehouse.home, cwd)
    if not (checkout and checkout.common_git_dir):
        raise NotFoundError("commits are looked up in a git repository; run this inside one")
    return checkout


def _chains(top: str, revision: str) -> Iterator[tuple[list[str], set[str]]]:
    """Yield each line of first parents in a revision, newest first, and its commits that count.

    In a range, a merge of commits from outside it does not: a branch that caught up with `main`
    did none of that work.
    """
    parents = _commits(top, revision)
    for tip in parents.keys() - {parent for each in parents.values() for parent in each}:
        chain = []
        while tip in parents:
            chain.append(tip)
            tip = parents[tip][0] if parents[tip] else ""
        is_range = ".." in revision
        yield chain, {c for c in chain if not is_range or parents.keys() >= set(parents[c][1:])}


def _base(top: str, revision: str, chain: list[str]) -> str | None:
    """Return the commit to compare the end of a chain with, as a pull request would."""
    parents = _commits(top, revision)
    outside = [parent for commit in chain for parent in parents[commit] if parent not in parents]
    if ".." in revision and len(outside) > 1:
        outside = (git(top, "merge-base", "--independent", *outside) or b"").decode().split()
    return outside[0] if outside else None


def _commits(top: str, revision: str) -> dict[str, list[str]]:
    """Return the commits that a typed revision names, each with its parents."""
    # `--no-walk` has no effect on a range.
    listing = ("rev-list", "--parents", "--no-walk", revision, "--")
    listed = None if revision.startswith("-") else git(top, *listing)
    if listed is None or not (listed or ".." in revision):
        raise NotFoundError(f"git knows no commit or range {revision!r}; try HEAD or main..HEAD")
    return {commit: parents for commit, *parents in map(str.split, listed.decode().splitlines())}


def _changes_in(
    finder: ChangeFinder, chain: list[str], own: set[str], skipped_sessions: Container[str]
) -> Iterator[tuple[StoredChange, str]]:
    """Yield the changes that are in the `own` commits of a chain, each with such a commit."""
    top, tip = finder.checkout.top, chain[0]
    listing = ("--first-parent", "-m", "--root", "--no-renames", "--name-only", "-z")
    log = ("log", "--no-show-signature", *listing, "--format=%x01%H", f"-{len(chain)}", tip, "--")
    entries = (git(top, *log) or b"").decode(errors="replace").split("\x01")
    names = (entry.replace("\0\n", "\0", 1).split("\0") for entry in entries)
    renames = finder.renames(revision=tip)
    for path in {path for commit, *paths in names if commit in own for path in paths} - {""}:
        _, changes = finder.through_renames([path], renames, with_diffs=False)
        if all(change.session in skipped_sessions for change in changes):
            continue
        trace = Trace(finder, path, commit=tip)
        undecided = [change for change in trace.changes if change.session not in skipped_sessions]
        holding = trace.versions_holding(undecided)
        for change in undecided:
            commits = (trace.history.versions[version].commit for version in holding[change.row])
            yield from ((change, commit.id) for commit in commits if commit and commit.id in own)
