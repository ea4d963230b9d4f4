"""Building tool calls, and the records that follow from a call's outcome."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from agentlog_format import Event, Request, ToolCall, UserMsg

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
    "plan",
    "question",
    "tool-search",
    "wait",
]


class ToolTable:
    """An agent's tools, given as each family's lower-case names with spaces between them.

    `path_arguments` are the arguments that may name the file that a call reads or edits.
    """

    def __init__(self, names: Mapping[Family, str], path_arguments: Sequence[str] = ()) -> None:
        self.families = {name: family for family in names for name in names[family].split()}
        self._path_arguments = path_arguments

    def new_call(
        self, call_id: str, tool: str, arguments: Any, at: datetime, message: str | None = None
    ) -> ToolCall:
        """Return a call with no outcome yet. `message` is the response that made it."""
        if not isinstance(arguments, dict):
            arguments = {} if arguments is None else {"input": arguments}
        family = self.families.get(tool.lower(), "other")
        call = ToolCall(t=at, id=call_id, message=message, tool=tool, input=arguments)
        call.family = family
        if family in ("read", "edit"):
            path = next(filter(None, map(arguments.get, self._path_arguments)), None)
            call.file = path if isinstance(path, str) else None
        elif tool.startswith("mcp__"):
            server, _, name = tool.removeprefix("mcp__").partition("__")
            if name:
                set_mcp_server(call, server, name)
        return call


def set_mcp_server(call: ToolCall, server: str, bare_name: str) -> None:
    """Mark a call as one to an MCP server, whose own name for the tool is `bare_name`."""
    call.family, call.server, call.bare_name, call.file = f"mcp:{server}", server, bare_name, None


def call_event(call: ToolCall, suffix: str, kind: str, data: dict[str, Any]) -> Event:
    """Return an event at the end of a call. Its id is the call's, followed by `suffix`."""
    at, record_id = call.ended or call.t, f"{call.id}{suffix}"
    return Event(t=at, id=record_id, origin=call.origin, kind=kind, data=data)


def refusal_event(call: ToolCall, suffix: str = ":rejected") -> Event:
    """Return the event for a call that the user refused."""
    return call_event(call, suffix, "tool-rejected", {"toolCallId": call.id})


def skill_event(call: ToolCall, name: object) -> Event:
    """Return the event for a call whose result is the text of a skill."""
    data = {"name": name, "chars": len(call.result or ""), "toolCallId": call.id}
    return call_event(call, ":skill", "skill-loaded", data)


def answer_prompt(call: ToolCall, words: str, suffix: str = ":answer") -> UserMsg:
    """Return the user's answer to a call, or their reason for refusing it, as a prompt."""
    at, record_id = call.ended or call.t, f"{call.id}{suffix}"
    return UserMsg(t=at, id=record_id, origin=call.origin, content=words)


def move_answer_to_prompt(call: ToolCall, words: str) -> UserMsg:
    """Return `answer_prompt`, and empty the call's result, which holds the same words.

    Left in the result too, the words would be logged even with the user's messages switched off.
    """
    call.result_chars, call.result = len(call.result or ""), ""
    return answer_prompt(call, words)


def search_request(call: ToolCall, model: str | None, searches: int) -> Request:
    """Return the request that a client makes to search the web. It records no tokens for it."""
    key = f"{call.id}:search"
    request = Request(t=call.ended or call.t, id=key, message=key, model=model)
    request.purpose, request.web_searches = "web search", searches
    return request
