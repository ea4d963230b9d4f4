"""One rollout's lines, turned into records in file order."""

import re
from datetime import datetime
from typing import Optional
from zlib import crc32

import msgspec
from msgspec import field

from agentlog_format import AssistantMsg, Record, Request
from agentlog_hooks.adapting.builder import RecordBuilder
from agentlog_hooks.adapting.tail import Tail
from agentlog_hooks.adapting.text import checksum
from agentlog_hooks.agents.codex import user_text, wire
from agentlog_hooks.agents.codex.calls import CallNote, CallState, CallTranslator
from agentlog_hooks.agents.codex.lineage import Lineage
from agentlog_hooks.agents.codex.responses import Responses

_STANDARD_TIERS = ("default", "auto", "standard")
# In plan mode, these lines enclose the plan. The client does not show them.
_PLAN_TAGS = re.compile(r"(?m)^</?proposed_plan>[ \t]*(?:\n|\Z)")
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
        self, thread: str, state: ConversationState, totals: dict[int, int], tail: Tail[wire.Line]
    ) -> None:
        self._thread, self._state, self._seen_totals, self._tail = thread, state, totals, tail
        self._lineage, self._responses = state.lineage, state.responses
        self.out = RecordBuilder(keeps_blank_text=True)
        self.calls = CallTranslator(state.calls, self.out, tail)
        self.out.branch = state.meta.branch if state.meta else None
        self.begin_batch()

    def begin_batch(self) -> None:
        self.calls.pending.end_batch()
        self.out.work_in(self._state.calls.cwd)

    def take(self, line: wire.Line) -> None:
        state, lineage, payload = self._state, self._lineage, line.payload
        if type(payload) is wire.SessionMeta:
            self._meta(payload, line.timestamp or payload.timestamp)
            return
        at = line.timestamp or state.last_at
        assert at, "the adapter dates a file that has no header"
        if lineage.ancestors:
            lineage.note_pause(state.last_at or at, at)
        state.last_at = self.out.time = at
        if not (lineage.ancestors or lineage.is_imported):
            self._translate(line, at)
        elif not self._skips_copy(payload):
            before = len(self.out.records)
            self._translate(line, at)
            for record in self.out.records[before:]:
                record.origin = record.origin or lineage.origin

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

    def _translate(self, line: wire.Line, at: datetime) -> None:
        """Translate what the model wrote, was given or used. `_event_line` takes the rest."""
        payload, responses = line.payload, self._responses
        if isinstance(payload, wire.Message) and payload.role == "assistant":
            self._reply(payload, line.metadata, at)
        elif isinstance(payload, wire.Message) and payload.role == "user":
            self._user_message(payload, is_bare=not line.timestamp)
        elif isinstance(payload, wire.Thought):
            key, parts = self._response(at), (*(payload.summary or ()), *(payload.content or ()))
            if text := "\n\n".join(part.text for part in parts if part.text):
                self._numbered("r").reasoning(text, key)
        elif isinstance(payload, wire.FunctionCall):
            note = CallNote(self._tail.offset, at, self._response(at), self._lineage.origin)
            responses.web_searches += payload.is_web_search
            self.calls.begin(payload.call_id or self._next_id("c"), payload, note)
        elif isinstance(payload, wire.FunctionOutput):
            self.calls.take_output(payload, at)
            responses.last_input = at
        elif isinstance(payload, (wire.AgentMessage, wire.AgentCommunication)):
            text, is_task = user_text.from_other_agent(payload)
            if is_task:
                self._prompt(text)
            else:
                self._input("h").harness("injected", text)
        elif isinstance(payload, wire.TokenCount):
            self._token_count(payload, at)
        elif isinstance(payload, wire.UsageRecord):
            self._add_request(payload.usage, at, payload.model)
            responses.close()
            responses.total_lags = True
        elif not isinstance(payload, wire.Ignored):
            self._event_line(payload, at)

    def _event_line(self, event: object, at: datetime) -> None:
        state, responses, began = self._state, self._responses, None
        if isinstance(event, wire.ItemCompleted):
            event, began = event.item, event.started_at
        if isinstance(event, wire.CallReport):
            self.calls.take_report(event, at, began)
        elif isinstance(event, wire.StreamedItem):
            responses.began = responses.began or began
        elif isinstance(event, wire.PromptItem):
            self._prompt(user_text.text_of(event.content))
        elif isinstance(event, wire.PromptEvent) and event.kind in (None, "plain"):
            images = ["(image)"] * (len(event.images or ()) + len(event.local_images or ()))
            self._prompt("\n".join(filter(None, (event.message, *images))))
        elif isinstance(event, wire.TurnContext):
            self._context(event, at)
        elif isinstance(event, wire.TurnStarted):
            self._end_turn()
            self._lineage.start_turn(event.turn_id, self._thread, at)
            responses.last_input = at
        elif isinstance(event, wire.TurnComplete):
            self._end_turn()
            state.review = None
            if event.error:
                self._event("error", error=str(event.error.get("message")))
        elif isinstance(event, wire.TurnAborted):
            if event.reason == "interrupted":
                self._event("interrupted", messageId=responses.current or state.calls.message)
            self._end_turn()
        elif isinstance(event, wire.Failure):
            self._event("error", error=event.message)
        elif isinstance(event, wire.SettingsApplied):
            tier = event.thread_settings.service_tier
            state.service_tier = None if tier in _STANDARD_TIERS else tier
        elif isinstance(event, wire.GoalUpdated):
            # A goal that the user sets starts the work as a prompt does, and is written only here.
            previous, state.goal = state.goal, checksum(event.goal.objective)
            if state.goal != previous and not event.turn_id:
                user_text.add_prompt(self._input("g"), event.goal.objective)
        elif isinstance(event, wire.ReviewStarted):
            state.review = 0
        elif isinstance(event, wire.Compacted):
            responses.close()
            _mark_compaction_request(self.out.records, event)
            self._event("compaction")
            if event.message:
                self._input("s").harness("compaction", event.message)
        elif isinstance(event, wire.Renamed) and event.thread_name:
            self._numbered("title").title(event.thread_name, custom=True)
        elif isinstance(event, wire.Unknown):
            version = state.meta.cli_version if state.meta else None
            self._numbered("unknown").unknown(event.what, event.type, version, event.raw)

    def _next_id(self, kind: str) -> str:
        return self._lineage.next_id(kind, self._thread)

    def _numbered(self, kind: str) -> RecordBuilder:
        """Return the builder, set to the next id of a kind: Codex gives its lines no ids."""
        return self.out.at(self.out.time, self._next_id(kind))

    def _input(self, kind: str) -> RecordBuilder:
        """Return `_numbered`, for something that the model is given to answer."""
        self._responses.last_input = self.out.time
        return self._numbered(kind)

    def _event(self, kind: str, **data: object) -> None:
        self._numbered(kind).event(kind, data, suffix="")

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
            self._event("model-switched", model=context.model, previous=state.model)
        state.model = context.model or state.model

    def _end_turn(self) -> None:
        self.calls.end_turn()
        self._responses.close()

    def _prompt(self, text: str) -> None:
        if not self._lineage.turn:
            self._end_turn()
        meta, out = self._state.meta, self._numbered("p")
        if meta and meta.is_internal:
            # Like a subagent's copy, it is another thread's history, tool output included.
            self._responses.last_input = out.time
        elif not self._repeats_review_request(text):
            self._responses.last_input = out.time
            user_text.add_prompt(out, text)

    def _repeats_review_request(self, text: str) -> bool:
        """Older clients write the request for a review twice."""
        previous = self._state.review
        self._state.review = checksum(text) if previous == 0 else None
        return bool(previous) and previous == checksum(text)

    def _user_message(self, message: wire.Message, *, is_bare: bool) -> None:
        text = user_text.text_of(message.content)
        if text.startswith(user_text.BOILERPLATE):
            self._state.calls.cwd = self._state.calls.cwd or user_text.folder_in(text)
        elif user_text.is_injected(message, text):
            user_text.add_injected(self._input("h"), text)
        elif is_bare:
            # Only in a bare file does no item or event follow with the prompt as typed.
            self._prompt(text)

    def _response(self, at: datetime) -> str:
        """Return the id of the response that output written now belongs to."""
        responses = self._responses
        if not responses.current:
            responses.current = self._next_id("m")
            responses.asked, responses.began = responses.last_input, responses.began or at
        responses.ended = at
        return responses.current

    def _reply(self, reply: wire.Message, marks: Optional[wire.LineMetadata], at: datetime) -> None:
        key = self._response(at)
        if marks and marks.compaction_output:
            self._responses.purpose = "compaction"
        elif (text := user_text.text_of(reply.content)).strip():
            out = self._numbered("a")
            # An imported result gets here if the line that opens its turn was damaged.
            if not text.startswith(_IMPORTED_RESULT):
                text, plans = _PLAN_TAGS.subn("", text)
                out.reply(text, key)
                if plans:
                    out.event("plan", {"messageId": key})

    def _new_usage(self, count: wire.TokenCount) -> Optional[wire.Usage]:
        if not count.info:
            return None
        total, offset = crc32(msgspec.json.encode(count.info.total_token_usage)), self._tail.offset
        is_repeat = self._seen_totals.setdefault(total, offset) < offset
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
