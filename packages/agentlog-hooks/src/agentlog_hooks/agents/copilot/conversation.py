"""The lines of one agent, the main one or a subagent, turned into records in file order."""

import zlib
from collections.abc import Callable
from typing import Any, Optional

import msgspec

from agentlog_format import (
    AssistantMsg,
    Event,
    HarnessMsg,
    Reasoning,
    Record,
    ToolCall,
    ToolResult,
    UserMsg,
)
from agentlog_hooks.agents.copilot import calls
from agentlog_hooks.agents.copilot.titles import opening_checksum
from agentlog_hooks.agents.copilot.usage import request_of
from agentlog_hooks.agents.copilot.wire import Data, Line, Usage
from agentlog_writer.secrets import names_secret_file

_CONVERSATION = (None, "conversation-agent", "conversation-subagent", "conversation-user")
_STOPPED_KEPT = 50


class Running(msgspec.Struct, array_like=True):
    """A call with no result yet. A cursor must not hold its input, so its line is read again."""

    offset: int
    message: str
    child: Optional[str] = None


class Memory(msgspec.Struct, omit_defaults=True):
    """What a later pass over the same conversation needs."""

    branch: Optional[str] = None
    model: Optional[str] = None
    # A checksum of how the first prompt opens, once there is one.
    opening: Optional[int] = None
    # The newest response: the provider's id, which need not be unique, and ours.
    api_call: Optional[str] = None
    message: Optional[str] = None
    awaits_reply: bool = False
    # The output, since the client started, of requests whose input it did not record.
    output_without_input: float = 0
    reasoning: int = 0
    compaction_is_counted: bool = False
    # The output can come in a later pass, where the policy would not know its command.
    shell_line_reads_secret: bool = False
    skill_call: Optional[str] = None
    running: dict[str, Running] = {}
    # Calls that the user ended last. A result may still follow.
    stopped: list[str] = []


