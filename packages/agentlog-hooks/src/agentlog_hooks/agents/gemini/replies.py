"""One response of the model: its usage, thoughts, text and calls, and the files they changed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime

from agentlog_format import Record, Request, ToolCall
from agentlog_format.ids import full_id
from agentlog_format.times import to_ms
from agentlog_hooks.adapting import calls
from agentlog_hooks.adapting.builder import RecordBuilder
from agentlog_hooks.adapting.diffs import diff_of_patch, file_change, has_effect
from agentlog_hooks.adapting.todos import todo, todos_event, whole_list_event
from agentlog_hooks.adapting.wire import decode_or_none, field_of
from agentlog_hooks.agents.gemini.wire import Answers, Display, Line, RecordedCall, text_of

_TOOLS = calls.ToolTable(
    {
        "shell": "run_shell_command",
        "read": "read_file read_many_files",
        "edit": "write_file replace",
        "search": "glob grep_search search_file_content list_directory",
        "web": "google_web_search web_fetch",
        "subagent": "invoke_agent delegate_to_agent codebase_investigator",
        "skill": "activate_skill",
        "todo": "write_todos tracker_create_task tracker_update_task",
        "plan": "exit_plan_mode",
        "question": "ask_user",
        "wait": "read_background_output",
    },
    path_arguments=("file_path", "absolute_path"),
)
_FINISHED = ("success", "error", "cancelled")
_MCP_NAME = re.compile(r"mcp_([^_]+)_(.+)")
_REFUSED = re.compile(r"\[Operation Cancelled\] Reason: User (?:denied|did not allow)")
_PLAN_FEEDBACK = re.compile(
    r"Plan rejected\. User feedback: (.*)\n\nThe plan is stored at: ", re.DOTALL
)
_CREATED_TASK = re.compile(r"Created task (\w+):")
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
# Text and code take three to five characters a token.
_MOST_CHARS_PER_TOKEN = 6
# The calls of one response are recorded within this time of each other.
_ONE_RESPONSE_MILLISECONDS = 500


def is_reply(line: Line) -> bool:
    """The client also writes in the model's name, always as parts and with no model or usage."""
    return bool(line.model or line.tokens or line.tool_calls or isinstance(line.content, str))


def reply_records(line: Line, at: datetime, asked: datetime | None) -> list[Record]:
    """Return the records of a response to a request that was sent at `asked`."""
    key = str(line.id)
    out = RecordBuilder().at(at, key)
    out.records.append(_request(line, at, asked))
    for index, thought in enumerate(line.thoughts or ()):
        subject = f"**{thought.subject}** " if thought.subject else ""
        out.reasoning((subject + (thought.description or "")).strip(), key, f":thought:{index}")
    out.reply(text_of(line.content), key)
    later: list[Record] = []
    for index, given in enumerate(line.tool_calls or ()):
        call = _new_call(given, given.id or f"{key}:call:{index}", key, at)
        out.records += [call, *_effects_of(call, given)]
        if words := _user_words(call):
            later.append(calls.move_answer_to_prompt(call, words))
        elif call.tool == "google_web_search" and call.status == "completed":
            later.append(calls.search_request(call, line.model, 1))
    # After all the calls, which a live capture logs before any of them has ended.
    return out.records + later


def _request(line: Line, at: datetime, asked: datetime | None) -> Request:
    key = str(line.id)
    request = Request(t=at, id=f"{key}:usage", message=key, model=line.model, started=asked)
    if tokens := line.tokens:
        # Usage can arrive in a later copy of the message, so it needs an id of its own.
        request.id = f"{key}:usage:{tokens.output}"
        request.tokens_input = max(tokens.input - tokens.cached, 0) + tokens.tool
        request.tokens_cache_read = tokens.cached
        request.tokens_output, request.tokens_reasoning = tokens.output, tokens.thoughts
    if _lacks_output(line):
        request.output_is_partial = True
        # The message was perhaps logged before more calls were added to it.
        if request.tokens_output:
            request.id = f"{request.id}:partial"
    return request


