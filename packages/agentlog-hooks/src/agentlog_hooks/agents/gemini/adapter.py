"""Reading a Gemini CLI session. It translates nothing yet."""

from collections.abc import Iterator

from agentlog_hooks.reading import Batch, Reading

TESTED_VERSION = "0.72.0"


def read(reading: Reading) -> Iterator[Batch]:
    return iter(())
