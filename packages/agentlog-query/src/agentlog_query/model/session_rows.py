"""All the rows that follow from one session's records, in two steps.

`SessionBuilder` turns records into the session, its messages, parts, calls, changes and events.
`derived_rows` then works out turns, labels and launches from those. A store that indexes a growing
log runs the two steps itself. It also adds what depends on other sessions, such as links, and
leaves out a fork's copied history and changes that another session made.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from agentlog_format import SessionStart
from agentlog_query.model.entries import LogEntry, corrected_session, with_full_id
from agentlog_query.model.launches import launch_rows
from agentlog_query.model.rows import CallRow, LabelRow, MessageRow, PartRow, Row, SessionRow
from agentlog_query.model.rule_labels import call_labels, initiator_label
from agentlog_query.model.session_builder import SavedRows, SessionBuilder, new_session
from agentlog_query.model.turns import measure_turn, split_into_turns


def session_rows(header: SessionStart, entries: Sequence[LogEntry]) -> list[Row]:
    """Return every row of a session, given its header and all its records.

    >>> entries = list(EntryReader().read(stream))
    >>> rows = session_rows(entries[0][0], entries)
    """
    header = with_full_id(header)
    if any(record.revision for record, _, _ in entries):
        header, entries = corrected_session(header, entries)
    if not entries:
        return []
    session = new_session(header)
    builder = SessionBuilder(session, SavedRows())
    for record, record_id, _ in entries:
        builder.add(record, record_id)
    rows = builder.take_rows()
    messages = [row for row in rows if isinstance(row, MessageRow)]
    calls = [row for row in rows if isinstance(row, CallRow)]
    parts = [row for row in rows if isinstance(row, PartRow)]
    outputs = {str(part.tool_call_id): part.text for part in parts if part.kind == "tool_result"}
    return [*rows, *derived_rows(session, messages, calls, outputs)]


def derived_rows(
    session: SessionRow,
    messages: Iterable[MessageRow],
    calls: Sequence[CallRow],
    outputs: Mapping[str, str],
    first_turn: int = 0,
    previous_end: int = 0,
) -> Iterator[Row]:
    """Yield a session's turns, labels and launches, given its messages in order.

    The messages and calls may begin at a later turn, `first_turn`; the turn before that one ended
    at `previous_end`.

    To save memory, a caller may leave out messages' usage, the input of calls that are neither
    shell nor dispatch calls, and the output of calls that succeeded or have a logged cause.
    """
    labels: list[LabelRow] = [initiator_label(session)]
    for seq, turn in enumerate(split_into_turns(messages, calls), first_turn):
        row = measure_turn(turn, seq, previous_end)
        previous_end = row.ended_at
        labels += call_labels(turn, outputs)
        yield row
    # Inserted in key order, they fill each page of the store.
    yield from sorted(labels)
    for call in calls:
        yield from launch_rows(session, call)
