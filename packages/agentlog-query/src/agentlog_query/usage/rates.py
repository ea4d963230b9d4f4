"""What a model charges, and for which requests."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from agentlog_query.filters.dates import DAY_MS

RATE_KEYS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
# What each cache rate is derived from where it is not given.
_BASIS = {"cache_read": "input", "cache_write": "input", "cache_write_1h": "cache_write"}


class Rate(NamedTuple):
    """Dollars per million tokens, for requests from `start` that read more than `above` tokens."""

    per_million: Mapping[str, float]
    # Dollars per thousand searches.
    web_search: float | None
    # None is the standard service tier.
    tier: str | None
    start: int | None
    above: int
    # The minutes of the UTC day at which it begins and ends, if it is a peak rate.
    minutes: Sequence[int] | None

    @classmethod
    def parse(cls, entry: Mapping[str, Any]) -> Rate:
        """Read an entry of the price list, or a checked one of the config."""
        start = None
        if "from" in entry:
            start = (date.fromisoformat(entry["from"]) - date(1970, 1, 1)).days * DAY_MS
        return cls(
            per_million={key: entry[key] for key in RATE_KEYS if key in entry},
            web_search=entry.get("web_search"),
            tier=entry.get("tier"),
            start=start,
            above=entry.get("above", -1),
            minutes=entry.get("minutes"),
        )

    def applies(self, at: int, context: int) -> bool:
        if context <= self.above or (self.start is not None and at < self.start):
            return False
        if not self.minutes:
            return True
        begin, end = (minute * 60_000 for minute in self.minutes)
        return (at - begin) % DAY_MS < (end - begin) % DAY_MS

    def per_token(self, listed: Rate | None = None) -> tuple[int, ...]:
        """Return `RATE_KEYS` in picodollars. Whole numbers add up the same in any grouping.

        A missing cache rate keeps the proportion it has in `listed`; without one, it is ordinary
        input.
        """
        rates = dict(self.per_million)
        known = dict(zip(RATE_KEYS, listed.per_token())) if listed else {}
        for key, basis in _BASIS.items():
            proportion = known[key] / known[basis] if known.get(basis) else 1
            rates.setdefault(key, rates[basis] * proportion)
        return tuple(round(rates[key] * 1_000_000) for key in RATE_KEYS)


def rate_in_force(rates: Sequence[Rate], tier: str | None, at: int, context: int) -> Rate | None:
    """Of the rates that apply, the last wins."""
    return next((r for r in reversed(rates) if r.tier == tier and r.applies(at, context)), None)
