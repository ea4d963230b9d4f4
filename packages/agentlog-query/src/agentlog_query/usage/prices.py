"""The cost of requests: by the user's prices, else as the client reported, else by the list."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from agentlog_format.times import now_ms
from agentlog_query.filters.dates import DAY_MS
from agentlog_query.usage.model_names import config_keys
from agentlog_query.usage.price_list import listed_rates
from agentlog_query.usage.rates import Rate, rate_in_force
from agentlog_writer.home import Home
from agentlog_writer.home.config import load_config

UNKNOWN_MODEL = "unknown"
# These never cost less than the standard tier, whose price is therefore a lower bound for them.
_PREMIUM_TIERS = ("fast", "priority", "ultrafast")


def dollars(picodollars: int | None) -> float | None:
    return None if picodollars is None else picodollars / 10**12


class Cost(NamedTuple):
    """`picodollars` leaves out what `unpriced` names, and is None if that is everything."""

    picodollars: int | None
    unpriced: tuple[str, ...] = ()


class _UnitPrices(NamedTuple):
    """Picodollars for each of `rates.RATE_KEYS` and for a web search; None where unknown."""

    per_token: Sequence[int] | None
    per_search: int | None
    is_users_own: bool
    unpriced: tuple[str, ...]


class ModelPrice:
    """The rates of one model in one service tier. With none, only its reported costs count."""

    def __init__(
        self, name: str, tier: str | None, own: Sequence[Rate], listed: Sequence[Rate]
    ) -> None:
        self._name, self._tier, self._own, self._listed = name, tier, own, listed
        rates = [rate for rate in (*own, *listed) if rate.tier in (None, tier)]
        # Where the rate can change: by a request's context, its time, and its time of the UTC day.
        self.thresholds = sorted({rate.above for rate in rates if rate.above >= 0})
        self.starts = sorted({rate.start for rate in rates if rate.start is not None})
        self.times_of_day = sorted({m * 60_000 for rate in rates for m in rate.minutes or ()})
        self._unit_prices: dict[tuple[int, int, int], _UnitPrices] = {}

    def changes_between(self, least_context: int, most_context: int) -> bool:
        """Tell whether requests of these two sizes can have different long-context rates."""
        return any(least_context <= tokens < most_context for tokens in self.thresholds)

    def cost(self, at: int, context: int, amounts: Sequence[int]) -> Cost:
        """Price the `usage_slots.AMOUNTS` of one request, or of several with the same rate."""
        fresh, output, reasoning, read, written, written_1h, searches, reported = amounts
        # Requests between the same two boundaries of each kind have the same rate.
        key = (
            bisect_left(self.thresholds, context),
            bisect_right(self.starts, at),
            bisect_right(self.times_of_day, at % DAY_MS),
        )
        if key not in self._unit_prices:
            self._unit_prices[key] = self._compute_unit_prices(at, context)
        per_token, per_search, is_users_own, unpriced = self._unit_prices[key]
        if reported and not is_users_own:
            return Cost(reported * 1000)
        if per_token is None:
            # A request that was stopped before any count leaves nothing to price.
            return Cost(None, unpriced if any(amounts) else ())
        if searches and per_search is None:
            unpriced = (*unpriced, f"{self._name} (web search)")
        for_input, for_output, for_read, for_write, for_write_1h = per_token
        picodollars = (
            fresh * for_input
            + (output + reasoning) * for_output
            + read * for_read
            + (written - written_1h) * for_write
            + written_1h * for_write_1h
            + searches * (per_search or 0)
        )
        return Cost(picodollars, unpriced)

    def _compute_unit_prices(self, at: int, context: int) -> _UnitPrices:
        own, listed, own_standard, listed_standard = (
            rate_in_force(rates, tier, at, context)
            for tier in (self._tier, None)
            for rates in (self._own, self._listed)
        )
        standard = own_standard or listed_standard
        per_token: Sequence[int] | None = None
        unpriced: tuple[str, ...] = ()
        if own:
            per_token = own.per_token(listed or listed_standard)
        elif own_standard and listed and listed_standard:
            per_token = _in_proportion(own_standard, listed, listed_standard)
        elif listed:
            per_token = listed.per_token()
        elif standard:
            unpriced = (f"{self._name} ({self._tier} tier)",)
            if self._tier in _PREMIUM_TIERS:
                per_token = standard.per_token(listed_standard)
        else:
            unpriced = (self._name,)
        rates = filter(None, (own, own_standard, listed, listed_standard))
        fees = (round(rate.web_search * 10**9) for rate in rates if rate.web_search is not None)
        is_users_own = bool(per_token and (own or own_standard))
        return _UnitPrices(per_token, next(fees, None), is_users_own, unpriced)


def _in_proportion(own_standard: Rate, listed_tier: Rate, listed_standard: Rate) -> list[int]:
    """Return the user's standard rate, raised or lowered as the list does for a service tier."""
    prices = zip(
        own_standard.per_token(listed_standard),
        listed_tier.per_token(),
        listed_standard.per_token(),
    )
    return [round(own * tier / standard) if standard else own for own, tier, standard in prices]


class Prices(dict["tuple[str | None, str | None]", ModelPrice]):
    """The price of each model and service tier, resolved when it is first asked for."""

    def __init__(self, home: Home) -> None:
        """Raise ConfigError if the config's prices are bad."""
        self._overrides: dict[str, list[Rate] | str] = {}
        if settings := load_config(home).prices:
            from agentlog_query.usage.overrides import read_overrides

            self._overrides = read_overrides(home.config, settings)

    def estimate(self, model: str, tokens_input: int, tokens_output: int) -> float | None:
        """Return the dollars that short, uncached requests would cost now."""
        amounts = (tokens_input, tokens_output, 0, 0, 0, 0, 0, 0)
        return dollars(self[model, None].cost(now_ms(), 0, amounts).picodollars)

    def __missing__(self, key: tuple[str | None, str | None]) -> ModelPrice:
        model, tier = key
        if model and model.lower().endswith(f"-{tier}"):
            tier = None  # The price of `claude-opus-4.8-fast` is already that of the fast tier.
        own, listed = self._rates(model) if model else ([], [])
        self[key] = ModelPrice(model or UNKNOWN_MODEL, tier, own, listed)
        return self[key]

    def _rates(self, model: str) -> tuple[list[Rate], list[Rate]]:
        """Return the user's rates for a model, and the listed ones."""
        keys = config_keys(model) if self._overrides else []
        own = next((self._overrides[key] for key in keys if key in self._overrides), [])
        if not isinstance(own, str):
            return own, listed_rates(model)
        listed = listed_rates(own)
        shared = (self._overrides.get(key) for key in config_keys(own))
        return next((rates for rates in shared if isinstance(rates, list)), listed), listed
