"""Recognising a command that runs a coding agent without its terminal interface.

The policy keeps the session ids that such a command prints, even when it drops the output.
"""

from __future__ import annotations

import re

from agentlog_writer.privacy.shell_steps import Step

# Each agent's command, with the flags and subcommands that make it answer one prompt and exit.
_HEADLESS = {
    "claude": ("-p", "--print"),
    "codex": ("exec", "e", "review"),
    "opencode": ("run",),
    "gemini": ("-p", "--prompt"),
    "copilot": ("-p", "--prompt"),
    "cursor": ("-p", "--print"),
    "pi": ("-p", "--print"),
    "cline": ("-a", "--act", "-p", "--plan", "-y", "--yolo", "--json", "--auto-approve"),
    "qwen": ("-p", "--prompt"),
    "kilo": ("run",),
}
# Other names of those commands, such as their packages' under npx.
_OTHER_NAMES = {
    "claude-code": "claude",
    "opencode-ai": "opencode",
    "gemini-cli": "gemini",
    "cursor-agent": "cursor",
    "pi-coding-agent": "pi",
    "qwen-code": "qwen",
    "kilocode": "kilo",
}
AGENT_IDS = tuple(_HEADLESS)
SESSION_ID = r"(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|ses_[0-9A-Za-z]{20,40})"
_STARTS_NO_SESSION = {"--help", "-h", "--version", "login", "mcp"}


def names_agent(command: str) -> bool:
    """A quick test, which spares most command lines from being parsed."""
    # Many words hold the letters of the shortest name.
    has_long_name = any(agent in command for agent in AGENT_IDS if agent != "pi")
    return has_long_name or ("pi" in command and bool(re.search(r"\bpi\b", command)))


def launched_agent(step: Step) -> str | None:
    """Return the id of the agent that a step starts, if it starts one."""
    agent = _OTHER_NAMES.get(step.program, step.program)
    if agent not in _HEADLESS:
        return None
    words = split_options(step)
    is_headless = step.stdin is not None or any(flag in words for flag in _HEADLESS[agent])
    return agent if is_headless and _STARTS_NO_SESSION.isdisjoint(words) else None


def split_options(step: Step) -> list[str]:
    """Return a step's arguments, with each `--name=value` as two words."""
    words = []
    for word in step.arguments:
        words += word.split("=", 1) if word.startswith("--") else [word]
    return words
