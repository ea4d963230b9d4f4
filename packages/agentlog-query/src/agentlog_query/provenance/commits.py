"""The sessions behind a commit, or a range of commits."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from agentlog_query.errors import NotFoundError
from agentlog_query.provenance._changes import ChangeFinder, StoredChange
from agentlog_query.provenance._git import Commit, FileDifference, commits_named, files_changed, git
from agentlog_query.provenance._published import published_commits
from agentlog_query.provenance._trace import Trace
from agentlog_query.sqlite.sql_parts import repository_condition
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.checkouts import Checkout, find_checkout


class CommittedChange(NamedTuple):
    """A logged change, by its time, and a commit that holds some of it."""

    top_session: str
    at: int
    commit: str


class CommitRange(NamedTuple):
    """Some commits of the working tree at `top`.

    `unlogged_at` is the time of the last commit that holds no logged change, or 0.
    """

    top: str
    commits: list[Commit]
    files: list[FileDifference]
    changes: list[CommittedChange]
    # By row, for the changes to its files that were committed: whether that was first in the range.
    landed: dict[int, bool]
    # The top-level session and the time of each call that made a commit or its pull request.
    made: list[tuple[str, int]]
    unlogged_at: int
    has_head: bool

    @property
    def sessions(self) -> set[str]:
        return {change.top_session for change in self.changes} | {top for top, _ in self.made}


def sessions_behind(warehouse: Warehouse, revisions: Iterable[str], cwd: str) -> set[str]:
    """Return the sessions that made any of the commits, or whose changes are in one.

    A revision is one commit, or a range such as `main..HEAD`. A merge stands for what it brought
    in, and a subagent for the session at the top of its chain.
    """
    finder = ChangeFinder(warehouse, checkout := git_checkout(warehouse, cwd))
    sessions: set[str] = set()
    for revision in revisions:
        for chain, own in _chains(checkout.top, revision):
            for change, commits in _changes_in(finder, chain, own, sessions):
                sessions.update([change.top_session] if own.intersection(commits) else [])
        sessions.update(top for top, _ in _made(finder, commits_named(checkout.top, revision)))
    return sessions


def commit_range(warehouse: Warehouse, revisions: Iterable[str], cwd: str) -> CommitRange:
    """Return what `sessions_behind` goes by in full, which takes longer."""
    finder = ChangeFinder(warehouse, checkout := git_checkout(warehouse, cwd))
    top, commits, files = checkout.top, {}, {}
    changes: list[CommittedChange] = []
    landed: dict[int, bool] = {}
    unlogged: set[str] = set()
    for revision in revisions:
        for chain, own in _chains(top, revision):
            unlogged.update(chain)
            for change, holding in _changes_in(finder, chain, own, ()):
                landed[change.row] = landed.get(change.row) or holding[0] in own
                held = own.intersection(holding)
                changes += (CommittedChange(change.top_session, change.at, each) for each in held)
            for file in files_changed(top, _base(top, revision, chain), chain[0]):
                # The counts of two ranges do not add up to those of both.
                is_again = file.path in files
                files[file.path] = FileDifference(*file[:2], None, None) if is_again else file
        commits.update({commit.id: commit for commit in commits_named(top, revision)})
    unlogged -= {change.commit for change in changes}
    unlogged_at = max((each.at for each in commits.values() if each.id in unlogged), default=0)
    has_head = (git(top, "rev-parse", "HEAD") or b"").decode().strip() in commits
    listed, made = [*commits.values()], _made(finder, [*commits.values()])
    return CommitRange(top, listed, [*files.values()], changes, landed, made, unlogged_at, has_head)


def compared_commits(top: str, revisions: Iterable[str]) -> Iterator[tuple[str | None, str]]:
    """Yield the two commits to compare for each revision, as a pull request would."""
    for revision in revisions:
        for chain, _ in _chains(top, revision):
            yield _base(top, revision, chain), chain[0]


def git_checkout(warehouse: Warehouse, cwd: str) -> Checkout:
    checkout = find_checkout(warehouse.home, cwd)
    if not (checkout and checkout.common_git_dir):
        raise NotFoundError("commits are looked up in a git repository; run this inside one")
    return checkout


def commit_parents(top: str, revision: str) -> dict[str, list[str]]:
    """Return the commits that a typed revision names, each with its parents."""
    # `--no-walk` has no effect on a range.
    listing = ("rev-list", "--parents", "--no-walk", revision, "--")
    listed = None if revision.startswith("-") else git(top, *listing)
    if listed is None or not (listed or ".." in revision):
        raise NotFoundError(f"git knows no commit or range {revision!r}; try HEAD or main..HEAD")
    return {commit: parents for commit, *parents in map(str.split, listed.decode().splitlines())}


def _made(finder: ChangeFinder, commits: list[Commit]) -> list[tuple[str, int]]:
    in_project = repository_condition(finder.checkout.root)
    return [(top, at) for top, at, _ in published_commits(finder.warehouse, in_project, commits)]


def _chains(top: str, revision: str) -> Iterator[tuple[list[str], set[str]]]:
    """Yield each line of first parents in a revision, newest first, and its commits that count.

    In a range, a merge of commits from outside it does not: a branch that caught up with `main`
    did none of that work.
    """
    parents = commit_parents(top, revision)
    for tip in parents.keys() - {parent for each in parents.values() for parent in each}:
        chain = []
        while tip in parents:
            chain.append(tip)
            tip = parents[tip][0] if parents[tip] else ""
        is_range = ".." in revision
        yield chain, {c for c in chain if not is_range or parents.keys() >= set(parents[c][1:])}


def _base(top: str, revision: str, chain: list[str]) -> str | None:
    """Return the commit to compare the end of a chain with, as a pull request would."""
    parents = commit_parents(top, revision)
    outside = [parent for commit in chain for parent in parents[commit] if parent not in parents]
    if ".." in revision and len(outside) > 1:
        outside = (git(top, "merge-base", "--independent", *outside) or b"").decode().split()
    return outside[0] if outside else None


def _changes_in(
    finder: ChangeFinder, chain: list[str], own: set[str], skipped_sessions: Container[str]
) -> Iterator[tuple[StoredChange, list[str]]]:
    """Yield the committed changes to the files of a chain's `own` commits, with their commits."""
    top, tip = finder.checkout.top, chain[0]
    listing = ("--first-parent", "-m", "--root", "--no-renames", "--name-status", "-z")
    log = ("log", "--no-show-signature", *listing, "--format=%x01%H", f"-{len(chain)}", tip, "--")
    entries = (git(top, *log) or b"").decode(errors="replace").split("\x01")
    fields = (entry.replace("\0\n", "\0", 1).split("\0") for entry in entries)
    changed = {
        pair for commit, *rest in fields if commit in own for pair in zip(rest[::2], rest[1::2])
    }
    renames = finder.renames(revision=tip)
    for path in {path for _, path in changed}:
        _, changes = finder.through_renames([path], renames, with_diffs=False)
        # A new file may have been logged under a name that git never saw.
        if ("A", path) not in changed and all(c.top_session in skipped_sessions for c in changes):
            continue
        trace = Trace(finder, path, commit=tip)
        undecided = [c for c in trace.changes if c.top_session not in skipped_sessions]
        holding = trace.versions_holding(undecided)
        for change in undecided:
            commits = (trace.history.versions[version].commit for version in holding[change.row])
            if ids := [commit.id for commit in commits if commit]:
                yield change, ids
