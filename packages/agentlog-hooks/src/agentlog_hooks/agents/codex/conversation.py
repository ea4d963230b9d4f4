"""One rollout's lines, turned into records in file order."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, Optional

import msgspec
from msgspec import field

from agentlog_format import AssistantMsg, Record, Request
from agentlog_format.ids import full_id
from agentlog_hooks.adapting.builder import RecordBuilder
from agentlog_hooks.adapting.tail import Tail
from agentlog_hooks.adapting.text import checksum
from agentlog_hooks.agents.codex import prompts, user_text, wire
from agentlog_hooks.agents.codex.calls import CallNote, CallState, CallTranslator
from agentlog_hooks.agents.codex.lineage import Lineage
from agentlog_hooks.agents.codex.responses import Responses, SeenTotals

_STANDARD_TIERS = ("default", "auto", "standard")
_IMPORTED_RESULT = "[external_agent_tool_result"


class ConversationState(msgspec.Struct, omit_defaults=True):
    """What a later pass over the same file needs."""

    meta: Optional[wire.SessionMeta] = None
    last_at: Optional[datetime] = None
    model: Optional[str] = None
    service_tier: Optional[str] = None
    # The checksum of the goal's text.
    goal: Optional[int] = None
    # In a review: the checksum of its request, or 0 before that.
    review: Optional[int] = None
    lineage: Lineage = field(default_factory=Lineage)
    responses: Responses = field(default_factory=Responses)
    calls: CallState = field(default_factory=CallState)

    def for_next_file(self) -> "ConversationState":
        return ConversationState(model=self.model, service_tier=self.service_tier, goal=self.goal)


class Conversation:
    def __init__(
        self, thread: str, state: ConversationState, seen_totals: SeenTotals, tail: Tail[wire.Line]
    ) -> None:
        self._thread, self._state, self._seen_totals, self._tail = thread, state, seen_totals, tail
        self._lineage, self._responses = state.lineage, state.responses
        self.out = RecordBuilder(keeps_blank_text=True)
        self.calls = CallTranslator(state.calls, self.out, tail)
        self._line = wire.Line()
        self.out.branch = state.meta.branch if state.meta else None
        self.begin_batch()
        self._handlers: dict[type, Callable[[Any, datetime], None]] = {
            wire.TurnContext: self._context,
            wire.SettingsApplied: self._settings,
            wire.GoalUpdated: self._goal,
            wire.ReviewStarted: self._review_started,
            wire.TurnStarted: self._turn_started,
            wire.TurnComplete: self._turn_complete,
            wire.TurnAborted: self._turn_aborted,
            wire.Failure: self._failure,
            wire.ItemCompleted: self._item,
            wire.PromptEvent: self._prompt_event,
            wire.Message: self._message,
            wire.AgentMessage: self._agent_message,
            wire.AgentCommunication: self._agent_communication,
            wire.Thought: self._thought,
            wire.FunctionCall: self._call,
            wire.FunctionOutput: self._output,
            wire.CallReport: self._report,
            wire.UsageRecord: self._usage_record,
            wire.TokenCount: self._token_count,
            wire.Compacted: self._compacted,
            wire.Renamed: self._renamed,
            wire.Unknown: self._unknown,
            wire.Ignored: lambda payload, at: None,
        }

    def begin_batch(self) -> None:
        self.calls.pending.end_batch()
        self.out.work_in(self._state.calls.cwd)

    def take(self, line: wire.Line) -> None:
        state, payload = self._state, line.payload
        if type(payload) is wire.SessionMeta:
            self._meta(payload, line.timestamp or payload.timestamp)
            return
        at = line.timestamp or state.last_at
        assert at, "the adapter dates a file that has no header"
        previous = state.last_at or at
        self._line, state.last_at = line, at
        shape = type(payload)
        if shape not in self._handlers:
            # The decoder has a subclass for each `type` that a shape is written under.
            self._handlers[shape] = next(filter(None, map(self._handlers.get, shape.__mro__)))
        if self._lineage.ancestors:
            self._lineage.note_pause(previous, at)
        if not (self._lineage.ancestors or self._lineage.is_imported):
            self._handlers[shape](payload, at)
        elif not self._skips_copy(payload):
            before = len(self.out.records)
            self._handlers[shape](payload, at)
            for record in self.out.records[before:]:
                record.origin = record.origin or self._origin

    @property
    def _origin(self) -> Optional[str]:
        return full_id("codex", self._lineage.owner) if self._lineage.owner else None

    def _skips_copy(self, payload: object) -> bool:
        """Tell whether to leave out a copied line: only a fork's copy of Codex's turns is kept.

        A line that is left out still raises the running total of tokens.
        """
        meta, lineage = self._state.meta, self._lineage
        if lineage.is_imported:
            # An import writes neither of these.
            is_history = isinstance(payload, (wire.TurnContext, wire.GoalUpdated))
        else:
            item = getattr(payload, "item", payload)
            lineage.has_prompt |= isinstance(item, (wire.PromptEvent, wire.PromptItem))
            is_history = bool(lineage.owner) and not (meta and meta.subagent)
        if is_history or isinstance(payload, (wire.TurnStarted, wire.SettingsApplied)):
            return False
        if isinstance(payload, wire.TokenCount):
            self._new_usage(payload)
        return True

    def _next_id(self, kind: str) -> str:
        return self._lineage.next_id(kind, self._thread)

    def _numbered(self, kind: str, at: datetime) -> RecordBuilder:
        """Return the builder, set to the next id of a kind: Codex gives its lines no ids."""
        return self.out.at(at, self._next_id(kind))

    def _input(self, kind: str, at: datetime) -> RecordBuilder:
        """Return `_numbered`, for something that the model is given to answer."""
        self._responses.last_input = at
        return self._numbered(kind, at)

    def _event(self, kind: str, at: datetime, **data: object) -> None:
        self._numbered(kind, at).event(kind, data, suffix="")

    def _meta(self, meta: wire.SessionMeta, at: datetime) -> None:
        state = self._state
        if not state.last_at:
            state.meta, state.calls.cwd = meta, meta.cwd
            self.out.branch = meta.branch
            self.out.work_in(meta.cwd)
            self._responses.total = None if meta.history_base else 0
            if meta.forked_from_id and not meta.history_base:
                self._lineage.add_ancestor(meta.forked_from_id)
        elif meta.id != self._thread:
            self._lineage.add_ancestor(meta.id)
        state.last_at = at

    def _context(self, context: wire.TurnContext, at: datetime) -> None:
        state = self._state
        self._responses.close()
        self._lineage.end_import(at)
        if context.cwd and context.cwd != state.calls.cwd:
            state.calls.cwd = context.cwd
            self.out.work_in(context.cwd)
        if state.model and context.model and context.model != state.model:
            self._event("model-switched", at, model=context.model, previous=state.model)
        state.model = context.model or state.model

    def _settings(self, event: wire.SettingsApplied, at: datetime) -> None:
        tier = event.thread_settings.service_tier
        self._state.service_tier = None if tier in _STANDARD_TIERS else tier

    def _goal(self, event: wire.GoalUpdated, at: datetime) -> None:
        """A goal that the user sets starts the work as a prompt does, and is written only here."""
        text = event.goal.objective
        previous, self._state.goal = self._state.goal, checksum(text)
        if self._state.goal != previous and not event.turn_id:
            prompts.add_prompt(self._input("g", at), text)

    def _review_started(self, event: wire.ReviewStarted, at: datetime) -> None:
        self._state.review = 0

    def _end_turn(self) -> None:
        self.calls.end_turn()
        self._responses.close()

    def _turn_started(self, turn: wire.TurnStarted, at: datetime) -> None:
        self._end_turn()
        self._lineage.start_turn(turn.turn_id, self._thread, at)
        self._responses.last_input = at

    def _turn_complete(self, turn: wire.TurnComplete, at: datetime) -> None:
        self._end_turn()
        self._state.review = None
        if turn.error:
            self._failure(wire.Failure(message=str(turn.error.get("message"))), at)

    def _turn_aborted(self, turn: wire.TurnAborted, at: datetime) -> None:
        if turn.reason == "interrupted":
            message = self._responses.current or self._state.calls.message
            self._event("interrupted", at, messageId=message)
        self._end_turn()

    def _failure(self, failure: wire.Failure, at: datetime) -> None:
        self._event("error", at, error=failure.message)

    def _item(self, event: wire.ItemCompleted, at: datetime) -> None:
        item = event.item
        if isinstance(item, wire.CallReport):
            self.calls.take_report(item, at, event.started_at)
        elif isinstance(item, wire.PromptItem):
            self._prompt(user_text.text_of(item.content), at)
        elif isinstance(item, wire.StreamedItem):
            self._responses.began = self._responses.began or event.started_at

    def _report(self, report: wire.CallReport, at: datetime) -> None:
        self.calls.take_report(report, at, None)

    def _prompt_event(self, event: wire.PromptEvent, at: datetime) -> None:
        if event.kind in (None, "plain"):
            images = ["(image)"] * (len(event.images or ()) + len(event.local_images or ()))
            self._prompt("\n".join(filter(None, (event.message, *images))), at)

    def _prompt(self, text: str, at: datetime) -> None:
        if not self._lineage.turn:
            self._end_turn()
        meta, out = self._state.meta, self._numbered("p", at)
        if meta and meta.is_internal:
            # Like a subagent's copy, it is another thread's history, tool output included.
            self._responses.last_input = at
        elif not self._repeats_review_request(text):
            self._responses.last_input = at
            prompts.add_prompt(out, text)

    def _repeats_review_request(self, text: str) -> bool:
        """Older clients write the request for a review twice."""
        previous = self._state.review
        self._state.review = checksum(text) if previous == 0 else None
        return bool(previous) and previous == checksum(text)

    def _message(self, message: wire.Message, at: datetime) -> None:
        if message.role == "assistant":
            self._reply(message, at)
        elif message.role == "user":
            text = user_text.text_of(message.content)
            if user_text.is_boilerplate(text):
                self._state.calls.cwd = self._state.calls.cwd or user_text.folder_in(text)
            elif user_text.is_injected(message, text):
                user_text.add_injected(self._input("h", at), text)
            elif not self._line.timestamp:
                # Only in a bare file does no item or event follow with the prompt as typed.
                self._prompt(text, at)

    def _agent_message(self, message: wire.AgentMessage, at: datetime) -> None:
        text = user_text.text_of(message.content)
        task = user_text.task_in(text)
        communication = wire.AgentCommunication(content=task or text, trigger_turn=bool(task))
        self._agent_communication(communication, at)

    def _agent_communication(self, message: wire.AgentCommunication, at: datetime) -> None:
        text = message.content or user_text.readable(message.encrypted_content or "")
        if message.trigger_turn:
            self._prompt(text, at)
        else:
            self._input("h", at).harness("injected", text)

    def _response(self, at: datetime) -> str:
        """Return the id of the response that output written now belongs to."""
        responses = self._responses
        if not responses.current:
            responses.open(self._next_id("m"), at)
        responses.ended = at
        return str(responses.current)

    def _reply(self, reply: wire.Message, at: datetime) -> None:
        key, metadata = self._response(at), self._line.metadata
        if metadata and metadata.compaction_output:
            self._responses.purpose = "compaction"
        elif (text := user_text.text_of(reply.content)).strip():
            out = self._numbered("a", at)
            # An imported result gets here if the line that opens its turn was damaged.
            if not text.startswith(_IMPORTED_RESULT):
                out.reply(text, key)

    def _thought(self, thought: wire.Thought, at: datetime) -> None:
        key, parts = self._response(at), (*(thought.summary or ()), *(thought.content or ()))
        if text := "\n\n".join(part.text for part in parts if part.text):
            self._numbered("r", at).reasoning(text, key)

    def _call(self, call: wire.FunctionCall, at: datetime) -> None:
        note = CallNote(self._tail.offset, at, self._response(at), self._origin)
        self._responses.web_searches += call.is_web_search
        self.calls.begin(call.call_id or self._next_id("c"), call, note)

    def _output(self, output: wire.FunctionOutput, at: datetime) -> None:
        self.calls.take_output(output, at)
        self._responses.last_input = at

    def _usage_record(self, record: wire.UsageRecord, at: datetime) -> None:
        self._add_request(record.usage, at, record.model)
        self._responses.close()
        self._responses.total_lags = True

    def _new_usage(self, count: wire.TokenCount) -> Optional[wire.Usage]:
        if not count.info:
            return None
        is_repeat = self._seen_totals.is_repeat(count.info, self._tail.offset)
        return self._responses.usage_in(count.info, is_repeat=is_repeat)

    def _token_count(self, count: wire.TokenCount, at: datetime) -> None:
        responses = self._responses
        if usage := self._new_usage(count):
            if responses.is_counted:
                responses.close()
            output_ended = responses.ended
            self._add_request(usage, output_ended or at, None)
            responses.is_counted = True
            if output_ended:
                responses.close()

    def _add_request(self, usage: wire.Usage, ended: datetime, model: Optional[str]) -> None:
        self._response(ended)
        request = self._responses.request(usage, ended)
        request.model, request.branch = model or self._state.model, self.out.branch
        request.service_tier = self._state.service_tier
        self.out.records.append(request)

    def _compacted(self, compacted: wire.Compacted, at: datetime) -> None:
        self._responses.close()
        _mark_compaction_request(self.out.records, compacted)
        self._event("compaction", at)
        if summary := compacted.message:
            self._input("s", at).harness("compaction", summary)

    def _renamed(self, event: wire.Renamed, at: datetime) -> None:
        if name := event.thread_name:
            self._numbered("title", at).title(name, custom=True)

    def _unknown(self, line: wire.Unknown, at: datetime) -> None:
        version = self._state.meta.cli_version if self._state.meta else None
        self._numbered("unknown", at).unknown(line.what, line.type, version, line.raw)


def _mark_compaction_request(records: list[Record], compacted: wire.Compacted) -> None:
    """Relabel the last request if it wrote the summary: until now it looked like any reply.

    That is so in older clients, and when the service itself compacts.
    """
    if records and isinstance(request := records[-1], Request):
        reply = records[-2] if len(records) > 1 else None
        if isinstance(reply, AssistantMsg) and (compacted.message or "").endswith(reply.content):
            del records[-2]
        elif not compacted.compaction_response_id:
            return
        request.purpose = "compaction"
