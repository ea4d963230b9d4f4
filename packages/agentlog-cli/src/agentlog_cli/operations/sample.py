"""A recorded sample to try commands on, kept apart from the user's own history."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from tempfile import TemporaryDirectory

from agentlog_format.layout import list_logs
from agentlog_hooks.agents import AGENTS
from agentlog_writer.home import Home


def has_history(home: Home) -> bool:
    """Tell whether any agent, or agentlog itself, has a session on this machine."""
    in_stores = (next(agent.store.sources(None), None) for agent in AGENTS)
    return bool(list_logs(home.sessions)) or any(in_stores)


@contextmanager
def sample_home() -> Iterator[Home]:
    """Yield a temporary home that holds the example logs."""
    with TemporaryDirectory() as folder:
        home = Home(folder)
        home.sessions.mkdir()
        for example in (files("agentlog_format") / "examples").iterdir():
            (home.sessions / example.name).write_bytes(example.read_bytes())
        yield home
