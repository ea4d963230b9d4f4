"""Cline's files: a session's description, and a document of messages that it writes again whole."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Optional

import msgspec
from msgspec import field

from agentlog_format import Count
from agentlog_hooks.adapting.wire import CamelWire, Wire

_BEFORE_FIRST = re.compile(r'"messages"\s*:\s*\[\s*')
_BEFORE_NEXT = re.compile(r"\s*,\s*")
_END = re.compile(r"\s*\]")
_parse = json.JSONDecoder(strict=False, parse_int=len).raw_decode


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


def is_cut_short(path: Path, offset: int) -> bool:
    """Tell whether a document lacks the end of its list, where reading has stopped."""
    with suppress(FileNotFoundError), path.open("rb") as stream:
        stream.seek(offset)
        rest = stream.read().decode("latin-1")
        found = None if offset else _BEFORE_FIRST.search(rest)
        return bool(offset or rest) and not _END.match(rest, found.end() if found else 0)
    return False


def split_messages(stream: IO[bytes], offset: int) -> Iterator[tuple[bytes, int]]:
    """Yield a document's whole messages from `offset` on, each with the offset of its end.

    Each time Cline writes the document, the earlier messages come out at the same offsets. So it
    can be read on like a file that grows.
    """
    # Only the boundaries matter here, and in Latin-1 a character is a byte.
    rest = stream.read().decode("latin-1")
    before = _BEFORE_NEXT.match(rest) if offset else _BEFORE_FIRST.search(rest)
    with suppress(ValueError, RecursionError):
        while before:
            _, end = _parse(rest, before.end())
            yield rest[before.end() : end].encode("latin-1"), offset + end
            before = _BEFORE_NEXT.match(rest, end)
