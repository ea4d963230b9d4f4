"""A recorded sample to try commands on, kept apart from the user's own history."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from agentlog_format.layout import SESSIONS, home_folder, list_logs
from agentlog_hooks.agents import AGENTS


def has_history() -> bool:
    """Tell whether any agent, or agentlog itself, has a session on this machine."""
    in_stores = (next(agent.store.sources(None), None) for agent in AGENTS)
    return bool(list_logs(home_folder() / SESSIONS)) or any(in_stores)


@contextmanager
def sample_home() -> Iterator[None]:
    """Within the block, agentlog's home is a temporary one that holds the example logs."""
    before = os.environ.get("AGENTLOG_HOME", "")
    with TemporaryDirectory() as folder:
        Path(folder, SESSIONS).mkdir()
        for example in (files("agentlog_format") / "examples").iterdir():
            Path(folder, SESSIONS, example.name).write_bytes(example.read_bytes())
        os.environ["AGENTLOG_HOME"] = folder
        try:
            yield
        finally:
            os.environ["AGENTLOG_HOME"] = before
