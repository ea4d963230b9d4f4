"""Help for an agent's `wire` module, which describes what the client writes.

A struct lists only the fields that the adapter uses. The others stay undecoded, for speed.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Any, Optional, TypeVar, Union

import msgspec

from agentlog_format.jsonl import DECODE_ERRORS, LineDecoder
from agentlog_format.times import plausible

T = TypeVar("T")


class Wire(msgspec.Struct, gc=False):
    """Something that a client wrote."""


class CamelWire(Wire, rename="camel"):
    """Something that a client wrote, with its field names in camel case."""


class Timestamped(Wire, kw_only=True):
    """Something with a time. If the year is absurd, its line counts as damaged."""

    timestamp: Optional[datetime] = None

    def __post_init__(self) -> None:
        self.timestamp = self.timestamp and plausible(self.timestamp)


class FallbackDecoder(LineDecoder[T]):
    """Gives a line that does not fit `shape` to `fallback`, as when its type is new to us.

    The line counts as damaged if `fallback` raises a KeyError, TypeError or ValueError.
    """

    def __init__(self, shape: Any, fallback: Callable[[bytes], T]) -> None:
        super().__init__(shape)
        self._fallback = fallback
        self._recovered: list[T] = []

    def decode(self, line: bytes) -> list[T]:
        self._recovered = []
        return super().decode(line) + self._recovered

    def reject(self, document: bytes, reason: str) -> None:
        try:
            self._recovered.append(self._fallback(document))
        except (*DECODE_ERRORS, KeyError, TypeError):
            self.damaged += 1


def decode_or_none(text: Union[str, bytes], shape: type[T]) -> Optional[T]:
    """Return the JSON in a text, such as a tool's result, or None if it does not have the shape."""
    try:
        return msgspec.json.decode(text, type=shape) if text else None
    except DECODE_ERRORS:
        return None


def field_of(value: Any, name: str) -> Any:
    """Return a field of a value that may be no object at all."""
    return value.get(name) if isinstance(value, dict) else None


def count_without(total: Optional[float], *included: Optional[float]) -> Optional[int]:
    """Return a token count less the counts that it includes: in a log, counts never overlap."""
    return None if total is None else max(int(total - sum(filter(None, included))), 0)


def text_of_blocks(content: Any) -> str:
    """Return a message's content, a string or a list of text and image blocks, as one text."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    texts = ("(image)" if field_of(b, "type") == "image" else field_of(b, "text") for b in content)
    return "\n".join(text for text in texts if text and isinstance(text, str))
