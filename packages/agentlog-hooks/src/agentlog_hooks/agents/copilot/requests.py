"""One agent's model requests, whose usage, model and searches are on different lines.

A request is logged as soon as it is seen, and logged again when a later line adds to it: of several
requests with the same `message`, readers use the last.

A run lasts from the client's start or resume to its exit. Older releases give each reply only its
output count, and at the exit each model's totals. What the totals hold beyond the run's requests
is logged as one more request for each model.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Optional

import msgspec
from msgspec.structs import replace

from agentlog_format import Request
from agentlog_format.times import plausible
from agentlog_hooks.adapting.builder import RecordBuilder
from agentlog_hooks.adapting.wire import count_without
from agentlog_hooks.agents.copilot.wire import Data, Line, ServerTools, Usage

_CONVERSATION = (None, "conversation-agent", "conversation-subagent", "conversation-user")
# The client's schema gives 10**9 of these to an AI credit, and GitHub charges $0.01 for a credit.
_NANO_UNITS_PER_DOLLAR = 10**11

_COUNTS = ("tokens_input", "tokens_output", "tokens_cache_read", "tokens_cache_write")


class RequestState(msgspec.Struct, omit_defaults=True):
    """What a later pass needs."""

    model: Optional[str] = None
    # The newest response: its request, the provider's id (not always unique) and its searches.
    newest: Optional[Request] = None
    api_call: Optional[str] = None
    searches: set[str] = set()
    awaits_reply: bool = False
    compaction_is_counted: bool = False
    # Since the client started: the requests that had no usage line, and whether any had one.
    incomplete: list[Request] = []
    has_usage_lines: bool = False


class RequestTracker:
    def __init__(self, state: RequestState, out: RecordBuilder) -> None:
        self.state, self._out = state, out

    @property
    def message(self) -> Optional[str]:
        """The `message` of the newest response."""
        return self.state.newest.message if self.state.newest else None

    def usage(self, line: Line, usage: Usage) -> None:
        """Newer clients write a line of usage before each reply, and for their own requests."""
        state = self.state
        state.has_usage_lines = True
        if usage.interaction_type in _CONVERSATION:
            self._begin_response(request_of(line, usage, line.id), usage.api_call_id)
            state.awaits_reply = True
        else:
            purpose = str(usage.interaction_type).removeprefix("conversation-")
            state.compaction_is_counted |= purpose == "compaction"
            self.log(request_of(line, usage, line.id, purpose))

    def reply(self, line: Line, data: Data) -> None:
        state = self.state
        continues = data.api_call_id and data.api_call_id == state.api_call
        if not (continues or state.awaits_reply):
            # Older clients record no usage but this, until they exit.
            usage = Usage(model=data.model or state.model, output_tokens=data.output_tokens)
            request = replace(request_of(line, usage, line.id), output_is_partial=True)
            self._begin_response(request, data.api_call_id)
            state.incomplete.append(request)
        state.awaits_reply = False
        if data.server_tools:
            self._count_searches(line, _web_searches(data.server_tools))

    def compaction(self, line: Line, data: Data) -> None:
        state = self.state
        if (usage := data.compaction_tokens_used) and not state.compaction_is_counted:
            usage.model = usage.model or data.model or state.model
            state.incomplete.append(request_of(line, usage, line.id, "compaction"))
            self.log(state.incomplete[-1])
        state.compaction_is_counted = False

    def select_model(self, model: Optional[str]) -> None:
        # With "auto", the service picks the model.
        self.state.model = None if model == "auto" else model

    def name_model(self, line: Line, model: Optional[str]) -> None:
        """Give a model to the requests that were logged before any line named it."""
        state = self.state
        if model and model != "auto" and not state.model:
            state.model = model
            for request in state.incomplete:
                if not request.model:
                    request.model = model
                    self.log(request, line)

    def _begin_response(self, request: Request, api_call: Optional[str]) -> None:
        state = self.state
        state.newest, state.api_call, state.searches = request, api_call, set()
        self.log(request)

    def _count_searches(self, line: Line, searches: Iterable[str]) -> None:
        """Each chunk of a response may list the same searches."""
        state = self.state
        if state.newest and not state.searches.issuperset(searches):
            state.searches.update(searches)
            # Read back from a cursor, the two are no longer one object.
            listed = (r for r in state.incomplete[-1:] if r.message == self.message)
            request = next(listed, state.newest)
            request.web_searches = len(state.searches)
            self.log(request, line)

    def log(self, request: Request, changed_by: Optional[Line] = None) -> None:
        """Log a copy, since the original stays in the state and may be changed by a later line."""
        if changed_by:
            request = replace(request, id=f"{request.id}:{changed_by.id}")
        request.branch = request.branch or self._out.branch
        self._out.records.append(replace(request))


def request_of(line: Line, usage: Usage, message: str, purpose: Optional[str] = None) -> Request:
    """Return the request whose response had ended when `line` was written.

    Copilot CLI's `cost` counts premium requests, and is left out.
    """
    request = Request(
        t=line.timestamp, id=f"{message}:usage", message=message, model=usage.model, purpose=purpose
    )
    if usage.duration is not None:
        request.ended = line.timestamp
        request.started = plausible(line.timestamp - timedelta(milliseconds=usage.duration))
        waited = min(usage.time_to_first_token_ms or usage.duration, usage.duration)
        request.t = request.started + timedelta(milliseconds=round(waited))
    request.tokens_input = count_without(
        usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens
    )
    request.tokens_output = count_without(usage.output_tokens, usage.reasoning_tokens)
    request.tokens_reasoning = count_without(usage.reasoning_tokens)
    request.tokens_cache_read = count_without(usage.cache_read_tokens)
    request.tokens_cache_write = count_without(usage.cache_write_tokens)
    # "partial" marks a sum over several requests, some of which reported no charge.
    if usage.copilot_usage and usage.ai_credits_status in (None, "complete"):
        request.cost = (usage.copilot_usage.total_nano_aiu or 0) / _NANO_UNITS_PER_DOLLAR or None
    return request


def _web_searches(tools: ServerTools) -> list[str]:
    """Return the ids of the searches that ran. OpenAI uses the same type for opening a page."""
    found = []
    for place, item in enumerate((*(tools.items or ()), *(tools.raw_content_blocks or ()))):
        if not isinstance(item, dict) or item.get("status") in ("failed", "incomplete"):
            continue
        action = item["action"].get("type") if isinstance(item.get("action"), dict) else "search"
        if item.get("type") == "web_search_call":
            is_search = action == "search"
        else:
            is_search = (item.get("type"), item.get("name")) == ("server_tool_use", "web_search")
        if is_search:
            found.append(str(item.get("id") or place))
    return found


def apply_totals(
    line: Line, now: Mapping[str, Usage], before: Mapping[str, Usage], agents: list[RequestTracker]
) -> Iterator[Request]:
    """Complete the agents' requests, and yield what each model used beyond them.

    `now` has the totals of the exit at `line`, and `before` those of the exit before it.
    """
    requests = [request for agent in agents for request in agent.state.incomplete]
    replies = [request for request in requests if not request.purpose]
    totals = {model: _as_request(line, model, usage) for model, usage in now.items()}
    # Some releases count from the session's start and some from the run's.
    reported, earlier = (sum(u.output_tokens or 0 for u in t.values()) for t in (now, before))
    output = _output_of(replies)
    if output and abs(reported - earlier - output) < abs(reported - output):
        for model in totals.keys() & before.keys():
            _subtract(totals[model], [_as_request(line, model, before[model])])
    # The totals include compactions only if they are large enough to.
    included = requests if _output_of(totals.values()) >= _output_of(requests) else replies

    def of_model(model: str) -> list[Request]:
        return [request for request in included if request.model == model]

    for agent in agents:
        # Requests with no model get the one whose totals lack about as much output as they have.
        unnamed = _output_of(request for request in agent.state.incomplete if not request.model)
        lacking = {m: (totals[m].tokens_output or 0) - _output_of(of_model(m)) for m in totals}
        closest = min(totals, key=lambda model: abs(lacking[model] - unnamed))
        for request in agent.state.incomplete:
            if request.output_is_partial or not request.model:
                # It is no longer partial, since the run's totals add what it lacks.
                request.model, request.output_is_partial = request.model or closest, False
                agent.log(request, line)
    # If a request has the wrong model, its output must not be counted again for the right one.
    unrecorded = max(_output_of(totals.values()) - _output_of(included), 0)
    for model, total in totals.items():
        _subtract(total, of_model(model))
        total.tokens_output = min(total.tokens_output or 0, unrecorded) or None
        unrecorded -= total.tokens_output or 0
        if any(getattr(total, name) for name in _COUNTS):
            yield total


def _as_request(line: Line, model: str, usage: Usage) -> Request:
    """Only tokens count. Reasoning stays part of the output, as in those releases' replies."""
    counts = replace(usage, model=model, reasoning_tokens=None, duration=None, copilot_usage=None)
    return request_of(line, counts, f"{line.id}:{model}", "run totals")


def _subtract(total: Request, parts: Sequence[Request]) -> None:
    for name in _COUNTS:
        if count := getattr(total, name):
            setattr(total, name, max(count - sum(getattr(part, name) or 0 for part in parts), 0))


def _output_of(requests: Iterable[Request]) -> int:
    return sum(request.tokens_output or 0 for request in requests)
