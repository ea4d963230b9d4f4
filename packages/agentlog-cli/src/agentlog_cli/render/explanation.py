"""A change and the reasons for it, as text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from agentlog_cli.output import clean, count, join_columns, minute, one_line, paint
from agentlog_cli.render.text import describe_change
from agentlog_query.conversation import ConversationChange
from agentlog_query.provenance.why import Explanation

_MARGIN = " " * 13
_TEXT_LINES, _DIFF_LINES, _LINE_CHARS = 8, 16, 600
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def explanation_lines(rows: Iterable[Explanation], *, full: bool) -> Iterator[str]:
    previous: list[tuple[str, str | None]] = []
    session = None
    for row in rows:
        if session:
            yield ""
        where = f"line{'s' * (len(row.lines) > 1)} {line_ranges(row.lines)}" if row.lines else ""
        heading = (paint(where, bold=True), paint(one_line(row.short_id), "yellow"))
        yield join_columns(*heading, one_line(row.agent), minute(row.at))
        fields = [
            ("User asked", row.user_prompt),
            ("Prompt", row.prompt),
            ("Go-ahead", row.go_ahead),
            ("Agent", row.explanation),
            ("Afterwards", row.conclusion),
        ]
        for label, text in fields:
            # One turn often makes many changes, so its texts are shown only once.
            if text and not (row.session == session and (label, text) in previous):
                yield from _field(label, _shortened(_split(text), 0 if full else _TEXT_LINES))
        previous, session = fields, row.session
        commit = f"{row.commit[:8]} {row.commit_subject}" if row.commit else "none"
        yield from _field("Commit", [one_line(commit)])
        change = ConversationChange._make(getattr(row, name) for name in ConversationChange._fields)
        yield from _field("Change", [describe_change(change)])
        yield from _diff_lines(row, 0 if full else _DIFF_LINES)


def line_ranges(numbers: Sequence[int]) -> str:
    """Return, for example, `3-5, 9` for numbers in order."""
    if numbers[-1] - numbers[0] == len(numbers) - 1:
        spans = [(numbers[0], numbers[-1])]
    else:
        known = set(numbers)
        firsts = (number for number in numbers if number - 1 not in known)
        spans = list(zip(firsts, (number for number in numbers if number + 1 not in known)))
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in spans)


def _diff_lines(row: Explanation, max_lines: int) -> Iterator[str]:
    lines = _split(row.diff) if row.diff else []
    if not lines and row.via != "tool" and row.lines_added and not row.moved_from:
        yield _MARGIN + paint("A command wrote these lines; their text is not logged.", dim=True)
    # A long diff is shown from just before the line that was asked about.
    skipped = max((row.diff_line or 0) - max_lines // 2, 0) if 0 < max_lines < len(lines) else 0
    if skipped:
        yield f"{_MARGIN}… {count(skipped, 'line')} before"
    for line in _shortened(lines[skipped:], max_lines):
        yield _MARGIN + paint(line, _DIFF_COLOURS.get(line[:1]))


def _split(text: str) -> list[str]:
    return clean(text).strip("\n").split("\n")


def _shortened(lines: list[str], max_lines: int) -> list[str]:
    if not max_lines:
        return lines
    kept = [line[:_LINE_CHARS] + "…" * (len(line) > _LINE_CHARS) for line in lines[:max_lines]]
    hidden = len(lines) - max_lines
    return [*kept, f"… {count(hidden, 'line')} more; --full shows all"] if hidden > 0 else kept


def _field(label: str, lines: list[str]) -> Iterator[str]:
    """Logged text never starts a line, so it cannot pass for one of our headings."""
    yield paint(f"  {label}".ljust(len(_MARGIN)), dim=True) + lines[0]
    yield from (_MARGIN + line for line in lines[1:])
