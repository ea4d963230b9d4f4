"""The registry of agents, and what the modules in each agent's folder provide.

Every agent has `store` and `adapter`. One with hooks also has `triggers`, and `installer` with an
`INSTALLER` and perhaps an `MCP_SERVER`. Only `adapter` may import msgspec at load, because clients
wait for the others. A module that serves several agents has `for_agent(id)`, which returns an
object with those names.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

from agentlog_writer.errors import AgentlogError

if TYPE_CHECKING:
    from agentlog_format import FileChange, Record
    from agentlog_hooks.adapting.contracts import Source, Trigger
    from agentlog_hooks.adapting.reading import Adapter
    from agentlog_hooks.installing.mcp_servers import McpServer
    from agentlog_writer.home.checkouts import Checkout


class Installer(Protocol):
    """Registers hooks in a repository. Paths returned are relative to `root`."""

    def install(self, root: str, shared: bool) -> list[str]:
        """Add our hooks, changing nothing if they are there, and return the files they are in."""

    def uninstall(self, root: str) -> list[str]:
        """Remove our hooks and nothing else, and return the files they were in."""

    def installed(self, root: str) -> list[str]:
        """Return the files that hold our hooks."""

    def advice(self, checkout: Checkout, cwd: str) -> list[str]:
        """Return a line for each obstacle to recording all of a session started in `cwd`."""

    def for_user(self) -> tuple[Installer, str]:
        """Return the installer of the hooks that run in every folder, and the `root` to give it."""


class Triggers(Protocol):
    """Understands hook payloads."""

    def parse(self, payload: dict[str, Any], arguments: Sequence[str]) -> Trigger | None:
        """Return what to read, or None if the event is not ours to record. Write nothing."""

    def changes(self, payload: dict[str, Any]) -> list[FileChange]:
        """Return a call's changes. Needed only if `parse` ever sets `has_changes`."""

    def usage(self, payload: dict[str, Any]) -> list[Record]:
        """Return a turn's token counts. Needed only if `parse` ever sets `has_usage`."""

    def is_sender(self, payload: dict[str, Any]) -> bool:
        """Tell whether this agent sent a payload. Needed only if its row has `also_runs`."""


class Store(Protocol):
    """Finds conversations, without reading them. A `user_home` overrides the environment."""

    # Raising it makes the next sync read every transcript again and append what was missed.
    PARSER_VERSION: int

    def location(self, user_home: Path | None) -> Path:
        """Return the folder where the agent keeps its data."""

    def sources(self, user_home: Path | None) -> Iterator[Source]:
        """Yield every conversation there."""

    def find(self, locator: str) -> list[Source]:
        """Return the conversations that a trigger's locator stands for."""


class Agent(NamedTuple):
    """One coding agent. `resume` is its command to reopen a session, whose id replaces `{id}`."""

    id: str
    name: str
    default_persona: str
    project_folder: str | None
    variables: tuple[str, ...]
    resume: tuple[str, ...]
    # The agent whose folder of modules it shares, because it is built on that one.
    built_on: str | None = None
    # The other agents whose hooks it runs too.
    also_runs: tuple[str, ...] = ()
    # True if its records are dated by when they were seen, which a later reading cannot improve.
    guesses_times: bool = False

    def _module_name(self, name: str) -> str:
        return f"{__name__}.{self.built_on or self.id}.{name}"

    def _module(self, name: str) -> Any:
        module = import_module(self._module_name(name))
        return module.for_agent(self.id) if hasattr(module, "for_agent") else module

    @property
    def installer(self) -> Installer | None:
        """None for an agent without hooks, which only `sync` captures."""
        from importlib.util import find_spec

        has_hooks = find_spec(self._module_name("installer"))
        return self._module("installer").INSTALLER if has_hooks else None

    @property
    def mcp_server(self) -> McpServer | None:
        """None for an agent with which `init --mcp` cannot register the server."""
        return getattr(self._module("installer"), "MCP_SERVER", None) if self.installer else None

    @property
    def triggers(self) -> Triggers:
        return cast("Triggers", self._module("triggers"))

    @property
    def store(self) -> Store:
        return cast("Store", self._module("store"))

    @property
    def adapter(self) -> Adapter:
        return cast("Adapter", self._module("adapter"))

    def is_present(self, root: str | None = None) -> bool:
        """Tell whether the user has this agent: on PATH, or by its folders."""
        import shutil

        in_project = root and self.project_folder and os.path.join(root, self.project_folder)
        return bool(
            shutil.which(self.resume[0])
            or self.store.location(None).exists()
            or (in_project and os.path.isdir(in_project))
        )

    def user_hook_files(self) -> list[str]:
        """Return the absolute paths of the user's own settings that hold our hooks."""
        if not self.installer:
            return []
        installer, root = self.installer.for_user()
        return [os.path.join(root, name) for name in installer.installed(root)]


