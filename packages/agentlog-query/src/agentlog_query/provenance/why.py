"""Why a file, or some lines of it, came to be as they are."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from agentlog_query.errors import QueryError
from agentlog_query.provenance._changes import ChangeFinder, StoredChange
from agentlog_query.provenance._git import Commit, commit_patches
from agentlog_query.provenance._hunks import added_keys, is_distinctive, keys_of
from agentlog_query.provenance._trace import Trace
from agentlog_query.provenance.paths import Location, locate, no_such_file, read_text, text_or_none
from agentlog_query.provenance.reasons import Reasons
from agentlog_query.selection import Page
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home import Home

_CHANGE = """
    SELECT s.id, s.short_id, s.harness, s.user, s.user_name, s.title, c.at, c.path, c.op,
        c.lines_delta, c.lines_added, c.lines_removed, c.moved_from, c.via, c.diff, c.tool_call_id
    FROM file_change c JOIN session s ON s.id = c.session_id WHERE c.rowid = ?
"""


class Explanation(NamedTuple):
    """A logged change and the reasons for it."""

    session: str
    short_id: str
    agent: str
    user: str | None
    user_name: str | None
    title: str | None
    at: int
    file: str
    op: str
    lines_delta: int | None
    lines_added: int | None
    lines_removed: int | None
    moved_from: str | None
    via: str
    diff: str | None
    call: str | None
    # The request, and the turn's own prompt if that was a bare "yes, go on".
    prompt: str | None
    go_ahead: str | None
    # For a subagent, what the user asked of the session at the top.
    user_prompt: str | None
    # The agent's last words before the change, and those that closed the turn.
    explanation: str | None
    conclusion: str | None
    # None if it is not committed, or did not last until a commit.
    commit: str | None
    commit_subject: str | None
    # Those of the lines asked about that it wrote.
    lines: list[int]
    # Where the first of them is in `diff`, from 0.
    diff_line: int | None


class Target(NamedTuple):
    """`lines` counts from 1, and is None for the whole file."""

    location: Location
    lines: range | None


def parse_target(home: Home, typed: str, cwd: str) -> Target:
    """Read `FILE`, `FILE:LINE` or `FILE:LINE-LINE`. A compiler's `FILE:LINE:COLUMN` will do."""
    match = re.fullmatch(r"(.+?):(\d{1,9})(?:[-,](\d{1,9})|:\d+)?:?", typed, re.DOTALL)
    if not match or os.path.exists(os.path.join(cwd, typed)):
        return Target(locate(home, typed, cwd), None)
    first, last = int(match[2]), int(match[3] or match[2])
    if not 1 <= first <= last:
        raise QueryError(f"{typed!r} names no lines; count from 1, and give the lower line first")
    return Target(locate(home, match[1], cwd), range(first, last + 1))


def explain(warehouse: Warehouse, target: Target, limit: int = 0) -> Page[Explanation]:
    """Return the changes that wrote the target's lines, or a whole file's history."""
    (location, lines), reasons = target, Reasons(warehouse)
    finder = ChangeFinder(warehouse, location.checkout)
    if lines is not None:
        trace = Trace(finder, location.path, read_text(warehouse, location))
        return _explain_lines(trace, reasons, lines, limit)
    if not os.path.isdir(location.absolute):
        page = _file_history(Trace(finder, location.path, text_or_none(location)), reasons, limit)
        if page.rows or os.path.exists(location.absolute):
            return page
    raise no_such_file(warehouse, location)


def _explain_lines(trace: Trace, reasons: Reasons, lines: range, limit: int) -> Page[Explanation]:
    """Return the changes that wrote any of the lines, in the order of the lines."""
    if lines.start > (last := len(trace.keys)):
        raise QueryError(f"{trace.path} has no line {lines.start}; it ends at line {last}")
    found: dict[int, tuple[StoredChange, list[int], list[int]]] = {}
    for position, (change, version) in trace.line_credits().items():
        if position + 1 in lines:
            _, _, numbers = found.setdefault(change.row, (change, [version], []))
            numbers.append(position + 1)
    return Page(list(found.values()), limit).map(lambda each: _explanation(trace, reasons, *each))


def _file_history(trace: Trace, reasons: Reasons, limit: int) -> Page[Explanation]:
    """Return a file's logged changes, newest first. It may have been renamed or deleted."""
    # After a rename the old name is another file's, except on a branch that was merged later.
    after_rename = [change for change in trace.changes if change.at > trace.names[change.name]]
    landed = trace.versions_holding([change for change in after_rename if change.diff])
    of_another_file = {change.row for change in after_rename if not landed.get(change.row)}
    page = Page([c for c in reversed(trace.changes) if c.row not in of_another_file], limit)
    versions = trace.versions_holding(page.rows)
    return page.map(lambda change: _explanation(trace, reasons, change, versions[change.row], []))


def _explanation(
    trace: Trace, reasons: Reasons, change: StoredChange, versions: list[int], lines: list[int]
) -> Explanation:
    """`versions` are those that hold the change, and `lines` those asked about that it wrote."""
    request = reasons.request(change.row)
    commit = _commit_of_change(trace, versions[0], change) if versions else None
    facts = (
        *trace.finder.warehouse.db.execute(_CHANGE, (change.row,)).fetchone(),
        request.prompt,
        request.go_ahead,
        reasons.user_prompt(change.session),
        *reasons.replies(change.row, request),
        *((commit.id, commit.subject) if commit else (None, None)),
        lines,
        _diff_line(change, [trace.keys[number - 1] for number in lines]),
    )
    return Explanation._make(facts)


def _diff_line(change: StoredChange, keys: list[bytes]) -> int | None:
    """Return where a change's diff adds the first distinctive one of some lines."""
    if change.fingerprints or not keys:
        return None
    sought, diff = b"+" + next(filter(is_distinctive, keys), keys[0]), keys_of(change.diff or b"")
    return diff.index(sought) if sought in diff else None


def _commit_of_change(trace: Trace, number: int, change: StoredChange) -> Commit | None:
    """Return a version's commit. For a merge, return the branch's one with most of the change."""
    version = trace.history.versions[number]
    merge = version.commit
    if not (merge and merge.is_merge):
        return merge
    own = set(filter(is_distinctive, added_keys(change.diff)))
    best, most = merge, 0
    paths = (version.path, version.renamed_from or version.path)
    branch = ("--reverse", "--no-merges", f"{merge.id}^..{merge.id}", "--", *paths)
    for commit, patch in commit_patches(trace.finder.checkout.top, *branch) if own else ():
        shared = len(own.intersection(added_keys(patch)))
        if shared > most and commit.committed_at >= change.began:
            best, most = commit, shared
    return best
