"""The `todos` event, which says in the same words for every agent what became of its to-do list."""

from __future__ import annotations

from collections.abc import Iterable

from agentlog_format import Event, ToolCall
from agentlog_hooks.adapting.calls import call_event
from agentlog_hooks.adapting.wire import field_of

_STATUSES = {
    **dict.fromkeys(("completed", "done", "closed", "cancelled", "deleted"), "closed"),
    "in_progress": "started",
    "blocked": "blocked",
}


def todo(item_id: object, text: object, status: object) -> dict[str, str]:
    """Return an item with the agent's status translated. What is None is left out."""
    status = status and _STATUSES.get(str(status), "open")
    fields = {"id": item_id, "text": text, "status": status}
    return {name: str(value) for name, value in fields.items() if value is not None}


def todos_event(
    call: ToolCall, items: Iterable[dict[str, str]], *, is_whole: bool, needs_result: bool = True
) -> list[Event]:
    """Return the event for a call that replaced the list, or else changed some of its items."""
    if call.status == "error" or (call.status is None and needs_result):
        return []
    data = {"toolCallId": call.id, "items": list(items), "isWhole": is_whole}
    return [call_event(call, ":todos", "todos", data)]


def whole_list_event(call: ToolCall, argument: str, text_field: str) -> list[Event]:
    """Return the event for a to-do call whose `argument` lists every item."""
    listed = field_of(call.input, argument)
    if call.family != "todo" or not isinstance(listed, list):
        return []
    items = (todo(None, field_of(each, text_field), field_of(each, "status")) for each in listed)
    return todos_event(call, items, is_whole=True)
