"""Which lines of a forked session are copies, and of which session."""

from __future__ import annotations

import re
from typing import NamedTuple

from agentlog_format.jsonl import LineDecoder, complete_lines
from agentlog_format.times import to_ms
from agentlog_hooks.agents.copilot.wire import Data, Line, data_of

# A fork names its origin after the lines that it copied. Those may hold an earlier fork's note.
_NOTE = re.compile(r"Forked from .*?\(([0-9a-fA-F-]{36})\) as ", re.DOTALL)


class CopiedSpan(NamedTuple):
    """The lines before `end`, and after any earlier span, are those of the session `origin`."""

    end: int
    origin: str


def copied_spans(path: str) -> list[CopiedSpan] | None:
    """Return the copied spans, or None if the file does not yet reach its own first line."""
    lines = LineDecoder[Line](Line)
    spans: list[CopiedSpan] = []
    started = None
    with open(path, "rb") as stream:
        for text, end in complete_lines(stream):
            for line in lines.decode(text):
                is_note = line.type == "session.info"
                data = (data_of(line) if is_note or started is None else None) or Data()
                if started is None:
                    started = to_ms(data.start_time or line.timestamp)
                    continue
                if is_note and (note := _NOTE.match(data.message or "")):
                    spans.append(CopiedSpan(end, note[1]))
                if to_ms(line.timestamp) >= started:
                    return spans
    # A file with no readable line is read all the same, so that its damage is counted.
    return [] if started is None and lines.damaged else None
