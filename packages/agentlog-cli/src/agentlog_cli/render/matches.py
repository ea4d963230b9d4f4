"""What `search` and `recall` found, as lines for a terminal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from agentlog_cli.output import clean, join_columns, minute, one_line, paint

if TYPE_CHECKING:
    from agentlog_query.recalling.answers import Recalled, Recollection


def highlighted(snippet: str, highlights: Sequence[tuple[int, int]]) -> str:
    pieces: list[str] = []
    position = 0
    for start, end in highlights:
        pieces += clean(snippet[position:start]), paint(clean(snippet[start:end]), "red", bold=True)
        position = end
    return "".join(pieces) + clean(snippet[position:])


def caveat(found: Recollection) -> str:
    """Return what to know before reading the sessions, if anything."""
    said = [f'Read "{typed}" as "{meant}".' for typed, meant in found.respelled.items()]
    if not found.is_close:
        said.append("Nothing is really close." + " The nearest:" * bool(found.page.rows))
    return " ".join(said)


def recalled_lines(sessions: Sequence[Recalled], people: dict[str, str]) -> Iterator[str]:
    for number, session in enumerate(sessions):
        if number:
            yield ""
        yield join_columns(
            paint(one_line(session.short_id), "yellow"),
            paint(one_line(session.title or "", 70), bold=True),
            minute(session.started_at),
            one_line(people.get(session.session) or session.user_name or session.user or "", 40),
            one_line(session.agent),
        )
        for passage in session.passages:
            where = passage.kind.replace("_", " ")
            where += ", in a subagent" * (passage.session != session.session)
            label = paint(f"{where}:", dim=True)
            yield f"  {label} {highlighted(passage.snippet, passage.highlights)}"
