"""Recognising a command that runs a coding agent without its terminal interface.

The policy keeps the session ids that such a command prints, even when it drops the output.
"""

from __future__ import annotations

from typing import NamedTuple

from agentlog_writer.privacy.shell_steps import Step


class _Client(NamedTuple):
    agent: str
    # Its command, and its name under `npx`.
    programs: tuple[str, ...]
    # The flags and subcommands that make it answer one prompt and exit.
    headless: tuple[str, ...]


_CLIENTS = (
    _Client("claude", ("claude", "claude-code"), ("-p", "--print")),
    _Client("codex", ("codex",), ("exec", "e", "review")),
    _Client("opencode", ("opencode", "opencode-ai"), ("run",)),
    _Client("gemini", ("gemini", "gemini-cli"), ("-p", "--prompt")),
    _Client("copilot", ("copilot",), ("-p", "--prompt")),
)
AGENT_IDS = tuple(client.agent for client in _CLIENTS)
SESSION_ID = r"(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|ses_[0-9A-Za-z]{20,40})"
_BY_PROGRAM = {program: client for client in _CLIENTS for program in client.programs}
_STARTS_NO_SESSION = {"--help", "-h", "--version", "login", "mcp"}


def names_agent(command: str) -> bool:
    """A quick test, which spares most command lines from being parsed."""
    return any(agent in command for agent in AGENT_IDS)


def launched_agent(step: Step) -> str | None:
    """Return the id of the agent that a step starts, if it starts one."""
    if not (client := _BY_PROGRAM.get(step.program)):
        return None
    words = split_options(step)
    is_headless = step.stdin is not None or any(flag in words for flag in client.headless)
    return client.agent if is_headless and _STARTS_NO_SESSION.isdisjoint(words) else None


def split_options(step: Step) -> list[str]:
    """Return a step's arguments, with each `--name=value` as two words."""
    words = []
    for word in step.arguments:
        words += word.split("=", 1) if word.startswith("--") else [word]
    return words
