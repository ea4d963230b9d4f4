"""What `init` has to tell a new user: the history that exists already, and hints, each once."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from agentlog_format.ids import full_id
from agentlog_hooks.adapting.stamps import listing
from agentlog_hooks.agents import AGENTS
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home
from agentlog_writer.home.files import file_key, write_atomically

NO_HOOKS = "it has no hooks; `agentlog sync` imports its sessions"


def unimported_sessions(home: Home) -> dict[str, int]:
    """Count, by agent id, the transcripts that were never imported. None of them is opened."""
    known = {entry.name for entry in listing(home.cursors.folder)}
    known.update(entry.name.partition(".")[0] for entry in listing(home.removals.folder))
    counts = {}
    for agent in AGENTS:
        # `sync` says what is wrong with a store.
        with suppress(AgentlogError, OSError):
            keys = {file_key(full_id(agent.id, each.key)) for each in agent.store.sources(None)}
            counts[agent.id] = len(keys - known)
    return {agent: count for agent, count in counts.items() if count}


def new_hints(home: Home, subject: str, hints: Sequence[str]) -> list[str]:
    """Return the hints that are new since the last call for a subject, and remember them all.

    So a hint is shown again only if its cause went away and came back.
    """
    path = home.hints / file_key(subject)
    shown = path.read_bytes().split() if path.is_file() else []
    keys = [file_key(hint).encode() for hint in hints]
    if keys != shown:
        write_atomically(path, b"\n".join(keys))
    return [hint for hint, key in zip(hints, keys) if key not in shown]
