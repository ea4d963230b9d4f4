"""Reading a Copilot CLI session. It translates nothing yet."""

from collections.abc import Iterator

from agentlog_hooks.reading import Batch, Reading

TESTED_VERSION = "1.0.102"


def read(reading: Reading) -> Iterator[Batch]:
    return iter(())
