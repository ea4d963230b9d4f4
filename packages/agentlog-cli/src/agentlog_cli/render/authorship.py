"""`blame --summary` as lines for a terminal."""

from __future__ import annotations

from collections.abc import Iterator

from agentlog_cli.output import count, one_line, table_lines
from agentlog_query.provenance.authorship import Summary, Tally


def summary_lines(summary: Summary, commits: str, path: str) -> Iterator[str]:
    """The summary is of `commits` if those are given, and else of `path`."""
    total, lines = summary.total, count(summary.lines, "line")
    traced, where = (
        (total.written, f"that {commits} adds") if commits else (total.remaining, f"in {path}")
    )
    share = _percent(traced, summary.lines)
    yield one_line(f"Agents wrote at least {traced:,} of the {lines} {where} ({share}).")
    if total.written:
        rows = [_cells(summary, tally) for tally in (*summary.rows, total)]
        headings = ("by", "name", "written", "still there", "share")
        yield from table_lines(headings, rows, numeric=[False, False, True, True, True])


def _cells(summary: Summary, tally: Tally) -> tuple[str, ...]:
    name = summary.names.get(tally.name) if tally.by == "user" else None
    shown = "" if tally is summary.total else one_line(name or tally.name or "(none)", 80)
    counts = (f"{number:,}" for number in (tally.written, tally.remaining))
    return tally.by, shown, *counts, _percent(tally.remaining, tally.written)


def _percent(part: int, whole: int) -> str:
    return f"{part / (whole or 1):.0%}"
