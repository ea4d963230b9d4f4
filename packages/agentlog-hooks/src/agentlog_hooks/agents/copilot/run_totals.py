"""The usage that older releases record only when they exit.

A run lasts from the client's start or resume to its exit. Older releases give each reply only its
output count, and at the exit each model's totals. What the totals hold beyond the run's requests
is logged as one more request for each model.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from agentlog_format import Request
from agentlog_hooks.agents.copilot.requests import RequestTracker, request_of
from agentlog_hooks.agents.copilot.wire import Line, Usage

_COUNTS = ("tokens_input", "tokens_output", "tokens_cache_read", "tokens_cache_write")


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
        agent.complete(line, min(totals, key=lambda model: abs(lacking[model] - unnamed)))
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
