"""A session as text, for a terminal or a file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from agentlog_cli.output import clean, clock, join_columns, minute, one_line, paint
from agentlog_query.conversation import ConversationCall, ConversationChange, ConversationEntry
from agentlog_query.sessions import SessionInfo

WIDTH = 72
EXCERPT_LABEL = "Excerpt of the output"
_RULE = "─" * WIDTH
_COLOURS = {"user": "green", "assistant": "cyan"}


def session_lines(
    session: SessionInfo, entries: Iterable[ConversationEntry], *, numbers_turns: bool = False
) -> Iterator[str]:
    heading = (
        f"Session {session.short_id} -- {minute(session.started_at)} -- agent: {session.agent}"
    )
    yield paint(one_line(heading), bold=True)
    if session.parent:
        yield one_line(f"Subagent of {session.parent}")
    yield _RULE
    follows_line, turn = False, -1
    for entry in entries:
        # The end of a reply can follow a prompt that was typed meanwhile. It gets no heading.
        if numbers_turns and entry.turn > turn:
            follows_line, turn = False, entry.turn
            yield from ("", paint(f"Turn {turn}", bold=True))
        is_line = entry.kind in ("tool", "change", "event")
        if not (is_line and follows_line):
            yield ""
        yield from entry_lines(entry)
        follows_line = is_line
    yield ""
    yield _RULE


def entry_lines(entry: ConversationEntry) -> Iterator[str]:
    when = paint(f"[{clock(entry.at)}]", dim=True)
    if entry.call:
        yield from _call_lines(f"{when} {paint('TOOL', 'yellow')}", entry.call, entry.changes)
    elif entry.kind == "change":
        yield f"{when} {paint('CHANGE', 'yellow')}  {describe_change(entry.changes[0])}"
    elif entry.kind == "event":
        yield f"{when} {paint('EVENT', dim=True)}  {one_line(entry.text)}"
    else:
        colour = _COLOURS.get(entry.kind)
        yield f"{when} {paint(entry.kind.upper(), colour, bold=bool(colour), dim=not colour)}"
        yield paint(_indented(entry.text), dim=not colour)


def describe_change(change: ConversationChange) -> str:
    """Return, for example, `src/auth.ts  modified  +42 lines`."""
    words = [one_line(change.file), change.op]
    if change.lines_delta is not None:
        words.append(f"{change.lines_delta:+d} line{'' if abs(change.lines_delta) == 1 else 's'}")
    if change.lines_added and change.lines_removed:
        words[-1] += f" (+{change.lines_added} -{change.lines_removed})"
    if change.moved_from:
        words.append(f"moved from {one_line(change.moved_from)}")
    return "  ".join(words)


def describe_outcome(call: ConversationCall) -> str:
    """Return how a call ended, or "" if it simply worked."""
    if call.status == "error":
        reason = f"exit {call.exit_code}" if call.exit_code else call.cause
        return one_line(f"failed ({reason})" if reason else "failed")
    if call.status == "pending":
        return "no result"
    return one_line(f"subagent {call.child}") if call.child else ""


def _call_lines(
    opening: str, call: ConversationCall, changes: tuple[ConversationChange, ...]
) -> Iterator[str]:
    subject, more = "", ""
    if changes and changes[0].file == call.file:
        subject, changes = describe_change(changes[0]), changes[1:]
    else:
        first, _, more = call.subject.strip().partition("\n")
        subject = clean(first)
    outcome = paint(describe_outcome(call), "red" if call.status == "error" else None)
    yield join_columns(opening, one_line(call.tool), subject, outcome)
    if more and call.family == "shell":
        yield _indented(more, "    ")
    yield from (f"    {describe_change(change)}" for change in changes)
    if call.result:
        if call.result_is_excerpt:
            yield paint(f"    {EXCERPT_LABEL}:", dim=True)
        yield paint(_indented(call.result, "    | "), dim=True)


def _indented(text: str, margin: str = "  ") -> str:
    """Logged text never starts a line, so it cannot pass for one of our headings."""
    return margin + clean(text).strip("\n").replace("\n", "\n" + margin)
