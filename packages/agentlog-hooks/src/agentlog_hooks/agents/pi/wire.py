"""The lines of Pi's session files, in versions 1 to 3."""

from datetime import datetime
from typing import Any, Optional

import msgspec

from agentlog_format import Count
from agentlog_hooks.adapting.wire import CamelWire, Timestamped, Wire


class Cost(Wire):
    total: float = 0


class Usage(CamelWire):
    """`input` is without the cache. `output` includes `reasoning`."""

    input: Count = 0
    output: Count = 0
    reasoning: Optional[Count] = None
    cache_read: Count = 0
    cache_write: Count = 0
    cache_write_1h: Optional[Count] = msgspec.field(default=None, name="cacheWrite1h")
    cost: Optional[Cost] = None


class Message(CamelWire):
    role: str = ""
    # A string, or a list of blocks.
    content: Any = None
    # Of a response. Its `timestamp` is when the request was sent, in epoch ms.
    timestamp: Optional[float] = None
    provider: Optional[str] = None
    model: Optional[str] = None
    response_model: Optional[str] = None
    usage: Optional[Usage] = None
    stop_reason: Optional[str] = None
    error_message: Optional[str] = None
    # Of a call's result.
    tool_call_id: str = ""
    is_error: bool = False
    details: Any = None
    # Of a `!` command.
    command: str = ""
    output: str = ""


class Entry(Timestamped, kw_only=True, rename="camel"):
    type: str
    timestamp: datetime
    message: Optional[Message] = None
    # Of the header. Version 1 has `branchedFrom`.
    cwd: Optional[str] = None
    parent_session: Optional[str] = None
    branched_from: Optional[str] = None
    # Of a change of model, a summary, or a request that the client made for itself.
    provider: Optional[str] = None
    model_id: Optional[str] = None
    model: Optional[str] = None
    kind: Optional[str] = None
    usage: Optional[Usage] = None
    summary: str = ""
    tokens_before: Optional[float] = None
    # Of an extension's message, and of a new name.
    content: Any = None
    name: Optional[str] = None
