"""The usage that older releases record only when they exit.

A run lasts from the client's start or resume to its exit. Older releases give each reply only its
output count, and at the exit each model's totals. What the totals hold beyond the run's requests
is logged as one more request for each model.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from agentlog_format import Request
from agentlog_hooks.agents.copilot.usage import request_of
from agentlog_hooks.agents.copilot.wire import Line, Usage

_COUNTS = ("tokens_input", "tokens_output", "tokens_cache_read", "tokens_cache_write")


class RunTotals:
    """One exit's totals, and the requests that the run's other lines recorded."""

    def __init__(
        self,
        line: Line,
        totals: Mapping[str, Usage],
        previous: Mapping[str, Usage],
        requests: Sequence[Request],
    ) -> None:
        replies = [request for request in requests if not request.purpose]
        reported, earlier = (
            sum(u.output_tokens or 0 for u in t.values()) for t in (totals, previous)
        )
        # Some releases count from the session's start and some from the run's.
        output = _output_of(replies)
        is_cumulative = output and abs(reported - earlier - output) < abs(reported - output)
        self._totals = {model: _as_request(line, model, usage) for model, usage in totals.items()}
        if is_cumulative:
            for model in totals.keys() & previous.keys():
                _subtract(self._totals[model], _as_request(line, model, previous[model]))
        # The totals include compactions only if they are large enough to.
        is_large_enough = _output_of(list(self._totals.values())) >= _output_of(requests)
        self._included = requests if is_large_enough else replies

    def likely_model(self, unnamed: Sequence[Request]) -> str | None:
        """Return the model whose totals lack about as much output as these requests have."""

        def mismatch(model: str) -> int:
            named = [request for request in self._included if request.model == model]
            return abs(_output_of([self._totals[model]]) - _output_of([*named, *unnamed]))

        return min(self._totals, key=mismatch, default=None)

    def remainders(self) -> Iterator[Request]:
        """Yield what each model used beyond its requests. Call it once, when all have a model."""
        # If a request has the wrong model, its output must not be counted again for the right one.
        unrecorded = max(_output_of(list(self._totals.values())) - _output_of(self._included), 0)
        for model, total in self._totals.items():
            for request in self._included:
                if request.model == model:
                    _subtract(total, request)
            total.tokens_output = min(total.tokens_output or 0, unrecorded) or None
            unrecorded -= total.tokens_output or 0
            if any(getattr(total, name) for name in _COUNTS):
                yield total


def _as_request(line: Line, model: str, usage: Usage) -> Request:
    """Reasoning stays part of the output, as it is in those releases' replies."""
    counts = Usage(
        model=model,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    return request_of(line, counts, f"{line.id}:{model}", "run totals")


def _subtract(total: Request, part: Request) -> None:
    for name in _COUNTS:
        if count := getattr(total, name):
            setattr(total, name, max(count - (getattr(part, name) or 0), 0))


def _output_of(requests: Sequence[Request]) -> int:
    return sum(request.tokens_output or 0 for request in requests)
