"""The registry of agents. Each has a folder here with the four modules of `contracts`."""

from __future__ import annotations

import os
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, cast

from agentlog_writer.errors import AgentlogError

if TYPE_CHECKING:
    from agentlog_hooks.adapting.contracts import Installer, Store, Triggers
    from agentlog_hooks.adapting.reading import Adapter


class Agent(NamedTuple):
    """One coding agent. `resume` is its command to reopen a session, whose id replaces `{id}`."""

    id: str
    name: str
    default_persona: str
    command: str
    project_folder: str | None
    variables: tuple[str, ...]
    resume: tuple[str, ...]

    def _module(self, name: str) -> object:
        return import_module(f"{__name__}.{self.id}.{name}")

    @property
    def installer(self) -> Installer:
        return cast("Installer", self._module("installer"))

    @property
    def triggers(self) -> Triggers:
        return cast("Triggers", self._module("triggers"))

    @property
    def store(self) -> Store:
        return cast("Store", self._module("store"))

    @property
    def adapter(self) -> Adapter:
        return cast("Adapter", self._module("adapter"))

    def is_present(self, root: str) -> bool:
        """Tell whether the user has this agent: on PATH, or by its folders."""
        import shutil

        return bool(
            shutil.which(self.command)
            or self.store.location(None).exists()
            or (self.project_folder and os.path.isdir(os.path.join(root, self.project_folder)))
        )


AGENTS = (
    Agent(
        id="claude",
        name="Claude Code",
        default_persona="Claude",
        command="claude",
        project_folder=".claude",
        variables=("CLAUDE_CONFIG_DIR",),
        resume=("claude", "--resume", "{id}"),
    ),
    Agent(
        id="opencode",
        name="OpenCode",
        default_persona="OpenCode",
        command="opencode",
        project_folder=".opencode",
        variables=("OPENCODE_DB", "XDG_DATA_HOME"),
        resume=("opencode", "--session", "{id}"),
    ),
    Agent(
        id="codex",
        name="Codex CLI",
        default_persona="Codex",
        command="codex",
        project_folder=".codex",
        variables=("CODEX_HOME",),
        resume=("codex", "resume", "{id}"),
    ),
    Agent(
        id="gemini",
        name="Gemini CLI",
        default_persona="Gemini",
        command="gemini",
        project_folder=".gemini",
        variables=("GEMINI_CLI_HOME",),
        resume=("gemini", "--resume", "{id}"),
    ),
    Agent(
        id="copilot",
        name="Copilot CLI",
        default_persona="Copilot",
        command="copilot",
        project_folder=None,
        variables=("COPILOT_HOME",),
        resume=("copilot", "--resume={id}"),
    ),
)


def find_agent(agent_id: str) -> Agent:
    """Return the agent with this id, or raise an error that lists the known ones."""
    for agent in AGENTS:
        if agent.id == agent_id:
            return agent
    known = ", ".join(agent.id for agent in AGENTS)
    raise AgentlogError(f"{agent_id!r} is not an agent that agentlog records; choose from {known}")
