"""Putting markers in the place of secrets."""

from __future__ import annotations

from collections.abc import Iterator

from agentlog_writer.privacy.secrets._rule import Span
from agentlog_writer.privacy.secrets._values import MARKER_START, compiled

_MARKER = rb"\[REDACTED:[a-z0-9-]{1,30}\]"


def replace_spans(text: bytes, spans: list[Span]) -> bytes:
    """Replace spans, joining those that overlap. Of two that start together the first names both.

    Markers already in the text stay, as do line breaks and the diff markers after them.
    """
    markers = compiled(_MARKER).finditer(text)
    marker = next(markers, None)
    pieces, done = [], 0
    for start, end, kind in _joined(spans):
        start = max(start, done)
        while marker and marker.start() < end:
            if marker.end() > start:
                head = text[start : marker.start()]
                pieces += [text[done:start], _mask(head, kind)]
                done = max(start, marker.start())
                start = marker.end()
            if marker.end() > end:
                break
            marker = next(markers, None)
        if start < end:
            pieces += [text[done:start], _mask(text[start:end], kind)]
            done = end
    return b"".join([*pieces, text[done:]])


def _joined(spans: list[Span]) -> Iterator[Span]:
    ordered = sorted(spans, key=lambda span: span[0])
    start, end, kind = ordered[0]
    for span in ordered:
        if span[0] < end:
            end = max(end, span[1])
        else:
            yield start, end, kind
            start, end, kind = span
    yield start, end, kind


def _mask(secret: bytes, kind: str) -> bytes:
    marker = MARKER_START + kind.encode() + b"]"
    if b"\n" not in secret:
        return marker if secret else b""
    first, *others = secret.split(b"\n")
    lines = [marker if first else b""]
    for line in others:
        kept = compiled(rb"@@[-+\d, ]*@@|[-+ ]?").match(line)[0]  # type: ignore[index]
        lines.append(kept if kept == line else kept + marker)
    return b"\n".join(lines)
