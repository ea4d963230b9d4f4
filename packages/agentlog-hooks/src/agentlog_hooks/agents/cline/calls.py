"""Cline's tools. One call can run several commands or read several files, each with a result."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from typing import Any

from agentlog_format import FileChange, Record, ToolCall
from agentlog_hooks.adapting.calls import (
    ToolTable,
    move_answer_to_prompt,
    refusal_event,
    skill_event,
)
from agentlog_hooks.adapting.diffs import diff_of_replacement, diff_of_texts, file_change
from agentlog_hooks.adapting.patch_text import changes_in_patch, main_file, patched_files
from agentlog_hooks.adapting.wire import decode_or_none, field_of, text_of_blocks

TOOLS = ToolTable(
    {
        "shell": "run_commands",
        "read": "read_files",
        "edit": "editor apply_patch",
        "search": "search_codebase",
        "web": "fetch_web_content web_search",
        "subagent": "spawn_agent team_run_task",
        "skill": "skills",
        "question": "ask_question",
        "wait": "team_await_runs",
    },
    path_arguments=("path",),
)
_EXIT_CODE = re.compile(r"Command exited with code (\d{1,9})")
_REFUSED = re.compile(r"rejected by the user|denied by user|User rejected")
_SHOWN_LINE = re.compile(r"(?m)^([-+])\d+: ?(.*)$")


def arguments_of(tool: str, given: Any) -> Any:
    """Return a call's input with its commands as one command line."""
    if tool != "run_commands":
        return given
    commands = given.get("commands", given) if isinstance(given, dict) else given
    return {"command": "\n".join(map(_command_line, _listed(commands)))}


def _command_line(command: Any) -> str:
    if not isinstance(command, dict):
        return str(command or "")
    arguments = shlex.join(map(str, _listed(command.get("args") or [])))
    return f"{command.get('command', '')} {arguments}".strip()


def file_of(call: ToolCall, folder: str | None) -> str | None:
    """Return the file to list a call under."""
    if call.tool == "apply_patch":
        return main_file(patched_files(str(field_of(call.input, "input")), folder))
    files = _listed(field_of(call.input, "files") or []) if call.family == "read" else []
    paths = (field_of(file, "path") or file for file in files)
    return main_file(path for path in paths if isinstance(path, str)) or call.file


def result_of(content: Any) -> tuple[str, list[str]]:
    """Return a result's text, and an error for each of its parts that failed."""
    looks_like_json = isinstance(content, str) and content.startswith(("{", "["))
    parts = _listed((decode_or_none(content, object) if looks_like_json else None) or content)
    if not all(isinstance(part, dict) and ("success" in part or "error" in part) for part in parts):
        return text_of_blocks(content), []
    failed = [part for part in parts if part.get("error") or part.get("success") is False]
    texts = (text_of_blocks(part.get("result")) or str(part.get("error") or "") for part in parts)
    return "\n".join(texts), [str(part.get("error")) for part in failed]


def outcome_records(call: ToolCall, errors: list[str], folder: str | None) -> Iterator[Record]:
    """Complete a call that has its result, and yield the records that follow from it."""
    if call.status == "error":
        if call.family == "shell" and (code := _EXIT_CODE.search("\n".join(errors))):
            call.exit_code = int(code[1])
        elif _REFUSED.search((call.result or "")[:300]):
            call.cause = "rejected"
            yield refusal_event(call)
    elif call.tool == "apply_patch":
        yield from changes_in_patch(call, str(field_of(call.input, "input")), folder)
    elif call.family == "edit" and call.file:
        yield _edit(call, call.file, call.result or "")
    elif call.family == "skill":
        yield skill_event(call, field_of(call.input, "skill"))
    elif call.family == "question" and call.result:
        yield move_answer_to_prompt(call, call.result)


def _edit(call: ToolCall, file: str, result: str) -> FileChange:
    old, new = (str(field_of(call.input, name) or "") for name in ("old_text", "new_text"))
    if result.startswith("File created"):
        return file_change(call, file, "created", diff_of_texts("", new))
    # The result shows whole lines, where the input may have only parts of them.
    if (shown := _SHOWN_LINE.findall(result)) and "\n... diff truncated" not in result:
        old, new = ("".join(f"{text}\n" for mark, text in shown if mark == each) for each in "-+")
    return file_change(call, file, "modified", diff_of_replacement(old, new))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
