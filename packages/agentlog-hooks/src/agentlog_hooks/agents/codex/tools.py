"""Codex's tools: what a call asks for, its outcome, and which files it changed."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple, Optional

import msgspec

from agentlog_format import FileChange, Integer, ToolCall
from agentlog_format.jsonl import DECODE_ERRORS
from agentlog_hooks.adapting.calls import ToolTable
from agentlog_hooks.adapting.diffs import diff_of_patch, diff_of_texts, file_change
from agentlog_hooks.adapting.patch_text import in_folder, main_file, patched_files
from agentlog_hooks.adapting.wire import decode_or_none, field_of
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

_SHELL_WORDS = r"""(?:[^'"\\\n]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")*"""
_HEADER_LINE = re.compile(
    r"(?:Exit code:|Process exited with code) (?P<exit_code>-?\d{1,10})\n"
    r"|(?:Process|Script) running with (?P<process>\w+ ID \w+)\n"
    r"|(?P<end>Output:(?:\n|$))"
    r"|(?:Chunk ID|Wall time|Original token count|Total output lines|Script [a-z]+"
    r"|Warning: truncated output)\b.*\n+"
    # The command may span lines, and quote a header. If it was cut short, its quotes do not match.
    rf"|Command: (?s:{_SHELL_WORDS}|.*?)\n(?=Chunk ID: |Wall time: )"
    # A field that is new to us.
    r"|[A-Z][\w ]{1,30}: .*\n(?=(?:[A-Z].*\n){0,8}Output:)"
)
# Outputs carry no flag for a failure: only the client's wording tells.
_FAILURE = re.compile(
    r"Script (?:failed|terminated)|unsupported (?:custom tool )?call|failed (?:to|in sandbox)\b"
    r"|unable to |err(?:or)?: |(?:execution|sandbox) error|command timed out|patch rejected"
    r"|[a-z][\w/ ]{0,30} (?:failed(?::| for )|is unavailable\b)|[a-z]+_[a-z_]+ must be "
    r"|approval policy is |This action was rejected|Automatic approval review "
    r"|[\w ]{1,20} blocked by PreToolUse|Full-history fork|`(?s:.*)` rejected: "
)
_SCRIPTED_EXIT = re.compile(r'\{"chunk_id":[^{}]*?"exit_code":(-?\d{1,10})[,}]')
_FAILURE_WINDOW = 300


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


class Outcome(NamedTuple):
    text: str
    failed: bool = False
    exit_code: Optional[int] = None
    cause: Optional[str] = None
    # The command or script outlived its call, and goes on as `session ID 7` or `cell ID 7`.
    process: Optional[str] = None


class _Exit(msgspec.Struct):
    exit_code: Integer


class _Wrapped(msgspec.Struct):
    """How earlier clients wrote a command's output."""

    output: str
    metadata: _Exit


def outcome_of_output(output: Any) -> Outcome:
    """Read one of several forms of header, then the output. An unknown form counts as success."""
    whole = _text_of(output)
    text, exit_code, process = _split_header(whole)
    if exit_code is None and text.startswith('{"output":'):
        if wrapped := decode_or_none(text, _Wrapped):
            text, exit_code = wrapped.output, wrapped.metadata.exit_code
    elif whole.startswith("Script completed") and (exited := _SCRIPTED_EXIT.match(text)):
        exit_code = int(exited[1])
    elif whole.startswith("Script failed") and exit_code == 0:
        exit_code = None  # It belongs to a command that ran before the script failed.
    if exit_code is not None or process:
        return Outcome(text, bool(exit_code), exit_code, process=process)
    if text.startswith("aborted") and len(text) < _FAILURE_WINDOW:
        return Outcome(text, True, cause="aborted")
    if "rejected by user" in text[:_FAILURE_WINDOW] and not whole.startswith("Script completed"):
        return Outcome(text, True, cause="rejected")
    return Outcome(text, bool(_FAILURE.match(whole)))


def outcome_of_report(report: wire.CallReport) -> Outcome:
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
    answer = result.get("Ok", result)
    is_error = field_of(answer, "isError")
    return Outcome(str(error or _text_of(answer)), bool(failed or error or is_error))


def _split_header(whole: str) -> tuple[str, Optional[int], Optional[str]]:
    """Return the output, exit code and process. A script's header may precede its command's."""
    exit_code, process, start = None, None, 0
    while line := _HEADER_LINE.match(whole, start):
        exit_code = int(line["exit_code"]) if line["exit_code"] else exit_code
        process, start = line["process"] or process, line.end()
        if line["end"] and (exit_code is not None or process):
            break
    return whole[start:], exit_code, process


def _text_of(content: Any) -> str:
    if isinstance(content, dict):
        content = content.get("content")
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    texts = (part.get("text", "(image)") for part in content if isinstance(part, dict))
    return "\n".join(str(text).removesuffix("\n") for text in texts)
