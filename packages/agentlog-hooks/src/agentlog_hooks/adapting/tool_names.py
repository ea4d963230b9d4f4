"""The one vocabulary of tool families."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

Family = Literal[
    "shell",
    "read",
    "edit",
    "search",
    "web",
    "subagent",
    "dispatch",
    "skill",
    "todo",
    "question",
    "tool-search",
    "wait",
]


class ToolName(NamedTuple):
    """The fields of a `ToolCall` that its name decides."""

    family: str
    server: str | None = None
    bare_name: str | None = None


def mcp_tool(server: str, name: str) -> ToolName:
    return ToolName(f"mcp:{server}", server, name)


def classify(tool: str, families: Mapping[str, Family]) -> ToolName:
    """Return a tool's family, from its agent's table of lower-case names or an MCP prefix."""
    if family := families.get(tool.lower()):
        return ToolName(family)
    if tool.startswith("mcp__"):
        server, _, name = tool.removeprefix("mcp__").partition("__")
        if name:
            return mcp_tool(server, name)
    return ToolName("other")