class Conversation:
    def __init__(
        self, memory: Memory, line_at: Callable[[int], tuple[Line, Data]], *, is_subagent: bool
    ) -> None:
        self.memory, self._line_at, self._is_subagent = memory, line_at, is_subagent
        self.records: list[Record] = []
        self.offset = 0
        # The running calls that are in `records`.
        self._unflushed: dict[str, ToolCall] = {}

    def flush(self) -> list[Record]:
        records, self.records, self._unflushed = self.records, [], {}
        return records

    def context(self, line: Line, data: Data) -> None:
        self.memory.branch = data.context.branch if data.context else data.branch
        self.memory.model = data.selected_model or self.memory.model

    def prompt(self, line: Line, data: Data) -> None:
        images = ["(image)" for a in data.attachments or () if "image/" in (a.mime_type or "")]
        text, source = "\n".join(filter(None, (data.content, *images))), data.source or "user"
        is_task = self._is_subagent and source.startswith("agent-")
        if data.is_autopilot_continuation or not (source == "user" or is_task):
            self._harness(line, "injected", text)
        elif text.strip():
            if self.memory.opening is None:
                self.memory.opening = opening_checksum(text)
            branch = self.memory.branch
            self.records.append(UserMsg(t=line.timestamp, id=line.id, content=text, branch=branch))

    def usage(self, line: Line, data: Data) -> None:
        usage, memory = data.usage or Usage(), self.memory
        if usage.interaction_type in _CONVERSATION:
            memory.api_call, memory.message, memory.awaits_reply = usage.api_call_id, line.id, True
            self._request(line, usage, line.id)
        else:
            purpose = str(usage.interaction_type).removeprefix("conversation-")
            memory.compaction_is_counted |= purpose == "compaction"
            self._request(line, usage, line.id, purpose)

    def reply(self, line: Line, data: Data) -> None:
        memory, at = self.memory, line.timestamp
        continues = data.api_call_id and data.api_call_id == memory.api_call
        if not (continues or memory.awaits_reply):
            # Older clients record no usage but this.
            memory.api_call, memory.message = data.api_call_id, line.id
            usage = Usage(model=data.model or memory.model, output_tokens=data.output_tokens)
            memory.output_without_input += data.output_tokens or 0
            self._request(line, usage, line.id)
        memory.awaits_reply, message = False, str(memory.message)
        self._reasoning(line, data.reasoning_text)
        if data.content and data.content.strip():
            self.records.append(
                AssistantMsg(t=at, id=line.id, message=message, content=data.content)
            )
        for request in data.tool_requests or ():
            call = self._unflushed[request.tool_call_id] = calls.new_call(request, at, message)
            memory.running[request.tool_call_id] = Running(self.offset, message)
            self.records.append(call)

    def reasoning(self, line: Line, data: Data) -> None:
        if zlib.crc32((data.content or "").encode()) != self.memory.reasoning:
            self._reasoning(line, data.content)

    def result(self, line: Line, data: Data) -> None:
        if data.is_user_requested:
            if not self.memory.shell_line_reads_secret:
                self._harness(line, "injected", calls.output_of(data))
        elif call := self._take_running(data.tool_call_id):
            calls.finish_call(call, data, line.timestamp)
            if call.family == "edit" and data.success:
                self.records += calls.changes_of(call, data)
            elif call.family == "skill":
                self.memory.skill_call = call.id
        elif data.tool_call_id not in self.memory.stopped:
            text = calls.output_of(data)
            result = ToolResult(t=line.timestamp, id=line.id, call=data.tool_call_id, result=text)
            result.status, result.result_chars = "completed" if data.success else "error", len(text)
            self.records.append(result)

    def permission(self, line: Line, data: Data) -> None:
        answer = data.result
        # Escape at the question cancels it, and no result follows.
        if answer and answer.kind in ("denied-interactively-by-user", "cancelled"):
            if answer.kind == "cancelled":
                self._stop(data.tool_call_id, line, "rejected")
            self._event(line, "tool-rejected", {"toolCallId": data.tool_call_id})
            if answer.feedback:
                self.prompt(line, Data(content=answer.feedback))

    def abort(self, line: Line, data: Data) -> None:
        for call_id in list(self.memory.running):
            self._stop(call_id, line, "aborted")
        if data.reason != "autopilot_credit_limit":
            self._event(line, "interrupted", {"messageId": self.memory.message or line.id})

    def shell_line(self, line: Line, data: Data) -> None:
        if isinstance(data.arguments, dict):
            command = str(data.arguments.get("command", ""))
            self.memory.shell_line_reads_secret = names_secret_file(command)
            self._harness(line, "command", f"!{command}")

    def notification(self, line: Line, data: Data) -> None:
        self._harness(line, "injected", data.content)

    def error(self, line: Line, data: Data) -> None:
        self._harness(line, "notice", data.message)
        self._event(line, "error", {"error": data.message or calls.output_of(data)})

    def compaction(self, line: Line, data: Data) -> None:
        if data.compaction_tokens_used and not self.memory.compaction_is_counted:
            self._request(line, data.compaction_tokens_used, line.id, "compaction")
        self.memory.compaction_is_counted = False
        if data.success:
            sizes = {
                "preTokens": data.pre_compaction_tokens,
                "postTokens": data.post_compaction_tokens,
            }
            counted = {name: int(size) for name, size in sizes.items() if size is not None}
            self._event(line, "compaction", {"trigger": data.trigger, **counted})
            self._harness(line, "compaction", data.summary_content)

    def skill(self, line: Line, data: Data) -> None:
        chars = data.content_length or len(data.content or "")
        call, self.memory.skill_call = self.memory.skill_call, None
        self._event(line, "skill-loaded", {"name": data.name, "chars": chars, "toolCallId": call})

    def model_change(self, line: Line, data: Data) -> None:
        self.memory.model = data.new_model
        # The client also notes the model that it starts with.
        if self.memory.opening is not None and data.new_model != data.previous_model:
            switch = {"model": data.new_model, "previous": data.previous_model}
            self._event(line, "model-switched", switch)

    def agent_change(self, line: Line, data: Data) -> None:
        self._event(line, "agent-switched", {"agent": data.agent_name})

    def _request(
        self, line: Line, usage: Usage, message: str, purpose: Optional[str] = None
    ) -> None:
        request = request_of(line, usage, message, purpose)
        request.branch = self.memory.branch
        self.records.append(request)

    def _reasoning(self, line: Line, text: Optional[str]) -> None:
        if text and text.strip():
            self.memory.reasoning = zlib.crc32(text.encode())
            key, message = f"{line.id}:reasoning", self.memory.message
            self.records.append(Reasoning(t=line.timestamp, id=key, message=message, content=text))

    def _take_running(self, call_id: str) -> Optional[ToolCall]:
        if not (running := self.memory.running.pop(call_id, None)):
            return None
        call = self._unflushed.pop(call_id, None)
        if not call:
            line, data = self._line_at(running.offset)
            request = next(r for r in data.tool_requests or () if r.tool_call_id == call_id)
            call = calls.new_call(request, line.timestamp, running.message)
            self.records.append(call)
        call.child = running.child
        return call

    def _stop(self, call_id: str, line: Line, cause: str) -> None:
        if call := self._take_running(call_id):
            call.status, call.cause, call.ended = "error", cause, line.timestamp
            self.memory.stopped = [*self.memory.stopped[-_STOPPED_KEPT:], call_id]

    def _harness(self, line: Line, kind: str, text: Optional[str]) -> None:
        if text and text.strip():
            role = "system" if kind == "notice" else "user"
            self.records.append(
                HarnessMsg(t=line.timestamp, id=line.id, kind=kind, role=role, content=text)
            )

    def _event(self, line: Line, kind: str, data: dict[str, Any]) -> None:
        self.records.append(Event(t=line.timestamp, id=f"{line.id}:{kind}", kind=kind, data=data))


HANDLERS: dict[str, Callable[[Conversation, Line, Data], None]] = {
    "session.start": Conversation.context,
    "session.resume": Conversation.context,
    "session.context_changed": Conversation.context,
    "session.usage_record": Conversation.usage,
    "session.error": Conversation.error,
    "session.compaction_complete": Conversation.compaction,
    "session.model_change": Conversation.model_change,
    "user.message": Conversation.prompt,
    "assistant.message": Conversation.reply,
    "assistant.reasoning": Conversation.reasoning,
    "tool.user_requested": Conversation.shell_line,
    "tool.execution_complete": Conversation.result,
    "permission.completed": Conversation.permission,
    "abort": Conversation.abort,
    "system.notification": Conversation.notification,
    "skill.invoked": Conversation.skill,
    "skill.invoked_ref": Conversation.skill,
    "subagent.failed": Conversation.error,
    "subagent.selected": Conversation.agent_change,
    "subagent.deselected": Conversation.agent_change,
}