AGENTS = (
    Agent(
        id="claude",
        name="Claude Code",
        default_persona="Claude",
        project_folder=".claude",
        variables=("CLAUDE_CONFIG_DIR",),
        resume=("claude", "--resume", "{id}"),
    ),
    Agent(
        id="opencode",
        name="OpenCode",
        default_persona="OpenCode",
        project_folder=".opencode",
        variables=("OPENCODE_DB", "XDG_DATA_HOME"),
        resume=("opencode", "--session", "{id}"),
    ),
    Agent(
        id="codex",
        name="Codex CLI",
        default_persona="Codex",
        project_folder=".codex",
        variables=("CODEX_HOME",),
        resume=("codex", "resume", "{id}"),
    ),
    Agent(
        id="gemini",
        name="Gemini CLI",
        default_persona="Gemini",
        project_folder=".gemini",
        variables=("GEMINI_CLI_HOME",),
        resume=("gemini", "--resume", "{id}"),
    ),
    Agent(
        id="copilot",
        name="Copilot CLI",
        default_persona="Copilot",
        project_folder=None,
        variables=("COPILOT_HOME",),
        resume=("copilot", "--resume={id}"),
    ),
    Agent(
        id="cursor",
        name="Cursor",
        default_persona="Cursor",
        project_folder=".cursor",
        variables=("CURSOR_CONFIG_DIR",),
        resume=("cursor-agent", "--resume", "{id}"),
        also_runs=("claude",),
        guesses_times=True,
    ),
    Agent(
        id="vscode",
        name="VS Code",
        default_persona="Copilot",
        project_folder=None,
        variables=("XDG_CONFIG_HOME", "APPDATA"),
        # It has no option that opens a chat.
        resume=("code", "."),
        also_runs=("copilot", "claude"),
    ),
    Agent(
        id="pi",
        name="Pi",
        default_persona="Pi",
        project_folder=".pi",
        variables=("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"),
        resume=("pi", "--session", "{id}"),
    ),
    Agent(
        id="cline",
        name="Cline",
        default_persona="Cline",
        project_folder=".cline",
        variables=("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR"),
        resume=("cline", "--id", "{id}"),
    ),
    Agent(
        id="qwen",
        name="Qwen Code",
        default_persona="Qwen",
        project_folder=".qwen",
        variables=("QWEN_RUNTIME_DIR", "QWEN_HOME"),
        resume=("qwen", "--resume", "{id}"),
    ),
    Agent(
        id="kilo",
        name="Kilo",
        default_persona="Kilo",
        project_folder=".kilo",
        variables=("KILO_DB", "XDG_DATA_HOME"),
        resume=("kilo", "--session", "{id}"),
        built_on="opencode",
    ),
)


def find_agent(agent_id: str) -> Agent:
    """Return the agent with this id, or raise an error that lists the known ones."""
    for agent in AGENTS:
        if agent.id == agent_id:
            return agent
    known = ", ".join(agent.id for agent in AGENTS)
    raise AgentlogError(f"{agent_id!r} is not an agent that agentlog records; choose from {known}")
