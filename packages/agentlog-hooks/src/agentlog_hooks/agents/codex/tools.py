"""Codex's tools: what a call asks for, and which files it changed."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec

from agentlog_format import FileChange, ToolCall
from agentlog_format.jsonl import DECODE_ERRORS
from agentlog_hooks.adapting.calls import ToolTable
from agentlog_hooks.adapting.diffs import diff_of_patch, diff_of_texts, file_change
from agentlog_hooks.adapting.patch_text import in_folder, main_file, patched_files
from agentlog_hooks.agents.codex import scripts, wire

SHELL, PATCH = "exec_command", "apply_patch"

_TOOLS = ToolTable(
    {
        "shell": f"{SHELL} shell shell_command local_shell container.exec",
        "edit": PATCH,
        "read": "read_file view_image",
        "search": "grep_files list_dir",
        "web": "web_search web__run",
        "subagent": "spawn_agent",
        "todo": "update_plan",
        "question": "request_user_input",
        "tool-search": "tool_search",
        "wait": "write_stdin wait wait_agent sleep",
    },
)
_SHELLS = ("sh", "powershell", "cmd")
# The client applies such a command itself, and starts no shell.
_PATCH_COMMAND = re.compile(r"\s*(?:cd\s+(\S+)\s*&&\s*)?apply_?patch\s")


def requested(item: wire.FunctionCall) -> tuple[str, Any]:
    """Return the tool and arguments of one of the model's calls."""
    name = item.name or str(item.__struct_config__.tag).removesuffix("_call")
    if item.namespace and item.namespace.startswith(("mcp__", "web")):
        name = f"{item.namespace.removesuffix('__')}__{name.removeprefix('_')}"
    if isinstance(item.arguments, str):
        try:
            return name, msgspec.json.decode(item.arguments)
        except DECODE_ERRORS:
            pass
    return name, item.arguments or item.input or item.action


def reported(report: wire.CallReport) -> tuple[str, Any]:
    """Return the tool and arguments of the call that a report is about."""
    if isinstance(report, wire.CommandReport):
        return SHELL, {"command": command_line(report.command)}
    if isinstance(report, wire.McpReport):
        asked = report.invocation or report
        return f"mcp__{asked.server}__{asked.tool}", asked.arguments
    return PATCH, {"files": list(getattr(report, "changes", ()))}


def new_call(call_id: str, tool: str, arguments: Any, at: datetime, cwd: str | None) -> ToolCall:
    if tool == scripts.TOOL and not (arguments is None or isinstance(arguments, dict)):
        # Under `command`, the privacy policy searches a script for the names of secret files.
        arguments = {"command": arguments}
    call = _TOOLS.new_call(call_id, tool, arguments, at)
    if call.family == "other":
        # A script names a tool together with its namespace.
        call.family = _TOOLS.families.get(tool.rpartition("__")[2], "other")
    arguments = call.input
    if call.family == "shell":
        given = arguments.pop("cmd", None) or arguments.get("command")
        arguments["command"] = command_line(given)
        if _PATCH_COMMAND.match(arguments["command"]):
            call.family = "edit"
    if call.family == "edit":
        call.file = main_file(_listed_files(arguments) or patched_files(*patch_of(call, cwd)))
    elif call.family == "read":
        path = arguments.get("path") or arguments.get("file_path")
        call.file = in_folder(cwd, path) if isinstance(path, str) else None
    elif tool == scripts.TOOL and (files := scripts.patched_files(str(arguments.get("command")))):
        arguments["files"] = files
    return call


def _listed_files(arguments: dict[str, Any]) -> list[str]:
    files = arguments.get("files")
    return [file for file in files if isinstance(file, str)] if isinstance(files, list) else []


def command_line(command: Any) -> str:
    """Return what a person would have typed: of `bash -lc LINE`, the line."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = list(map(str, command))
    is_shell = len(words) > 2 and words[0].lower().removesuffix(".exe").endswith(_SHELLS)
    if is_shell and words[-2].lower() in ("-lc", "-c", "-command", "/c"):
        return words[-1]
    if len(words) == 2 and words[0] in ("apply_patch", "applypatch"):
        return f"{words[0]} <<'EOF'\n{words[1].rstrip()}\nEOF"
    return shlex.join(words)


def patch_of(call: ToolCall, cwd: str | None) -> tuple[str, str | None]:
    """Return an edit's patch, and the folder that its paths start from."""
    given = call.input or {}
    patch = str(given.get("input") or given.get("command") or "")
    command = _PATCH_COMMAND.match(patch)
    for folder in (given.get("workdir"), command and command[1]):
        if isinstance(folder, str):
            cwd = in_folder(cwd, folder.strip("'\""))
    return patch, cwd


def reported_changes(call: ToolCall, report: wire.PatchReport) -> Iterator[FileChange]:
    for path, file in report.changes.items():
        if file.type == "add":
            yield file_change(call, path, "created", diff_of_texts("", file.content))
        elif file.type == "delete":
            yield file_change(call, path, "deleted", diff_of_texts(file.content, ""))
        else:
            diff, moved = diff_of_patch(file.unified_diff), file.move_path
            if diff.text or moved:
                yield file_change(call, moved or path, "modified", diff, moved_from=moved and path)
