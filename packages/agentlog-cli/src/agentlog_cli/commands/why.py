from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Iterator

import click

from agentlog_cli import options, output
from agentlog_cli.operations.reading import open_checkout_history
from agentlog_cli.output import clean, count, join_columns, minute, one_line, paint
from agentlog_cli.render.figures import line_ranges
from agentlog_cli.render.text import describe_change
from agentlog_query.conversation import ConversationChange
from agentlog_query.provenance.reasons import Explanation
from agentlog_query.provenance.why import parse_target
from agentlog_query.sessions import SessionInfo
from agentlog_writer.home import Home

_MARGIN = " " * 13
_FEW_LINES, _TEXT_LINES, _DIFF_LINES, _LINE_CHARS = 3, 8, 16, 600
_PERSON_CHARS, _TITLE_CHARS = 60, 100
_PASSAGE_LABELS = {
    "prompt": "In prompt",
    "plan": "In plan",
    "reply": "In reply",
    "reasoning": "Reasoning",
}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command("why", cls=options.Command)
@click.argument("typed", metavar="FILE[:LINE[-LINE]|:NAME]", type=click.Path(readable=False))
@click.option("--full", is_flag=True, help="Do not shorten prompts, explanations and diffs.")
@options.limit(20)
@options.as_json
@options.remote
def command(
    home: Home, remote: str | None, typed: str, full: bool, limit: int, as_json: bool
) -> None:
    """Show who wrote a line and why, or a file's history, newest first.

    \b
        agentlog why src/auth.ts:42
        agentlog why src/auth.ts:40-60
        agentlog why src/auth.ts:refreshToken
        agentlog why src/auth.ts
    """
    target = parse_target(home, typed, os.getcwd())
    with open_checkout_history(home, target.location.checkout, remote) as history:
        page = history.why(target, limit)
        people = history.people(target.location.checkout.root, (row.session for row in page.rows))
        checkout, path = target.location
        unlinked = [] if page.rows else history.unlinked_folders(checkout.root, path=path)
        planners = {row.planned_in for row in page.rows if row.planned_in}
        plans = {each: history.session(each) for each in planners}
    output.print_page(page, as_json, _lines(page.rows, people, plans, full=full))
    if not page.rows and target.lines:
        output.note(
            f"No logged change is known to have written {path}:{line_ranges(target.lines)}."
            f" `agentlog why {path}` lists the file's changes."
        )
    elif not page.rows:
        output.note(f"No logged session changed {path}. `agentlog sync` imports old sessions.")
    output.note_unlinked(unlinked)


def _lines(
    rows: Iterable[Explanation],
    people: dict[str, str],
    plans: dict[str, SessionInfo],
    *,
    full: bool,
) -> Iterator[str]:
    previous: list[tuple[str, str | None]] = []
    session = None
    for row in rows:
        if session:
            yield ""
        where = f"line{'s' * (len(row.lines) > 1)} {line_ranges(row.lines)}" if row.lines else ""
        heading = (paint(where, bold=True), paint(one_line(row.short_id), "yellow"))
        person = one_line(people.get(row.session, ""), _PERSON_CHARS)
        yield join_columns(*heading, person, one_line(row.agent), minute(row.at))
        title = one_line(row.title or "", _TITLE_CHARS)
        is_prompt = one_line(row.prompt or "", 2 * _TITLE_CHARS).startswith(title.rstrip("…"))
        # A passage from the closing reply has the part of it that matters.
        closing = one_line(row.conclusion or "")
        is_quoted = any(one_line(each.text)[:40] in closing for each in row.passages)
        plan = plans.get(row.planned_in or "")
        fields = [
            ("Session", None if is_prompt else title),
            ("Planned in", plan and one_line(f"{plan.short_id} {plan.title or ''}", _TITLE_CHARS)),
            ("User asked", row.user_prompt),
            ("Prompt", row.prompt),
            ("Go-ahead", row.go_ahead),
            ("Answering", row.answered),
            *((_PASSAGE_LABELS[each.kind], each.text) for each in row.passages),
            ("Agent", row.explanation),
            ("Afterwards", None if is_quoted else row.conclusion),
        ]
        for label, text in fields:
            # One turn often makes many changes, so its texts are shown only once.
            if text and not (row.session == session and (label, text) in previous):
                lines = [line for line in _split(text) if full or line.strip()] or [""]
                most = _FEW_LINES if label == "Afterwards" and row.passages else _TEXT_LINES
                yield from _field(label, _shortened(lines, 0 if full else most))
        previous, session = fields, row.session
        commit = f"{row.commit[:8]} {row.commit_subject}" if row.commit else "none"
        yield from _field("Commit", [one_line(commit)])
        change = ConversationChange._make(getattr(row, name) for name in ConversationChange._fields)
        yield from _field("Change", [describe_change(change)])
        yield from _diff_lines(row, 0 if full else _DIFF_LINES)
        opening = f"agentlog show {shlex.quote(one_line(row.short_id))} --turns {row.turn}"
        yield from _field("Read on", [opening])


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
