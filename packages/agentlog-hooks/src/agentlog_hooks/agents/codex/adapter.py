"""Reading a Codex CLI thread."""

from collections.abc import Iterator

from agentlog_hooks.reading import Batch, Reading

TESTED_VERSION = "0.177.4"


def read(reading: Reading) -> Iterator[Batch]:
    yield from ()
