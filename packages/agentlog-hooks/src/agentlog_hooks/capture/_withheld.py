"""When records were left out by config, so that reading a source again never fills them in."""

from __future__ import annotations

from contextlib import suppress

from agentlog_format import Event, FileChange, Record, Title, ToolCall, ToolResult
from agentlog_format.times import to_ms
from agentlog_writer.home import Home
from agentlog_writer.home.files import DamagedStateError, load_state, write_state
from agentlog_writer.privacy.config import Config
from agentlog_writer.privacy.policy import GIT_EVENTS

# A message that is switched off leaves an empty record, whose id does this job. These leave none.
_SWITCHES: dict[type, str] = {
    ToolCall: "log_tool_calls",
    ToolResult: "log_tool_calls",
    FileChange: "log_tool_calls",
    Title: "log_user_messages",
}


def note_withheld(home: Home, session_id: str, records: list[Record], config: Config) -> None:
    """Widen, for each switch that is off, the span of time in which it withheld something."""
    for switch in {switch for switch in _SWITCHES.values() if not getattr(config, switch)}:
        if times := [to_ms(r.t) for r in records if _switch_of(r) == switch]:
            spans = _spans(home, session_id)
            times += spans.get(switch, ())
            write_state(home.withheld.of(session_id), {**spans, switch: [min(times), max(times)]})


def without_withheld(home: Home, session_id: str, records: list[Record]) -> list[Record]:
    spans = _spans(home, session_id)

    def was_withheld(record: Record) -> bool:
        span = spans.get(_switch_of(record))
        return bool(span and span[0] <= to_ms(record.t) <= span[1])

    return [record for record in records if not was_withheld(record)] if spans else records


def _switch_of(record: Record) -> str:
    is_from_call = type(record) is Event and record.kind in GIT_EVENTS
    return _SWITCHES.get(ToolCall if is_from_call else type(record), "")


def _spans(home: Home, session_id: str) -> dict[str, tuple[int, int]]:
    path = home.withheld.of(session_id)
    with suppress(DamagedStateError):
        spans = load_state(path, dict[str, tuple[int, int]])
        if spans is None or (spans and spans.keys() <= set(_SWITCHES.values())):
            return spans or {}
    # The file is damaged, so anything up to its last change may have been withheld.
    return dict.fromkeys(_SWITCHES.values(), (0, path.stat().st_mtime_ns // 1_000_000))
