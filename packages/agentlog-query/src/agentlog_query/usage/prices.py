"""The cost of requests: by the user's prices, else as the client reported, else by the list."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from agentlog_query.usage.model_names import spellings
from agentlog_query.usage.rates import Rate, rate_in_force
from agentlog_writer.config import load_config

# Written by scripts/update_prices.py.
PRICE_LIST = os.path.join(os.path.dirname(__file__), "price_list.json")


def dollars(picodollars: int | None) -> float | None:
    return None if picodollars is None else picodollars / 10**12


class ModelPrice:
    """The rates of one model. With none, only its reported costs count."""

    def __init__(self, chosen: Sequence[Rate], listed: Sequence[Rate]) -> None:
        self._chosen, self._listed = chosen, listed
        self._thresholds = {rate.above for rate in (*chosen, *listed) if rate.above >= 0}
        self._per_token: dict[tuple[int, int], tuple[int, ...]] = {}

    def changes_between(self, least_context: int, most_context: int) -> bool:
        """Tell whether requests of these two sizes can be in different long-context tiers."""
        return any(least_context <= tokens < most_context for tokens in self._thresholds)

    def cost(self, at: int, context: int, amounts: Sequence[int]) -> int | None:
        """Return picodollars for `slots.AMOUNTS`: one request's, or those of several in a tier."""
        fresh, output, reasoning, read, written, written_1h, reported = amounts
        chosen = rate_in_force(self._chosen, at, context) if self._chosen else None
        if reported and not chosen:
            return reported * 1000
        listed = rate_in_force(self._listed, at, context)
        rate = chosen or listed
        if not rate:
            return None
        key = id(rate), id(listed)
        if key not in self._per_token:
            self._per_token[key] = rate.per_token(listed)
        for_input, for_output, for_read, for_write, for_write_1h = self._per_token[key]
        return (
            fresh * for_input
            + (output + reasoning) * for_output
            + read * for_read
            + (written - written_1h) * for_write
            + written_1h * for_write_1h
        )


class Prices(dict["str | None", ModelPrice]):
    """Each model's price, resolved when it is first asked for."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        with open(PRICE_LIST, "rb") as stream:
            price_list = json.load(stream)
        models = price_list["models"]
        self._list = {name: model["rates"] for model in models for name in model["names"]}
        self._overrides: dict[str, list[Rate] | str] = {}
        if settings:
            from agentlog_query.usage.overrides import read_overrides

            self._overrides = read_overrides(settings, self._list)

    @classmethod
    def load(cls) -> Prices:
        """Return the prices in force. Raise ConfigError if those of the config are bad."""
        return cls(load_config().prices)

    def __missing__(self, model: str | None) -> ModelPrice:
        names = spellings(model) if model else []
        chosen = next((self._overrides[name] for name in names if name in self._overrides), [])
        if isinstance(chosen, str):
            names, shared = [chosen], self._overrides.get(chosen)
            chosen = shared if isinstance(shared, list) else self._listed(names)
        self[model] = ModelPrice(chosen, self._listed(names))
        return self[model]

    def _listed(self, names: Sequence[str]) -> list[Rate]:
        entries: list[Any] = next((self._list[name] for name in names if name in self._list), [])
        return [Rate.parse(entry) for entry in entries]
