"""The command that reopens a session. Its id and folder may come from someone else's log."""

from __future__ import annotations

import os
import re
import shlex
from typing import NamedTuple

from agentlog_hooks.agents import find_agent
from agentlog_query.history import History
from agentlog_writer.errors import AgentlogError

# No agent's ids go beyond this, and one that started with a dash would be read as an option.
_PLAIN_ID = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,199}"


class ResumeCommand(NamedTuple):
    """`folder` is None if neither the session's folder nor its repository is on this machine."""

    session: str
    agent: str
    project_dir: str | None
    folder: str | None
    arguments: list[str]
    command: str


def resumption(history: History, session_id: str) -> ResumeCommand:
    """Return how to reopen a session, or the one that a subagent worked for."""
    session = history.session(history.top_session(session_id))
    # The agent may still have a parent that was never logged, or was pruned.
    session_id = session.parent or session.session
    agent_id, _, native = session_id.partition(":")
    agent = find_agent(agent_id)
    if not re.fullmatch(_PLAIN_ID, native):
        raise AgentlogError(
            f"{native[:80]!r} is not an id that {agent.name} gives, so it cannot be resumed;"
            " `agentlog show` prints the session"
        )
    arguments = [word.replace("{id}", native) for word in agent.resume]
    folder = next(filter(_is_usable, (session.project_dir, session.repo_root)), None)
    command = " ".join(arguments)
    if folder:
        command = _in_folder(folder, command)
    return ResumeCommand(session_id, agent.id, session.project_dir, folder, arguments, command)


def has_transcript(session_id: str) -> bool:
    """Tell whether the agent's own record of a session is on this machine. A log is not enough."""
    agent_id, _, native = session_id.partition(":")
    return any(source.key == native for source in find_agent(agent_id).store.sources(None))


def _is_usable(folder: str | None) -> bool:
    if not (folder and folder.isprintable() and os.path.isabs(folder)):
        return False
    # Merely looking at a Windows share signs in to it, and fish reads \' inside single quotes.
    is_unsafe = re.match(r"[\\/]{2}", folder) if os.name == "nt" else "\\" in folder
    return not is_unsafe and os.path.isdir(folder)


def _in_folder(folder: str, command: str) -> str:
    if os.name != "nt":
        return f"cd {shlex.quote(folder)} && {command}"
    # PowerShell also ends a string at a typographic quote.
    quoted = re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", folder)
    return f"Set-Location -LiteralPath '{quoted}'; {command}"
