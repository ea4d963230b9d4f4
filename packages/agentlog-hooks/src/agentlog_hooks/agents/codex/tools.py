"""Codex's tools: what a call asks for, and how its output or report says that it went."""

from __future__ import annotations

import re
import shlex
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from agentlog_format import ToolCall
from agentlog_format.jsonl import DECODE_ERRORS
from agentlog_hooks.adapting.patch_text import in_folder, main_file, patched_files
from agentlog_hooks.adapting.tool_names import Family, classify
from agentlog_hooks.agents.codex import patches, scripts, wire

SHELL, PATCH = "exec_command", "apply_patch"

_FAMILIES: dict[str, Family] = {
    SHELL: "shell",
    "shell": "shell",
    "shell_command": "shell",
    "local_shell": "shell",
    "container.exec": "shell",
    PATCH: "edit",
    "read_file": "read",
    "view_image": "read",
    "grep_files": "search",
    "list_dir": "search",
    "web_search": "web",
    "web__run": "web",
    "spawn_agent": "subagent",
    "update_plan": "todo",
    "request_user_input": "question",
    "tool_search": "tool-search",
    "write_stdin": "wait",
    "wait": "wait",
    "wait_agent": "wait",
    "sleep": "wait",
}
# The client applies such a command itself, and starts no shell.
_PATCH_COMMAND = re.compile(r"\s*(?:cd\s+(\S+)\s*&&\s*)?apply_?patch\s")
_HEADER_LINE = re.compile(
    r"(?:Chunk ID|Wall time|Original token count|Total output lines|Script [a-z]+)\b.*\n"
    r"|(?:Exit code:|Process exited with code) (-?\d{1,10})\n"
    r"|Process running with session ID (\d+)\n|Output:\n*?(?:\n|$)"
)
# Outputs carry no flag for a failure: only the client's wording tells.
_FAILURE = re.compile(
    r"Script (?:failed|terminated)|unsupported (?:custom tool )?call|failed to |unable to "
    r"|err(?:or)?: |[\w ]{1,30} (?:failed|is unavailable)\b"
)
_SCRIPTED_EXIT = re.compile(r'\{"chunk_id":[^{}]*?"exit_code":(-?\d{1,10})[,}]')
_FAILURE_WINDOW = 300


class Outcome(NamedTuple):
    text: str
    failed: bool = False
    exit_code: int | None = None
    cause: str | None = None
    # The command outlived the call that started it, and goes on as this process.
    process: str | None = None
    script_runs: bool = False


def requested(item: wire.Call) -> tuple[str, Any]:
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


def reported(report: wire.Report) -> tuple[str, Any]:
    """Return the tool and arguments of the call that a report is about."""
    if isinstance(report, wire.CommandReport):
        return SHELL, {"command": command_line(report.command)}
    if isinstance(report, wire.McpReport):
        asked = report.invocation or report
        return f"mcp__{asked.server}__{asked.tool}", asked.arguments
    return PATCH, {"files": list(getattr(report, "changes", ()))}


def new_call(call_id: str, tool: str, arguments: Any, at: datetime, cwd: str | None) -> ToolCall:
    if not isinstance(arguments, dict):
        # Under `command`, the policy searches a script for the names of secret files.
        key = "command" if tool == scripts.TOOL else "input"
        arguments = {} if arguments is None else {key: arguments}
    family, server, bare_name = classify(tool, _FAMILIES)
    if family == "other":
        # A script names a tool together with its namespace.
        family = _FAMILIES.get(tool.rpartition("__")[2], family)
    call = ToolCall(
        t=at,
        id=call_id,
        tool=tool,
        family=family,
        server=server,
        bare_name=bare_name,
        input=arguments,
    )
    if family == "shell":
        given = arguments.pop("cmd", None) or arguments.get("command")
        arguments["command"] = command_line(given)
        if _PATCH_COMMAND.match(arguments["command"]):
            call.family = "edit"
    if call.family == "edit":
        files = arguments.get("files") or patched_files(*patch_of(call, cwd))
        call.file = main_file(files)
    elif family == "read":
        path = arguments.get("path") or arguments.get("file_path")
        call.file = in_folder(cwd, path) if isinstance(path, str) else None
    elif tool == scripts.TOOL:
        call.file = patches.secret_file_in_script(str(arguments.get("command")))
    return call


