"""Qwen Code's tools, and what their results show."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from agentlog_format import Record, ToolCall
from agentlog_hooks.adapting.calls import (
    ToolTable,
    move_answer_to_prompt,
    refusal_event,
    skill_event,
)
from agentlog_hooks.adapting.diffs import (
    diff_of_patch,
    diff_of_replacement,
    diff_of_texts,
    file_change,
)
from agentlog_hooks.adapting.todos import whole_list_event
from agentlog_hooks.adapting.wire import field_of
from agentlog_hooks.agents.qwen.wire import CallResult, FunctionCall

TOOLS = ToolTable(
    {
        "shell": "run_shell_command",
        "read": "read_file read_many_files",
        "edit": "edit replace write_file notebook_edit",
        "search": "glob grep_search search_file_content list_directory",
        "web": "web_fetch web_search",
        "subagent": "agent task",
        "skill": "skill",
        "todo": "todo_write",
        "plan": "exit_plan_mode",
        "question": "ask_user_question",
        "tool-search": "tool_search",
    },
    path_arguments=("file_path", "absolute_path", "notebook_path"),
)
_EXIT_CODE = re.compile(r"\nExit Code: (-?\d{1,9})\n")
_REFUSED = "User did not allow tool call"
_ANSWERED = "User has provided the following answers:"


def tool_and_arguments(call: FunctionCall) -> tuple[str, Any]:
    """A tool that is not loaded yet is called through `tool_call`."""
    name = field_of(call.args, "name")
    is_bridged = call.name == "tool_call" and isinstance(name, str)
    return (name, call.args.get("arguments")) if is_bridged else (call.name, call.args)


def outcome_records(call: ToolCall, reported: CallResult) -> Iterator[Record]:
    """Complete a call that has its result, and yield the records that follow from it."""
    text = call.result or ""
    # Older releases say only in the text that a command failed.
    if call.family == "shell" and (codes := _EXIT_CODE.findall(text[-2000:])):
        call.exit_code = int(codes[-1])
        call.status = "error" if call.exit_code else call.status
    if reported.status == "cancelled":
        call.status, call.cause = "error", "rejected" if _REFUSED in text else "aborted"
        if call.cause == "rejected":
            yield refusal_event(call)
    if call.status == "error":
        return
    if call.family == "edit" and call.file:
        yield _change(call, call.file, reported.result_display)
    elif call.family == "skill":
        yield skill_event(call, field_of(call.input, "skill"))
    elif call.family == "question" and text.startswith(_ANSWERED):
        yield move_answer_to_prompt(call, text.removeprefix(_ANSWERED).strip())
    yield from whole_list_event(call, "todos", "content")


def _change(call: ToolCall, file: str, shown: Any) -> Record:
    """A subagent's transcript lacks the diff that was shown."""
    given, patch = call.input or {}, field_of(shown, "fileDiff")
    is_new = (call.result or "").startswith(("Successfully created", "Created new file"))
    diff = None
    if is_new:
        diff = diff_of_texts("", str(given.get("content") or given.get("new_string") or ""))
    elif isinstance(patch, str) and "\n@@ " in patch and not shown.get("truncatedForSession"):
        diff = diff_of_patch(patch)
    elif "new_string" in given:
        diff = diff_of_replacement(str(given.get("old_string")), str(given["new_string"]))
    return file_change(call, file, "created" if is_new else "modified", diff)
