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
from agentlog_query.provenance.paths import (
    Location,
    line_positions,
    locate,
    no_such_file,
    read_text,
    text_lines,
    text_or_none,
)
from agentlog_query.provenance.reasons import Explanation, Reasons
from agentlog_query.selection import Page
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home import Home


class Target(NamedTuple):
    """`lines` counts from 1, and is None for the whole file."""

    location: Location
    lines: range | None


def parse_target(home: Home, typed: str, cwd: str) -> Target:
    """Read `FILE`, `FILE:LINE`, `FILE:LINE-LINE` or `FILE:NAME`, for a function or class.

    A compiler's `FILE:LINE:COLUMN` will do, and so will a test runner's `FILE::NAME`.
    """
    match = re.fullmatch(r"(.+?):(\d{1,9})(?:[-,](\d{1,9})|:\d+)?:?", typed, re.DOTALL)
    named = re.fullmatch(r"(..+?)::?((?!\d)[\w$]+(?:(?:\.|::|#)[\w$]+)*)(?:\(\))?", typed)
    if os.path.exists(os.path.join(cwd, typed)):
        match = named = None
    if named and (content := text_or_none(location := locate(home, named[1], cwd))) is not None:
        from agentlog_query.provenance.definitions import definition_lines

        return Target(location, definition_lines(location.path, text_lines(content), named[2]))
    if not match:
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
        trace = Trace(finder, location.path, content := read_text(warehouse, location))
        return _explain_lines(trace, reasons, lines, text_lines(content), limit)
    if not os.path.isdir(location.absolute):
        page = _file_history(Trace(finder, location.path, text_or_none(location)), reasons, limit)
        if page.rows or os.path.exists(location.absolute):
            return page
    raise no_such_file(warehouse, location)


def _explain_lines(
    trace: Trace, reasons: Reasons, lines: range, texts: list[str], limit: int
) -> Page[Explanation]:
    """Return the changes that wrote any of the lines, in the order of the lines."""
    from agentlog_query.provenance._passages import with_passages

    positions = line_positions(trace.path, lines, len(trace.keys))
    found: dict[int, tuple[StoredChange, list[int], list[int]]] = {}
    for position, (change, version) in trace.line_credits(positions).items():
        _, _, numbers = found.setdefault(change.row, (change, [version], []))
        numbers.append(position + 1)

    def explained(each: tuple[StoredChange, list[int], list[int]]) -> Explanation:
        plain = _explanation(trace, reasons, *each)
        return with_passages(trace.finder.warehouse, reasons, each[0].row, plain, texts)

    return Page(list(found.values()), limit).map(explained)


def _file_history(trace: Trace, reasons: Reasons, limit: int) -> Page[Explanation]:
    """Return a file's logged changes, newest first. It may have been renamed or deleted."""
    page = Page(reversed(trace.own_changes()), limit)
    versions = trace.versions_holding(page.rows)
    return page.map(lambda change: _explanation(trace, reasons, change, versions[change.row], []))


def _explanation(
    trace: Trace, reasons: Reasons, change: StoredChange, versions: list[int], lines: list[int]
) -> Explanation:
    """`versions` are those that hold the change, and `lines` those asked about that it wrote."""
    commit = _commit_of_change(trace, versions[0], change) if versions else None
    explanation, conclusion = reasons.replies(change.row)
    return reasons.change(change.row)._replace(
        user_prompt=reasons.user_prompt(change.session),
        explanation=explanation,
        conclusion=conclusion,
        commit=commit.id if commit else None,
        commit_subject=commit.subject if commit else None,
        lines=lines,
        turn=reasons.turn(change.row),
        diff_line=_diff_line(change, [trace.keys[number - 1] for number in lines]),
    )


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
