"""The lines of one agent, the main one or a subagent, turned into records in file order."""

import re
from typing import Optional

import msgspec
from msgspec.structs import replace

from agentlog_format import SessionStart, ToolCall, ToolResult
from agentlog_hooks.adapting.builder import RecordBuilder
from agentlog_hooks.adapting.calls import move_answer_to_prompt
from agentlog_hooks.adapting.pending import PendingCalls
from agentlog_hooks.adapting.tail import Tail
from agentlog_hooks.adapting.text import checksum
from agentlog_hooks.agents.copilot import calls
from agentlog_hooks.agents.copilot.requests import RequestState, RequestTracker, request_of
from agentlog_hooks.agents.copilot.titles import opening_checksum
from agentlog_hooks.agents.copilot.todos import todo_events
from agentlog_hooks.agents.copilot.wire import Data, Line, Usage, data_of

_CALL_IDS_KEPT = 50
# The earliest releases recorded a prompt as they sent it, with the time that they added.
_ADDED_TIME = re.compile(r"\n\n<current_datetime>[^<>\n]{1,60}</current_datetime>\Z")


class CallNote(msgspec.Struct, array_like=True):
    """What is saved of a call that has no result yet. Its line begins at `offset`."""

    offset: int
    message: str
    child: Optional[str] = None
    is_logged: bool = True
    # The MCP server and its name for the tool, if the call's own line lacks them.
    mcp_names: Optional[tuple[str, Optional[str]]] = None


class ConversationState(msgspec.Struct, omit_defaults=True):
    """What a later pass over the same conversation needs."""

    branch: Optional[str] = None
    requests: RequestState = msgspec.field(default_factory=RequestState)
    # A checksum of how the first prompt opens, once there is one.
    opening: Optional[int] = None
    # A checksum of the last reasoning, which a line of its own may repeat.
    reasoning: int = 0
    # The offset of each running `!` command's line, by its call id.
    shell_lines: dict[str, int] = {}
    skill_call: Optional[str] = None
    running: dict[str, CallNote] = {}
    # The last calls that the user stopped. A result may still follow.
    stopped: list[str] = []
    # The last calls whose refusal is logged, or that a program answered in the user's place.
    answered: list[str] = []


