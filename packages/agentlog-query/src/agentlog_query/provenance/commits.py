"""The sessions behind a commit, or a range of commits."""

from __future__ import annotations

from collections.abc import Iterable

from agentlog_query.errors import NotFoundError
from agentlog_query.provenance._changes import ChangeFinder
from agentlog_query.provenance._git import git
from agentlog_query.provenance._trace import Trace
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.checkouts import find_checkout


def sessions_behind(warehouse: Warehouse, revisions: Iterable[str], cwd: str) -> set[str]:
    """Return the sessions whose changes are in any of the commits, for `Selection.sessions`.

    A revision is one commit, or a range such as `main..HEAD`. A merge stands for what it brought
    in, and a subagent's change for the session at the top of its chain.
    """
    checkout = find_checkout(warehouse.home, cwd)
    if not (checkout and checkout.common_git_dir):
        raise NotFoundError("commits are looked up in a git repository; run this inside one")
    sessions: set[str] = set()
    for revision in revisions:
        parents = _commits(checkout.top, revision)
        for tip in parents.keys() - {parent for each in parents.values() for parent in each}:
            chain = []
            while tip in parents:
                chain.append(tip)
                tip = parents[tip][0] if parents[tip] else ""
            sessions |= _sessions_in(ChangeFinder(warehouse, checkout), chain)
    top = "SELECT root_session_id FROM session WHERE id = ?"
    return {warehouse.value(top, (session,)) or session for session in sessions}


def _commits(top: str, revision: str) -> dict[str, list[str]]:
    """Return the commits that a typed revision names, each with its parents."""
    # `--no-walk` has no effect on a range.
    listing = ("rev-list", "--parents", "--no-walk", revision, "--")
    listed = None if revision.startswith("-") else git(top, *listing)
    if listed is None or not (listed or ".." in revision):
        raise NotFoundError(f"git knows no commit or range {revision!r}; try HEAD or main..HEAD")
    return {commit: parents for commit, *parents in map(str.split, listed.decode().splitlines())}


def _sessions_in(finder: ChangeFinder, chain: list[str]) -> set[str]:
    """`chain` is a line of first parents, newest first."""
    top, tip, commits = finder.checkout.top, chain[0], set(chain)
    listing = ("--first-parent", "-m", "--root", "--no-renames", "--name-only", "-z", "--format=")
    listed = git(top, "log", "--no-show-signature", *listing, f"-{len(chain)}", tip, "--") or b""
    renames = finder.renames(revision=tip)
    sessions: set[str] = set()
    for path in set(listed.decode(errors="replace").split("\0")) - {""}:
        _, changes = finder.through_renames([path], renames, with_diffs=False)
        if sessions.issuperset(change.session for change in changes):
            continue
        trace = Trace(finder, path, commit=tip)
        inside = {
            n for n, v in enumerate(trace.history.versions) if v.commit and v.commit.id in commits
        }
        undecided = [change for change in trace.changes if change.session not in sessions]
        holding = trace.versions_holding(undecided)
        sessions.update(c.session for c in undecided if not inside.isdisjoint(holding[c.row]))
    return sessions
