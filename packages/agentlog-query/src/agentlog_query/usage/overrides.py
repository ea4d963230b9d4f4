"""Checking the `prices` of the global config."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from datetime import date
from pathlib import Path
from typing import Any

from agentlog_query.filters.spelling import did_you_mean, near_spellings
from agentlog_query.usage.model_names import config_keys, price_key
from agentlog_query.usage.price_list import listed_names, listed_rates
from agentlog_query.usage.rates import RATE_KEYS, Rate
from agentlog_writer.errors import ConfigError

_MAX_DOLLARS = 1_000_000
_TIERS = ("fast", "ultrafast", "priority", "flex", "batch")
_EXAMPLE = '{"input": 3, "output": 15}'


def read_overrides(config: Path, settings: Mapping[str, Any]) -> dict[str, list[Rate] | str]:
    """Return each model's rates, or the name of the model whose price it shares."""
    own: dict[str, list[Rate]] = {}
    aliases: dict[str, str] = {}
    # Aliases come last, because one may name a model that the user has priced.
    for model, given in sorted(settings.items(), key=lambda item: isinstance(item[1], str)):
        try:
            if isinstance(given, str):
                aliases[price_key(model)] = _checked_alias(given, own)
            else:
                own[price_key(model)] = _rates(given)
        except ConfigError as problem:
            raise ConfigError(f"{config}: the price of {model!r:.60} {problem}") from None
    return {**aliases, **own}


def _checked_alias(given: str, own: Collection[str]) -> str:
    if any(key in own for key in config_keys(given)) or listed_rates(given):
        return given
    near = near_spellings(price_key(given), {*own, *map(price_key, listed_names())})
    advice = did_you_mean(near) or f"; write {_EXAMPLE}"
    raise ConfigError(f"is {given!r:.60}, which is not a model with a price{advice}")


def _rates(given: Any) -> list[Rate]:
    entries = given if isinstance(given, list) and given else [given]
    for entry in entries:
        _check(entry)
    ordered = sorted(entries, key=lambda entry: (entry.get("from", ""), entry.get("above", -1)))
    return [Rate.parse(entry) for entry in ordered]


def _check(entry: Any) -> None:
    if not isinstance(entry, dict):
        raise ConfigError(f"is {entry!r:.40}; write {_EXAMPLE} or another model's name")
    for key, value in entry.items():
        if key not in _KEYS:
            advice = did_you_mean(near_spellings(key, _KEYS)) or f"; use {', '.join(_KEYS)}"
            raise ConfigError(f"has the unknown key {key!r:.40}{advice}")
        is_valid, expected = _KEYS[key]
        if not is_valid(value):
            raise ConfigError(f'has "{key}": {value!r:.40}; set it to {expected}')
    for key in ("input", "output"):
        if key not in entry:
            raise ConfigError(f'lacks "{key}"; give it in dollars per million tokens')


def _is_dollars(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value <= _MAX_DOLLARS


def _is_day(value: Any) -> bool:
    try:
        return bool(date.fromisoformat(value).isoformat() == value)
    except (TypeError, ValueError):
        return False


_KEYS: dict[str, tuple[Callable[[Any], bool], str]] = {
    **dict.fromkeys(RATE_KEYS, (_is_dollars, "a number of dollars per million tokens")),
    "web_search": (_is_dollars, "a number of dollars per thousand searches"),
    "tier": (lambda value: value in _TIERS, f"one of {', '.join(_TIERS)}"),
    "above": (lambda value: type(value) is int and value >= 0, "a whole number of tokens"),
    "from": (_is_day, 'a day such as "2026-01-31"'),
}
