"""Copilot CLI's tool calls: their outcome, and the files they changed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime

from agentlog_format import FileChange, Op, ToolCall
from agentlog_hooks.adapting import diffs
from agentlog_hooks.adapting.calls import ToolTable, set_mcp_server
from agentlog_hooks.adapting.patch_text import main_file, patched_files
from agentlog_hooks.adapting.wire import field_of
from agentlog_hooks.agents.copilot.wire import Data, ToolRequest

_TOOLS = ToolTable(
    {
        "shell": "bash powershell",
        "read": "view",
        "edit": "create edit apply_patch str_replace_editor",
        "search": "grep rg glob",
        "web": "web_fetch web_search",
        "subagent": "task",
        "skill": "skill",
        "todo": "update_todo",
        "plan": "exit_plan_mode",
        "question": "ask_user",
        "tool-search": "tool_search_tool",
        "wait": "read_bash read_powershell read_agent",
    },
    path_arguments=("path",),
)
_OPS: dict[str, Op] = {"create": "created", "delete": "deleted"}
_EXIT_CODE = re.compile(r"with exit code (-?\d{1,10})>\s*\Z")
_DIFF_PATHS = re.compile(r"^--- a/(.+)\n\+\+\+ b/(.+)$", re.MULTILINE)
_NO_FILE = "dev/null"
REFUSED = "The user rejected this tool call"
_FEEDBACK = f"{REFUSED}. User feedback: "
_ANSWER = re.compile(r"User (?:responded|selected):(.*)", re.DOTALL)
_PLAN_FEEDBACK = re.compile(
    r"Plan not approved\. User feedback:(.*)Please update the plan based on", re.DOTALL
)
# What the client writes in the user's place.
_DEFAULT_ANSWERS = (
    "The user is not available to respond and will review your work later.",
    "User requested changes but did not provide specific feedback.",
)


def new_call(request: ToolRequest, at: datetime, message: str) -> ToolCall:
    call = _TOOLS.new_call(request.tool_call_id, request.name, request.arguments, at, message)
    given = call.input or {}
    if request.mcp_server_name:
        set_mcp_server(call, request.mcp_server_name, request.mcp_tool_name or request.name)
    elif call.family == "shell" and not isinstance(given.get("command"), str):
        call.family = "other"
    elif call.family == "edit" and given.get("command") == "view":
        call.family = "read"
    elif call.family == "edit" and isinstance(patch := given.get("input"), str):
        call.file = main_file(patched_files(patch, None))
    return call


def may_hide_server(request: ToolRequest) -> bool:
    """An MCP tool is called `<server>-<tool>`. Older clients name the two only when it starts."""
    return "-" in request.name and not request.mcp_server_name


def output_of(data: Data) -> str:
    error = data.error.get("message") if isinstance(data.error, dict) else data.error
    return str((data.result and data.result.content) or error or "")


def finish_call(call: ToolCall, data: Data, at: datetime) -> None:
    """Give a call its outcome. To the client, a command that ran is a success however it ended."""
    call.ended, call.result = at, output_of(data)
    if data.shell_execution:
        call.exit_code = data.shell_execution.exit_code
    elif call.family == "shell" and (exited := _EXIT_CODE.search(call.result[-100:])):
        call.exit_code = int(exited[1])
    call.status = "completed" if data.success and not call.exit_code else "error"
    if not data.success and field_of(data.error, "code") in ("rejected", "denied"):
        call.cause = "rejected"


def user_words(call: ToolCall, data: Data) -> str:
    """Return the user's answer to a question, or what they said on refusing a call or a plan."""
    output, found = output_of(data), None
    if not data.success:
        return output.removeprefix(_FEEDBACK).strip() if output.startswith(_FEEDBACK) else ""
    if call.tool == "ask_user":
        # This version gives each field of a form a line of its own.
        shown = (data.result and data.result.detailed_content) or ""
        found = _ANSWER.match(shown) or _ANSWER.match(output)
    elif call.family == "plan":
        found = _PLAN_FEEDBACK.match(output)
    words = found[1].strip() if found else ""
    return "" if words.startswith(_DEFAULT_ANSWERS) else words


def changes_of(call: ToolCall, data: Data) -> Iterator[FileChange]:
    """Yield the changes of an edit that succeeded."""
    report = (data.result and data.result.detailed_content) or ""
    patches = f"\n{report}".split("\ndiff --git ")[1:]
    changes = [change for patch in patches for change in _reported(call, patch)]
    yield from changes
    known = {path for change in changes for path in (change.file, change.moved_from)}
    given = call.input or {}
    if not changes and call.file and "file_text" in given:
        yield diffs.file_change(
            call, call.file, "created", diffs.diff_of_texts("", str(given["file_text"]))
        )
    elif not changes and call.file and "old_str" in given:
        diff = diffs.diff_of_replacement(str(given["old_str"]), str(given.get("new_str") or ""))
        yield diffs.file_change(call, call.file, "modified", diff)
    else:
        for edit in data.file_edits or ():
            if edit.path.replace("\\", "/") not in known:
                yield diffs.file_change(call, edit.path, _OPS.get(edit.kind, "modified"), None)


def _reported(call: ToolCall, patch: str) -> Iterator[FileChange]:
    if not (paths := _DIFF_PATHS.search(patch)):
        return
    patch = patch.rstrip("\n")
    # Except in `create`, the client takes what follows a file's last newline for one more line.
    if "file_text" not in (call.input or {}) and patch.endswith(("\n+", "\n-")):
        patch = patch[:-2]
    diff, old, new = diffs.diff_of_patch(patch), paths[1], paths[2]
    if old == _NO_FILE:
        yield diffs.file_change(call, _absolute(new), "created", diff)
    elif new == _NO_FILE:
        yield diffs.file_change(call, _absolute(old), "deleted", diff)
    else:
        moved_from = _absolute(old) if old != new else None
        yield diffs.file_change(call, _absolute(new), "modified", diff, moved_from=moved_from)


def _absolute(path: str) -> str:
    """The client's diffs give absolute paths without their first slash."""
    return path.replace("\\", "/") if path[1:2] == ":" else f"/{path}"
