"""Guessing a session's folder, for a client that records only a hash or a lossy form of it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from agentlog_hooks.adapting.reading import Reading

_PATH_ARGUMENT = re.compile(rb'(?:path|Path|directory)"\s*:\s*("(?:[^"\\]|\\.){1,1000}")')
_SEARCHED_BYTES = 1 << 20


def likely_folders(reading: Reading, transcript: str) -> Iterator[str]:
    """Yield the known repositories, then each path that a call names and the folders above it."""
    yield from reading.known_folders()
    with open(transcript, "rb") as stream:
        quoted = set(_PATH_ARGUMENT.findall(stream.read(_SEARCHED_BYTES)))
    for text in sorted(quoted):
        with suppress(ValueError):
            path = json.loads(text)
            yield path
            yield from (path[: separator.start()] for separator in re.finditer(r"[/\\]", path))