class Conversation:
    """A line of the type `user.message` goes to `on_user_message`, with `out` at that line."""

    def __init__(self, start: SessionStart, state: ConversationState, tail: Tail[Line]) -> None:
        self.start, self.state, self._tail = start, state, tail
        self.out = RecordBuilder()
        self.out.branch = state.branch
        self.requests = RequestTracker(state.requests, self.out)
        self._pending = PendingCalls(self.out, state.running, self._read_call_again)

    def on_session_start(self, line: Line, data: Data) -> None:
        # An older client may resume with another model, and not say so.
        self.requests.select_model(data.selected_model)
        self.on_session_context_changed(line, data)

    on_session_resume = on_session_start

    def on_session_context_changed(self, line: Line, data: Data) -> None:
        self.state.branch = self.out.branch = data.context.branch if data.context else data.branch

    def on_session_import_legacy(self, line: Line, data: Data) -> None:
        if not (session := data.legacy_session):
            return
        self.requests.name_model(line, session.selected_model)
        for place, entry in enumerate(session.timeline):
            self.out.at(entry.timestamp or line.timestamp, f"{line.id}:{place}")
            if entry.type == "user":
                self.on_user_message(line, Data(content=entry.text))
            elif entry.type == "copilot":
                self.out.reply(entry.text or "", self.out.key)

    def on_user_message(self, line: Line, data: Data) -> None:
        images = ["(image)" for a in data.attachments or () if "image/" in (a.mime_type or "")]
        typed = _ADDED_TIME.sub("", data.content or "")
        text, source = "\n".join(filter(None, (typed, *images))), data.source or "user"
        is_task = self.start.parent and source.startswith("agent-")
        if data.is_autopilot_continuation or not (source == "user" or is_task):
            self.out.harness("injected", text)
        else:
            if self.state.opening is None and text.strip():
                self.state.opening = opening_checksum(text)
            self.out.prompt(text)

    def on_session_usage_record(self, line: Line, data: Data) -> None:
        self.requests.usage(line, data.usage or Usage())

    def on_assistant_message(self, line: Line, data: Data) -> None:
        self.requests.reply(line, data)
        message, waits = str(self.requests.message), False
        self._reasoning(data.reasoning_text or "")
        self.out.reply(data.content or "", message)
        for request in data.tool_requests or ():
            # The calls after one that waits for its start wait too, to stay in order.
            waits = waits or calls.may_hide_server(request)
            note = CallNote(self._tail.offset, message, is_logged=not waits)
            if waits:
                self._pending.notes[request.tool_call_id] = note
            else:
                self._pending.add(calls.new_call(request, line.timestamp, message), note)

    def on_tool_execution_start(self, line: Line, data: Data) -> None:
        note = self._pending.notes.get(data.tool_call_id)
        if note and not note.is_logged:
            if data.mcp_server_name:
                note.mcp_names = data.mcp_server_name, data.mcp_tool_name
            note.is_logged = True
            self._pending.add(self._read_call_again(data.tool_call_id, note), note)

    def on_assistant_reasoning(self, line: Line, data: Data) -> None:
        if checksum(data.content or "") != self.state.reasoning:
            self._reasoning(data.content or "")

    def on_tool_execution_complete(self, line: Line, data: Data) -> None:
        if data.tool_usage:
            # Some tools, such as the one for images, call a model of their own.
            self.requests.log(request_of(line, data.tool_usage, f"{line.id}:tool", "tool"))
        if data.is_user_requested:
            offset = self.state.shell_lines.pop(data.tool_call_id, None)
            typed = Data() if offset is None else self._line_at(offset, "tool.user_requested")[1]
            self.out.harness("output", calls.output_of(data), command_line=_command_of(typed))
        elif call := self._take_call(data.tool_call_id):
            calls.finish_call(call, data, line.timestamp)
            self.requests.name_model(line, data.model)
            self._user_reaction(data, call)
            self.out.records += todo_events(call)
            if call.family == "edit" and data.success:
                self.out.records += calls.changes_of(call, data)
            elif call.family == "skill":
                self.state.skill_call = call.id
        elif data.tool_call_id not in self.state.stopped:
            text = calls.output_of(data)
            result = ToolResult(t=line.timestamp, id=line.id, call=data.tool_call_id, result=text)
            result.status, result.result_chars = "completed" if data.success else "error", len(text)
            self.out.records.append(result)

    def on_permission_completed(self, line: Line, data: Data) -> None:
        answer = data.result
        # Escape at the question cancels it, and no result follows.
        if answer and answer.kind in ("denied-interactively-by-user", "cancelled"):
            if answer.kind == "cancelled":
                self._stop(data.tool_call_id, line, "rejected")
            self.out.event("tool-rejected", {"toolCallId": data.tool_call_id})
            if answer.feedback:
                self.on_user_message(line, Data(content=answer.feedback))
            self._note_answered(data.tool_call_id)

    def on_human_response_recorded(self, line: Line, data: Data) -> None:
        if data.actor == "host_automation":
            self._note_answered(data.tool_call_id)

    def on_abort(self, line: Line, data: Data) -> None:
        for call_id in list(self.state.running):
            self._stop(call_id, line, "aborted")
        if data.reason != "autopilot_credit_limit":
            self.out.event("interrupted", {"messageId": self.requests.message or line.id})

    def on_tool_user_requested(self, line: Line, data: Data) -> None:
        if isinstance(data.arguments, dict):
            self.state.shell_lines[data.tool_call_id] = self._tail.offset
            self.out.harness("command", f"!{_command_of(data)}")

    def on_system_notification(self, line: Line, data: Data) -> None:
        self.out.harness("injected", data.content or "")

    def on_session_error(self, line: Line, data: Data) -> None:
        self.out.harness("notice", data.message or "", role="system")
        self.out.event("error", {"error": data.message or calls.output_of(data)})

    on_subagent_failed = on_session_error

    def on_session_compaction_complete(self, line: Line, data: Data) -> None:
        self.requests.compaction(line, data)
        if data.success:
            sizes = {
                "preTokens": data.pre_compaction_tokens,
                "postTokens": data.post_compaction_tokens,
            }
            counted = {name: int(size) for name, size in sizes.items() if size is not None}
            self.out.event("compaction", {"trigger": data.trigger, **counted})
            self.out.harness("compaction", data.summary_content or "")

    def on_skill_invoked(self, line: Line, data: Data) -> None:
        chars = data.content_length or len(data.content or "")
        call, self.state.skill_call = self.state.skill_call, None
        self.out.event("skill-loaded", {"name": data.name, "chars": chars, "toolCallId": call})

    on_skill_invoked_ref = on_skill_invoked

    def on_session_model_change(self, line: Line, data: Data) -> None:
        self.requests.name_model(line, data.previous_model)
        self.requests.select_model(data.new_model)
        # The client also notes the model that it starts with.
        if self.state.opening is not None and data.new_model != data.previous_model:
            switch = {"model": data.new_model, "previous": data.previous_model}
            self.out.event("model-switched", switch)

    def on_subagent_selected(self, line: Line, data: Data) -> None:
        self.out.event("agent-switched", {"agent": data.agent_name})

    on_subagent_deselected = on_subagent_selected

    def _user_reaction(self, data: Data, call: ToolCall) -> None:
        """Older clients record an answer or a refusal nowhere but in the call's result."""
        is_new = call.id not in self.state.answered
        if is_new and call.cause == "rejected" and calls.output_of(data).startswith(calls.REFUSED):
            self.out.event("tool-rejected", {"toolCallId": call.id})
        if words := calls.user_words(call, data):
            prompt = move_answer_to_prompt(call, words)
            if is_new:
                self.out.records.append(replace(prompt, branch=self.state.branch))

    def _note_answered(self, call_id: str) -> None:
        self.state.answered = [*self.state.answered[-_CALL_IDS_KEPT:], call_id]

    def _reasoning(self, text: str) -> None:
        if text.strip():
            self.state.reasoning = checksum(text)
            self.out.reasoning(text, self.requests.message, ":reasoning")

    def _take_call(self, call_id: str) -> Optional[ToolCall]:
        note, call = self._pending.notes.get(call_id), self._pending.take(call_id)
        if note and call:
            call.child = note.child
        return call

    def _read_call_again(self, call_id: str, note: CallNote) -> ToolCall:
        line, data = self._line_at(note.offset, "assistant.message")
        request = next(r for r in data.tool_requests or () if r.tool_call_id == call_id)
        if note.mcp_names and calls.may_hide_server(request):
            request.mcp_server_name, request.mcp_tool_name = note.mcp_names
        return calls.new_call(request, line.timestamp, note.message)

    def _line_at(self, offset: int, kind: str) -> tuple[Line, Data]:
        line = next(line for line in self._tail.lines_at(offset) if line.type == kind)
        return line, data_of(line) or Data()

    def _stop(self, call_id: str, line: Line, cause: str) -> None:
        if call := self._take_call(call_id):
            call.status, call.cause, call.ended = "error", cause, line.timestamp
            self.state.stopped = [*self.state.stopped[-_CALL_IDS_KEPT:], call_id]


def _command_of(data: Data) -> Optional[str]:
    return str(data.arguments.get("command", "")) if isinstance(data.arguments, dict) else None
