"""Reading an OpenCode session."""

from collections.abc import Iterator

from agentlog_hooks.reading import Batch, Reading

TESTED_VERSION = "2.2.5"


def read(reading: Reading) -> Iterator[Batch]:
    return iter(())