def _lacks_output(line: Line) -> bool:
    """Tell whether the message holds output that its count leaves out."""
    text, made = text_of(line.content), line.tool_calls or []
    if not line.tokens:
        # With no text, it may only hold the cancelled calls of a response that was counted.
        return bool(text.strip()) or any(call.status != "cancelled" for call in made)
    if not (line.tokens.input or line.tokens.output):
        return bool(text.strip() or made)
    # Older releases add a response that holds only calls to the message before, without its usage.
    times = [to_ms(call.timestamp) for call in made if call.timestamp]
    if not times or max(times) - min(times) <= _ONE_RESPONSE_MILLISECONDS:
        return False
    chars = len(text) + sum(len(str(call.args)) for call in made)
    return chars > _MOST_CHARS_PER_TOKEN * line.tokens.output


def _new_call(given: RecordedCall, call_id: str, message: str, at: datetime) -> ToolCall:
    """Return a call, with its outcome if it has ended."""
    call = _TOOLS.new_call(call_id, given.name, given.args, at, message)
    if found := _MCP_NAME.fullmatch(given.name):
        calls.set_mcp_server(call, found[1], found[2])
    elif call.family == "shell" and not isinstance(field_of(given.args, "command"), str):
        call.family = "other"
    if given.status in _FINISHED:
        _finish(call, given)
    return call


def _effects_of(call: ToolCall, given: RecordedCall) -> Iterator[Record]:
    """Yield the file change or the event that follows from a call's outcome."""
    if call.status == "completed" and call.family == "edit":
        shown = given.result_display if isinstance(given.result_display, Display) else Display()
        diff = diff_of_patch(shown.file_diff) if isinstance(shown.file_diff, str) else None
        is_new = shown.is_new_file or (call.result or "").startswith(_CREATED)
        if path := shown.file_path if isinstance(shown.file_path, str) else call.file:
            change = file_change(call, path, "created" if is_new else "modified", diff)
            yield from filter(has_effect, [change])
    elif call.status == "completed" and call.family == "skill":
        yield calls.skill_event(call, field_of(given.args, "name"))
    elif call.status == "completed" and call.family == "todo":
        created, arguments = _CREATED_TASK.match(call.result or ""), call.input or {}
        if task_id := created[1] if created else arguments.get("id"):
            item = todo(task_id, arguments.get("title"), arguments.get("status"))
            yield from todos_event(call, [item], is_whole=False)
        yield from whole_list_event(call, "todos", "description")
    elif given.status == "cancelled" and call.cause == "rejected":
        yield calls.refusal_event(call)


def _user_words(call: ToolCall) -> str:
    """Return the user's answers to the agent's questions, or what they said on refusing a plan."""
    if call.family == "plan" and (found := _PLAN_FEEDBACK.match(call.result or "")):
        return found[1].strip()
    if call.tool != "ask_user" or call.status != "completed":
        return ""
    # A question that the user dismissed has a result in plain words.
    answers = (decode_or_none(call.result or "", Answers) or Answers()).answers
    return "\n".join(filter(None, answers.values())).strip()


def _finish(call: ToolCall, given: RecordedCall) -> None:
    call.ended = given.timestamp or call.t
    call.result = result = _result_text(given)
    call.status = "completed" if given.status == "success" else "error"
    if given.agent_id:
        call.child = full_id("gemini", given.agent_id)
    if given.status == "cancelled":
        call.cause = "rejected" if _REFUSED.match(result) else "aborted"
    elif given.status == "error" and "denied by policy" in result[:200]:
        call.cause = "rejected"
    elif call.family == "shell":
        _read_exit_status(call, result, given.result_display)


def _read_exit_status(call: ToolCall, result: str, shown: object) -> None:
    """To the client, every command that ran is a success. Only the text has its exit status."""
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


def _result_text(given: RecordedCall) -> str:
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
