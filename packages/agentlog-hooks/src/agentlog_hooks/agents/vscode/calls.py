"""Copilot Chat's tools. A call is stored twice: as the model made it, and as the chat shows it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from agentlog_format import FileChange, ToolCall
from agentlog_hooks.adapting.calls import ToolTable
from agentlog_hooks.adapting.diffs import (
    Diff,
    diff_of_replacement,
    diff_of_texts,
    file_change,
    joined,
)
from agentlog_hooks.adapting.patch_text import changes_in_patch
from agentlog_hooks.adapting.wire import field_of
from agentlog_hooks.agents.vscode.chat_file import path_of
from agentlog_hooks.agents.vscode.wire import Part

# The model's name for each tool, then the chat's.
TOOLS = ToolTable(
    {
        "shell": "run_in_terminal",
        "read": "read_file view_image copilot_readfile copilot_viewimage",
        "edit": "create_file replace_string_in_file multi_replace_string_in_file apply_patch"
        " insert_edit_into_file edit_notebook_file copilot_createfile copilot_replacestring"
        " copilot_multireplacestring copilot_applypatch copilot_insertedit copilot_editnotebook",
        "search": "grep_search file_search semantic_search list_dir copilot_findtextinfiles"
        " copilot_findfiles copilot_searchcodebase copilot_listdirectory",
        "web": "fetch_webpage copilot_fetchwebpage",
        "subagent": "runsubagent search_subagent execution_subagent",
        "todo": "manage_todo_list",
        "question": "vscode_askquestions ask_questions",
        "tool-search": "tool_search",
        "wait": "get_terminal_output await_terminal",
    },
    path_arguments=("filePath",),
)
_SKIPPED = "The user chose to skip the tool call"
_FAILED = "ERROR while calling tool"
_EXIT_CODE = re.compile(r"Command exited with code (\d{1,9})\s*\Z")
# The kinds of `isConfirmed` for a call that was denied or skipped.
_NOT_CONFIRMED = (0, 5)


def result_text(value: Any) -> str:
    """Return the text of a result, which may be a tree of the elements of a prompt."""
    texts, unread = [], [field_of(value, "content")]
    while unread:
        node = unread.pop()
        if isinstance(node, str):
            texts.append(node)
        elif isinstance(node, list):
            unread += reversed(node)
        elif isinstance(node, dict):
            texts.append("\n" if node.get("lineBreakBefore") and texts[-1:] != ["\n"] else "")
            unread += (node.get(name) for name in ("value", "node", "children", "text"))
    return "".join(texts).lstrip("\n")


def shown_arguments(shown: Part) -> dict[str, Any]:
    """Return what the chat shows of a call's input."""
    data = shown.tool_specific_data
    if field_of(data, "kind") == "terminal":
        return {"command": field_of(data.get("commandLine"), "original") or data.get("command")}
    if field_of(data, "kind") == "subagent":
        return {name: data[name] for name in ("description", "prompt") if name in data}
    if isinstance(given := field_of(data, "rawInput"), dict):
        return given
    files = field_of(shown.invocation_message, "uris")
    return {"filePath": path_of(next(iter(files.values())))} if files else {}


def complete(call: ToolCall, result: str | None, shown: Part | None) -> None:
    """Give a call its outcome. With neither a result nor a place in the chat, it never ran."""
    shown, text = shown or Part(), result or ""
    run = field_of(shown.tool_specific_data, "terminalCommandState")
    printed = _EXIT_CODE.search(text[-100:]) if call.family == "shell" else None
    code = int(printed[1]) if printed else field_of(run, "exitCode")
    call.result, call.exit_code = result, code if type(code) is int and abs(code) < 2**32 else None
    if isinstance(duration := field_of(run, "duration"), (int, float)) and duration >= 0:
        call.ended = call.t + timedelta(milliseconds=duration)
    is_denied = (
        shown.is_confirmed is False or field_of(shown.is_confirmed, "type") in _NOT_CONFIRMED
    )
    if is_denied or text.startswith(_SKIPPED):
        call.cause = "rejected"
    elif result is None and not shown.kind:
        call.cause = "aborted"
    is_unapplied = call.family == "edit" and result is not None and "successfully" not in text
    is_error = text.startswith(_FAILED) or field_of(shown.result_details, "isError")
    call.status = (
        "error" if call.cause or call.exit_code or is_unapplied or is_error else "completed"
    )


def changes_of(call: ToolCall, folder: str | None) -> Iterator[FileChange]:
    """Yield what an edit changed. The lines are unknown if a second model has applied it."""
    given = call.input or {}
    if call.tool == "apply_patch":
        yield from changes_in_patch(call, str(given.get("input")), folder)
    elif call.file and call.tool == "create_file":
        yield file_change(call, call.file, "created", diff_of_texts("", given.get("content") or ""))
    elif "newString" in given or "replacements" in given:
        diffs: defaultdict[str, list[Diff]] = defaultdict(list)
        for each in replacements(given):
            old, new = str(each.get("oldString") or ""), str(each.get("newString") or "")
            diffs[each["filePath"]].append(diff_of_replacement(old, new))
        is_partial = "replacement failed" in (call.result or "")
        for file, parts in diffs.items():
            yield file_change(call, file, "modified", None if is_partial else joined(parts))
    elif call.file:
        yield file_change(call, call.file, "modified", None)


def replacements(given: dict[str, Any]) -> list[dict[str, Any]]:
    listed = given.get("replacements", [given])
    listed = listed if isinstance(listed, list) else []
    return [each for each in listed if isinstance(field_of(each, "filePath"), str)]
