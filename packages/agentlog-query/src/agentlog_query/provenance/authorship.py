"""Who wrote the lines of a folder or of some commits, in total: `blame --summary`."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Optional

from agentlog_query.people import PERSON, full_names
from agentlog_query.provenance._changes import ChangeFinder
from agentlog_query.provenance._git import added_lines, last_committed, working_files
from agentlog_query.provenance._hunks import keys_of
from agentlog_query.provenance._trace import Trace
from agentlog_query.provenance.commits import compared_commits, git_checkout
from agentlog_query.provenance.file_filter import changes_in_checkout
from agentlog_query.provenance.paths import (
    Location,
    line_positions,
    no_such_file,
    text_lines,
    text_or_none,
)
from agentlog_query.sqlite.sql_parts import select_values
from agentlog_query.warehouse import Warehouse

Progress = Callable[[int, int], None]

GROUPS = ("agent", "model", "user")
# A change with no call of its own takes the model of the last request before it.
_AUTHORS = f"""
    SELECT c.rowid, s.root_session_id, coalesce(c.lines_added,
        (length(diff) - length(replace(diff, char(10) || '+', ''))) / 2, 0), s.harness, coalesce(
        (SELECT m.model FROM tool_call t JOIN message m ON m.id = t.message_id
            WHERE t.id = c.tool_call_id),
        (SELECT model FROM message WHERE session_id = s.id AND created_at <= c.at AND model NOTNULL
            ORDER BY seq DESC LIMIT 1)), {PERSON.format("s")}
    FROM file_change c JOIN session s ON s.id = c.session_id WHERE c.rowid IN ({{}})
"""


class Author(NamedTuple):
    """Who made a change, and how many lines it added."""

    top_session: str
    lines_added: int
    agent: str
    model: str | None
    user: str | None


class Tally(NamedTuple):
    """`by` is one of `GROUPS`, or "total" for all agents."""

    by: str
    name: str | None
    written: int
    remaining: int


class Summary(NamedTuple):
    """`lines` counts all lines that are there now, or that the commits add, whoever wrote them."""

    lines: int
    total: Tally
    rows: list[Tally]
    # `Name <address>` for each user that has a name.
    names: dict[str | None, str]


def authors_of(warehouse: Warehouse, rows: Iterable[int]) -> dict[int, Author]:
    """Return the author of each of some rows of `file_change`."""
    found = warehouse.db.execute(*select_values(rows).inside(_AUTHORS))
    return {row: Author._make(rest) for row, *rest in found}


def summarise_path(
    warehouse: Warehouse, location: Location, lines: range | None, progress: Progress
) -> Summary:
    """Count a file's or a folder's lines. `written` is every line that a change there added."""
    if not os.path.exists(location.absolute):
        raise no_such_file(warehouse, location)
    finder, (checkout, path) = ChangeFinder(warehouse, location.checkout), location
    paths = [path] if os.path.isfile(location.absolute) else sorted(working_files(checkout, path))
    # Tracing is slow, and needless for a file that nobody has touched since logging began.
    committed = last_committed(checkout.top, finder.logged_since) if paths[1:] else paths
    touched = {*committed, *working_files(checkout, path, changed_only=True)}
    total, remaining = 0, Counter[int]()
    for done, each in enumerate(paths, 1):
        content = text_or_none(Location(checkout, each)) or b""
        total += len(positions := line_positions(each, lines, len(text_lines(content))))
        if positions and (each in touched or finder.under_name(each, with_diffs=False)):
            credits = Trace(finder, each, content).line_credits(positions)
            remaining.update(credit.change.row for credit in credits.values())
        progress(done, len(paths))
    logged = authors_of(warehouse, () if lines else changes_in_checkout(warehouse, location))
    # Code that was moved here was written elsewhere.
    written = Counter({row: author.lines_added for row, author in logged.items()}) | remaining
    return _summary(warehouse, total, written, remaining)


def summarise_commits(
    warehouse: Warehouse, revisions: Iterable[str], cwd: str, progress: Progress
) -> Summary:
    """Count the lines that commits add. `remaining` are those still in the working tree."""
    finder = ChangeFinder(warehouse, checkout := git_checkout(warehouse, cwd))
    added = [
        (tip, path, positions)
        for base, tip in compared_commits(checkout.top, revisions)
        for path, positions in added_lines(checkout.top, base, tip).items()
    ]
    written, now, keys = Counter[int](), Counter[int](), set[bytes]()
    unchanged = set[str]()
    for done, (tip, path, positions) in enumerate(added, 1):
        trace = Trace(finder, path, commit=tip)
        credits = trace.line_credits(positions)
        written.update(rows := [credit.change.row for credit in credits.values()])
        keys.update(trace.keys[position] for position in credits)
        if trace.keys == keys_of(text_or_none(Location(checkout, path)) or b""):
            unchanged.add(path)
            now.update(rows)
        progress(done, 2 * len(added))
    changed = sorted(finder.with_later_names(path for _, path, _ in added) - unchanged)
    for done, path in enumerate(changed, 1):
        content = text_or_none(Location(checkout, path)) or b""
        if same := [position for position, key in enumerate(keys_of(content)) if key in keys]:
            credits = Trace(finder, path, content).line_credits(same)
            now.update(credit.change.row for credit in credits.values())
        progress(len(changed) + done, 2 * len(changed))
    return _summary(warehouse, sum(len(each) for *_, each in added), written, written & now)


def _summary(
    warehouse: Warehouse, lines: int, written: Counter[int], remaining: Counter[int]
) -> Summary:
    authors = authors_of(warehouse, written)

    def tallies(by: str) -> Iterator[Tally]:
        all_lines, left = Counter[Optional[str]](), Counter[Optional[str]]()
        for row, author in authors.items():
            all_lines[getattr(author, by)] += written[row]
            left[getattr(author, by)] += remaining[row]
        return (Tally(by, name, count, left[name]) for name, count in all_lines.most_common())

    total = Tally("total", None, sum(written.values()), sum(remaining.values()))
    rows = [tally for by in GROUPS for tally in tallies(by)]
    return Summary(lines, total, rows, full_names(warehouse))
