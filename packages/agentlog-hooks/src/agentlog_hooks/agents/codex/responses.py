"""Which request each piece of the model's output belongs to, and what that request used.

Output and usage share no id, so their order decides. Usage follows the output, except in early
clients, which count the tokens first and write a turn's context before every request.
"""

from datetime import datetime
from typing import Optional

import msgspec

from agentlog_format import Request
from agentlog_hooks.adapting.wire import count_without
from agentlog_hooks.agents.codex.wire import RunningTotals, Usage


class Responses(msgspec.Struct, omit_defaults=True):
    """Follows the model's responses, one at a time, and the running total of their tokens."""

    # The message id of the response that is being written.
    current: Optional[str] = None
    # Its request has been logged.
    is_counted: bool = False
    purpose: Optional[str] = None
    # When its request was sent, and when its output began and ended.
    asked: Optional[datetime] = None
    began: Optional[datetime] = None
    ended: Optional[datetime] = None
    web_searches: int = 0
    # The latest time that the model was given something to answer.
    last_input: Optional[datetime] = None
    # The running total. None while unknown, as in a fork, which inherits its origin's.
    total: Optional[int] = 0
    # The next rise of the total repeats a usage record.
    total_lags: bool = False

    def close(self) -> None:
        self.current = self.purpose = self.began = self.ended = None
        self.is_counted, self.web_searches = False, 0

    def usage_in(self, totals: RunningTotals, *, is_repeat: bool) -> Optional[Usage]:
        """Return the last request's usage, if the running total shows one that is not logged."""
        total, last = totals.total_token_usage.total_tokens, totals.last_token_usage
        previous, self.total = self.total, total
        if is_repeat or total == previous:
            return None
        awaits_count = self.current and not self.is_counted
        is_inherited = previous is None and not self.current
        # A total that falls is out of date, unless a resumed client counts from nothing again.
        is_stale = total < (previous or 0) and total != last.total_tokens and not awaits_count
        was_recorded, self.total_lags = self.total_lags, False
        is_empty = not (last.input_tokens or last.output_tokens)
        return None if is_inherited or is_stale or was_recorded or is_empty else last

    def request(self, usage: Usage, ended: datetime) -> Request:
        """Return the current response's request. Codex's counts include cache and reasoning."""
        read, written = usage.cached_input_tokens or 0, usage.cache_write_input_tokens or 0
        reasoning = usage.reasoning_output_tokens or 0
        return Request(
            t=self.began or ended,
            id=f"{self.current}:usage",
            message=str(self.current),
            started=self.asked,
            ended=ended,
            purpose=self.purpose,
            tokens_input=count_without(usage.input_tokens, read, written),
            tokens_output=count_without(usage.output_tokens, reasoning),
            tokens_reasoning=reasoning,
            tokens_cache_read=read,
            tokens_cache_write=written,
            web_searches=self.web_searches or None,
        )
