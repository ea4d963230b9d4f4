"""Cline's files: a session's description, and a document of messages that it writes again whole."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, Optional

import msgspec
from msgspec import field

from agentlog_format import Count
from agentlog_hooks.adapting.wire import CamelWire, Wire, decode_or_none

# Stands for a document's start, up to the end of a message.
_OPENING = b'{"messages":[0'
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class Block(Wire):
    type: str
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    path: str = ""
    tool_use_id: str = ""
    # A text, which may be JSON, or a list.
    content: Any = None
    is_error: bool = False


class Model(Wire):
    id: str = ""
    provider: str = ""


class Metrics(CamelWire):
    """`input_tokens` includes the cache. The count of reasoning is nowhere."""

    input_tokens: Optional[Count] = None
    output_tokens: Optional[Count] = None
    cache_read_tokens: Optional[Count] = None
    cache_write_tokens: Optional[Count] = None
    cost: float = 0


class Metadata(CamelWire):
    display_role: Optional[str] = None
    # Of a compaction's summary.
    summary: Optional[str] = None
    tokens_before: Optional[float] = None
    generated_at: int = 0


class Message(CamelWire):
    role: str
    id: Optional[str] = None
    ts: Optional[int] = None
    content: Any = None
    model_info: Model = field(default_factory=Model)
    metrics: Optional[Metrics] = None
    metadata: Metadata = field(default_factory=Metadata)

    @property
    def blocks(self) -> list[Block]:
        if isinstance(self.content, str):
            return [Block("text", self.content)]
        return msgspec.convert(self.content or [], list[Block])


class Compaction(Wire):
    """What the model is sent since the last compaction. The first message is its summary."""

    messages: list[Message] = []


class _Document(Wire):
    messages: list[msgspec.Raw]


def is_damaged(path: Path) -> bool:
    content = path.read_bytes().removeprefix(_BYTE_ORDER_MARK) if path.is_file() else b""
    return bool(content) and not decode_or_none(content, _Document)


def split_messages(stream: IO[bytes], offset: int) -> Iterator[tuple[bytes, int]]:
    """Yield a document's messages from `offset` on, each with the offset of its end.

    Each time Cline writes the document, the earlier messages come out at the same offsets. So it
    can be read on like a file that grows. One that is still being written gives nothing.
    """
    rest, end = stream.read(), 0
    whole = _OPENING + rest if offset else rest.removeprefix(_BYTE_ORDER_MARK)
    if not (document := decode_or_none(whole, _Document)):
        return
    for message in map(bytes, document.messages[bool(offset) :]):
        end = rest.index(message, end) + len(message)
        yield message, offset + end