def command_line(command: Any) -> str:
    """Return what a person would have typed: of `bash -lc LINE`, the line."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = list(map(str, command))
    if len(words) > 2 and words[-2].lower() in ("-lc", "-c", "-command", "/c") and _is_shell(words):
        return words[-1]
    if len(words) == 2 and words[0] in ("apply_patch", "applypatch"):
        return f"{words[0]} <<'EOF'\n{words[1].rstrip()}\nEOF"
    return shlex.join(words)


def _is_shell(words: list[str]) -> bool:
    return words[0].lower().removesuffix(".exe").endswith(("sh", "powershell", "cmd"))


def patch_of(call: ToolCall, cwd: str | None) -> tuple[str, str | None]:
    """Return an edit's patch, and the folder that its paths start from."""
    given = call.input or {}
    patch = str(given.get("input") or given.get("command") or "")
    command = _PATCH_COMMAND.match(patch)
    for folder in (given.get("workdir"), command and command[1]):
        if isinstance(folder, str):
            cwd = in_folder(cwd, folder.strip("'\""))
    return patch, cwd


def text_of(content: Any) -> str:
    if isinstance(content, dict):
        content = content.get("content")
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    texts = (part.get("text", "(image)") for part in content if isinstance(part, dict))
    return "\n".join(str(text).removesuffix("\n") for text in texts)


def outcome_of_output(output: Any) -> Outcome:
    """Read what the model was told: a header in one of several forms, then the output."""
    whole = text_of(output)
    exit_code, process, start = None, None, 0
    while header := _HEADER_LINE.match(whole, start):
        exit_code = int(header[1]) if header[1] else exit_code
        process, start = header[2] or process, header.end()
        if header[0].startswith("Output") and (exit_code is not None or process):
            break
    text = whole[start:]
    if exit_code is None and text.startswith('{"output":'):
        text, exit_code = _unwrapped(text)
    elif whole.startswith("Script completed") and (exited := _SCRIPTED_EXIT.match(text)):
        exit_code = int(exited[1])
    if exit_code is not None or process:
        return Outcome(text, bool(exit_code), exit_code, process=process)
    if text.startswith("aborted") and len(text) < _FAILURE_WINDOW:
        return Outcome(text, True, cause="aborted")
    if "rejected by user" in text[:_FAILURE_WINDOW] and not whole.startswith("Script completed"):
        return Outcome(text, True, cause="rejected")
    return Outcome(text, bool(_FAILURE.match(whole)), script_runs=whole.startswith("Script run"))


def _unwrapped(text: str) -> tuple[str, int | None]:
    try:
        fields = msgspec.json.decode(text)
        return str(fields["output"]), int(fields["metadata"]["exit_code"])
    except (*DECODE_ERRORS, KeyError, TypeError):
        return text, None


def outcome_of_report(report: wire.Report) -> Outcome:
    failed = report.status in ("failed", "declined")
    cause = "rejected" if report.status == "declined" else None
    if isinstance(report, wire.CommandReport):
        exit_code = None if cause else report.exit_code
        return Outcome(report.aggregated_output or "", failed or bool(exit_code), exit_code, cause)
    if isinstance(report, wire.PatchReport):
        text = (report.stdout or "") + (report.stderr or "")
        return Outcome(text, failed or not report.success, cause=cause)
    assert isinstance(report, wire.McpReport)
    result = report.result or {}
    error = result.get("Err") or (report.error or {}).get("message")
    result = result.get("Ok", result)
    return Outcome(str(error or text_of(result)), bool(failed or error or result.get("isError")))
