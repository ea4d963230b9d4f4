"""The events that matter to a reader of a conversation, in words."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

_Facts = Mapping[str, Any]


def _if(form: str, value: object) -> str:
    """Any log can give any value, or none."""
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    return form.format(f"{value:,}" if isinstance(value, int) else value) if value else ""


def _compaction(facts: _Facts) -> str:
    how = {"auto": " automatically", "manual": " on request"}.get(str(facts.get("trigger")), "")
    sizes = _if(" from {} tokens", facts.get("preTokens")) + _if(" to {}", facts.get("postTokens"))
    return f"The context was compacted{how}{sizes}"


def _error(facts: _Facts) -> str:
    attempt = _if(" (attempt {})", facts.get("retryAttempt"))
    # Clients often append the whole body of the response.
    opening, _, body = str(facts.get("error") or "").partition('{"')
    message = re.search(r'"?message": ?"((?:[^"\\]|\\.)*)"', body)
    said = f"{opening}{message[1]}" if message else facts.get("error")
    return f"A request to the model failed{attempt}{_if(': {}', said)}"


def _model_switch(facts: _Facts) -> str:
    models = _if(" from {}", facts.get("previous")) + _if(" to {}", facts.get("model"))
    return f"The model changed{models}"


def _unknown_changes(facts: _Facts) -> str:
    details = _if(" ({})", facts.get("reason")) + _if(": {}", facts.get("files"))
    return f"What commands changed here is not known{details}"


def _summary(facts: _Facts) -> str:
    counts = [_if(f"{op} {{}}", facts.get(op)) for op in ("created", "modified", "deleted")]
    done = ", ".join(filter(None, counts)) or "changed"
    return f"A command {done} files{_if(' in {}', facts.get('folders'))}"


EVENT_TEXTS: dict[str, Callable[[_Facts], str]] = {
    "compaction": _compaction,
    "error": _error,
    "model-switched": _model_switch,
    "agent-switched": lambda facts: f"The agent changed{_if(' to {}', facts.get('agent'))}",
    "changes-unknown": _unknown_changes,
    "changes-summary": _summary,
}
