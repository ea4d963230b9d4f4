"""Gemini CLI's tool calls: their outcome, and the files they changed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime

import msgspec

from agentlog_format import Event, Record, ToolCall
from agentlog_format.ids import full_id
from agentlog_format.jsonl import DECODE_ERRORS
from agentlog_hooks.adapting.diffs import diff_of_patch, file_change
from agentlog_hooks.adapting.tool_names import Family, ToolName, classify, mcp_tool
from agentlog_hooks.agents.gemini.wire import Answers, Call, Display

_FAMILIES: dict[str, Family] = {
    "run_shell_command": "shell",
    "read_file": "read",
    "read_many_files": "read",
    "write_file": "edit",
    "replace": "edit",
    "glob": "search",
    "grep_search": "search",
    "search_file_content": "search",
    "list_directory": "search",
    "google_web_search": "web",
    "web_fetch": "web",
    "invoke_agent": "subagent",
    "delegate_to_agent": "subagent",
    "codebase_investigator": "subagent",
    "activate_skill": "skill",
    "write_todos": "todo",
    "tracker_create_task": "todo",
    "tracker_update_task": "todo",
    "ask_user": "question",
    "read_background_output": "wait",
}
_FINISHED = ("success", "error", "cancelled")
_MCP_NAME = re.compile(r"mcp_([^_]+)_(.+)")
_REFUSED = re.compile(r"\[Operation Cancelled\] Reason: User (?:denied|did not allow)")
_PLAN_FEEDBACK = re.compile(
    r"Plan rejected\. User feedback: (.*)\n\nThe plan is stored at: ", re.DOTALL
)
_CREATED = ("Successfully created", "Created new file")
_STOPPED = ("Command was cancelled", "Command was automatically cancelled")
_STILL_RUNS = ("Command is running in background", "Command moved to background")
# The lines that the client puts after a command's output, and the most that they take up.
_TRAILER = re.compile(
    r"(?:\nExit Code: (?:(?P<code>-?\d{1,10})|\(none\)))?"
    r"(?:\nSignal: (?:(?P<signal>\w+)|\(none\)))?"
    r"(?:\nBackground PIDs: .*)?(?:\nProcess Group PGID: .*)?\Z"
)
_TRAILER_CHARS = 300
# To save context, the client later cuts old results short, and wraps what is left in this.
_MASKED = re.compile(
    r"<tool_output_masked>\n(.*)\n\nOutput too large\. .{0,1000}</tool_output_masked>", re.DOTALL
)


def call_records(given: Call, call_id: str, message: str, at: datetime) -> Iterator[Record]:
    """Yield a call, then what follows from its outcome."""
    arguments = given.args or {}
    family, server, bare_name = _name(given.name)
    if family == "shell" and not isinstance(arguments.get("command"), str):
        family = "other"
    path = arguments.get("file_path") or arguments.get("absolute_path")
    call = ToolCall(
        t=at,
        id=call_id,
        message=message,
        tool=given.name,
        family=family,
        server=server,
        bare_name=bare_name,
        input=arguments,
        file=path if family in ("read", "edit") and isinstance(path, str) else None,
    )
    if given.status in _FINISHED:
        _finish(call, given)
    yield call
    ended, result = call.ended or at, call.result or ""
    if call.status == "completed" and family == "edit":
        yield from _changes(call, given)
    elif call.status == "completed" and family == "skill":
        data = {"name": arguments.get("name"), "chars": len(result), "toolCallId": call_id}
        yield Event(t=ended, id=f"{call_id}:skill", kind="skill-loaded", data=data)
    elif given.status == "cancelled" and call.cause == "rejected":
        data = {"toolCallId": call_id}
        yield Event(t=ended, id=f"{call_id}:rejected", kind="tool-rejected", data=data)


def user_words(call: ToolCall) -> str:
    """Return the user's answers to the agent's questions, or what they said on refusing a plan."""
    if call.tool == "exit_plan_mode" and (found := _PLAN_FEEDBACK.match(call.result or "")):
        return found[1].strip()
    if call.tool != "ask_user" or call.status != "completed":
        return ""
    try:
        answers = msgspec.json.decode(call.result or "", type=Answers).answers
    except DECODE_ERRORS:
        return ""  # The user dismissed the question.
    return "\n".join(filter(None, answers.values())).strip()


def _name(tool: str) -> ToolName:
    found = _MCP_NAME.fullmatch(tool)
    return mcp_tool(found[1], found[2]) if found else classify(tool, _FAMILIES)


def _finish(call: ToolCall, given: Call) -> None:
    call.ended = given.timestamp or call.t
    call.result = result = _result_text(given)
    call.status = "completed" if given.status == "success" else "error"
    if given.agent_id:
        call.child = full_id("gemini", given.agent_id)
    if given.status == "cancelled":
        call.cause = "rejected" if _REFUSED.match(result) else "aborted"
    elif given.status == "error" and "denied by policy" in result[:200]:
        call.cause = "rejected"
    elif given.status == "error" and result.startswith("Failed to edit"):
        call.cause = "edit mismatch"
    elif call.family == "shell":
        _judge_command(call, result, given.result_display)


def _judge_command(call: ToolCall, result: str, shown: object) -> None:
    """The client calls every command that ran a success, and says the rest in words."""
    if result.startswith(_STOPPED):
        call.status, call.cause = "error", "aborted"
        return
    ending = result[-_TRAILER_CHARS:]
    trailer = _TRAILER.search(ending)
    assert trailer, "every part of the pattern is optional"
    code, line = trailer["code"], f"Exit Code: {trailer['code']}"
    # What was shown is the output alone: it tells if the command printed that line itself.
    printed = isinstance(shown, str) and shown.rstrip().endswith(line)
    if code and printed and not ending[: trailer.start()].rstrip().endswith(line):
        code = None
    if code:
        call.exit_code = int(code)
    elif call.status == "completed" and not (trailer["signal"] or result.startswith(_STILL_RUNS)):
        call.exit_code = 0
    if call.exit_code or trailer["signal"]:
        call.status = "error"


def _result_text(given: Call) -> str:
    texts = []
    for part in given.result if isinstance(given.result, list) else [given.result or ""]:
        if isinstance(part, str):
            texts.append(part)
        elif not (answer := part.function_response):
            texts.append(part.text or "(image)")
        # A resume can give each call the results of all the calls beside it.
        elif answer.id in (None, given.id) and answer.response:
            texts.append(str(answer.response.get("error") or answer.response.get("output") or ""))
    text = "\n".join(texts)
    text = masked[1] if (masked := _MASKED.match(text)) else text
    return text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")


def _changes(call: ToolCall, given: Call) -> Iterator[Record]:
    shown = given.result_display if isinstance(given.result_display, Display) else Display()
    path = shown.file_path if isinstance(shown.file_path, str) else call.file
    diff = diff_of_patch(shown.file_diff) if isinstance(shown.file_diff, str) else None
    is_new = shown.is_new_file or (call.result or "").startswith(_CREATED)
    if path and (is_new or diff is None or diff.text):
        yield file_change(call, path, "created" if is_new else "modified", diff)
