"""A list of sessions as rows that fit a given width."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from agentlog_cli.output import count, minute, one_line, paint
from agentlog_cli.render.figures import cost_text
from agentlog_cli.render.widths import shortened, text_width
from agentlog_query.sessions import SessionInfo
from agentlog_query.usage.totals import UsageTotals

_GAP = "  "
_FILES_SHOWN = 3
_MAX_CELL_CHARS = 200
_DAY, _MINUTE = len("2025-03-10"), len("2025-03-10 14:30")
_COLOURS = {"id": "yellow", "branch": "green", "person": "magenta", "files": "cyan"}


class _Claim(NamedTuple):
    """A column asks to be `width` wide. With `least`, it settles for anything down to that."""

    column: str
    width: int
    least: int | None = None


# Claims are granted in this order while there is room, so the last go first on a narrow terminal.
_CLAIMS = (
    _Claim("id", 20),
    _Claim("title", 20, least=1),
    _Claim("date", _DAY),
    _Claim("cost", 12),
    _Claim("branch", 10, least=6),
    _Claim("person", 8, least=6),
    _Claim("project", 12, least=9),
    _Claim("title", 36, least=1),
    _Claim("agent", 8),
    _Claim("person", 14, least=6),
    _Claim("branch", 18, least=6),
    _Claim("title", 48, least=1),
    _Claim("date", _MINUTE),
    _Claim("project", 24, least=9),
    _Claim("branch", 32, least=6),
    _Claim("title", 70, least=1),
    _Claim("person", 40, least=6),
    _Claim("agent", 20),
    _Claim("tools", 14),
    _Claim("files", 60, least=20),
    _Claim("title", 100, least=1),
)


def session_rows(
    sessions: Sequence[SessionInfo],
    usages: Mapping[str, UsageTotals],
    people: Mapping[str, str],
    width: int,
    *,
    with_project: bool,
) -> Iterator[str]:
    """Yield a line for each session, and under it a model's summary if there is one."""
    rows = [
        _cells(each, usages.get(each.session), people.get(each.session), with_project)
        for each in sessions
    ]
    widths = _column_widths(rows, width) if rows else {}
    for session, row in zip(sessions, rows):
        cells = (_fitted(name, text, widths[name]) for name, text in row.items() if name in widths)
        yield _GAP.join(cells).rstrip()
        if session.model_summary:
            summary = f"  model-labelled: {one_line(session.model_summary)}"
            yield paint(shortened(summary, width), dim=True)


def _cells(
    session: SessionInfo, usage: UsageTotals | None, person: str | None, with_project: bool
) -> dict[str, str]:
    files = session.files[:_FILES_SHOWN]
    if hidden := len(session.files) - len(files):
        files.append(f"(+{hidden} more)")
    cells = {
        "title": one_line(session.title or "", _MAX_CELL_CHARS) or "(no title)",
        "id": session.short_id,
        "date": minute(session.started_at),
        "agent": session.agent,
        "person": person,
        "project": with_project and session.project_name and f"[{session.project_name}]",
        "branch": session.branch,
        "cost": usage and usage.requests and cost_text(usage),
        "tools": count(session.tool_calls, "tool"),
        "files": " ".join(files),
    }
    return {name: one_line(text or "", _MAX_CELL_CHARS) for name, text in cells.items()}


def _column_widths(rows: Sequence[Mapping[str, str]], total: int) -> dict[str, int]:
    """Return the width of each column that gets any. An empty column gets none."""
    needed = {name: max(text_width(row[name]) for row in rows) for name in rows[0]}
    widths: dict[str, int] = {}
    for column, width, least in _CLAIMS:
        wanted = min(width, needed[column])
        room = total - sum(each + len(_GAP) for name, each in widths.items() if name != column)
        if wanted and room >= min(wanted, least or wanted):
            widths[column] = min(wanted, room)
    return widths


def _fitted(column: str, text: str, width: int) -> str:
    if column == "date":
        text = text[:width]
    elif column == "project" and text:
        text = f"[{shortened(text[1:-1], width - 2, keep_end='/' in text)}]"
    else:
        # A branch's start is often only its author's name, or `feature/`.
        text = shortened(text, width, keep_end=column == "branch")
    padding = " " * (width - text_width(text))
    text = paint(text, _COLOURS.get(column), dim=column in ("project", "tools"))
    return padding + text if column in ("cost", "tools") else text + padding
