"""The listed rates of a model: those of the provider that its name gives, else its maker's."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from agentlog_query.usage.model_names import bedrock_model, is_local, other_forms
from agentlog_query.usage.rates import Rate

# Written by scripts/update_prices.py: an index of providers, and for each a file with one model
# on a line.
PRICE_DATA = os.path.join(os.path.dirname(__file__), "price_data")

# Names that genai-prices lacks, as a pattern and the name that has the same price.
_SAME_PRICE = (
    # Gemini CLI's name for that model on a Google account.
    (r"^gemini-3-flash$", "gemini-3.5-flash"),
    # OpenCode's own service drops `-preview` from these.
    (r"(?<=^opencode/)gemini-3(\.1)?-(pro|flash)$", r"\g<0>-preview"),
    # By Anthropic's price page, Mythos 5 and 5.1 cost the same as Fable 5 and 5.1.
    (r"claude-mythos-(?=5(?![-.][2-9]))", "claude-fable-"),
)
# Copilot and OpenCode offer a service tier as a model of its own, such as `gpt-5.5-fast`.
_TIERS_IN_NAMES = ("fast", "flex", "ultrafast")
# OpenCode reports a cost of 0 both for these and under a subscription, so only the name tells.
_FREE_MODELS = r"opencode/(.+-free|big-pickle|grok-code)"
_VARIANT_WORDS = {
    *("batch", "fast", "flex", "free", "highspeed", "priority", "turbo", "ultrafast"),
    *("distill", "flash", "lite", "max", "mini", "nano", "plus", "pro", "ultra"),
    *("audio", "cyber", "image", "live", "tts"),
}


def listed_rates(model: str) -> list[Rate]:
    """Return a model's rates in all service tiers; none if the list does not know it."""
    name = model.strip().lower().removesuffix("[1m]")
    if is_local(name):
        return []
    if name.startswith("opencode/") and re.fullmatch(_FREE_MODELS, name):
        return [Rate.parse({"input": 0, "output": 0, "web_search": 0})]
    if (rates := _find(name)) is not None:
        return rates
    for pattern, replacement in _SAME_PRICE:
        if (other := re.sub(pattern, replacement, name)) != name:
            return _find(other) or []
    standard_name, _, tier = name.rpartition("-")
    if tier not in _TIERS_IN_NAMES:
        return []
    return [rate._replace(tier=None) for rate in _find(standard_name) or () if rate.tier == tier]


def listed_names() -> list[str]:
    """Return the id of each maker's model that has a price."""
    return [model["id"] for maker in _makers("") for model in _read(maker) if model["rates"]]


def matches(rule: Mapping[str, Any], name: str) -> bool:
    """Tell whether a name in lower case meets a genai-prices rule, such as `{"equals": "o3"}`.

    We are stricter in one way. Its `starts_with` and `contains` accept any ending, so they would
    give `claude-opus-4-6-fast` the price of `claude-opus-4-6`, which is a sixth of its own. Here an
    ending must not name another version, size or speed.
    """
    ((kind, value),) = rule.items()
    if kind == "equals":
        return bool(name == value)
    if kind == "or":
        return any(matches(part, name) for part in value)
    if kind == "and":
        return all(matches(part, name) for part in value)
    if kind == "regex":
        return bool(re.search(value, name))
    if kind == "ends_with":
        return name.endswith(value)
    before, found, ending = name.partition(value)
    if not found or (before and kind == "starts_with"):
        return False
    return not (ending and _names_another_model(found, ending))


def _names_another_model(start: str, ending: str) -> bool:
    # One more digit continues a version. Several are a date, and `1m` is a context size.
    if start[-1].isdigit() and re.match(r"[-.]?\d(?![a-z\d])", ending):
        return True
    return not _VARIANT_WORDS.isdisjoint(re.split("[^a-z]+", ending))


def _find(name: str) -> list[Rate] | None:
    for provider, own_name in _providers_to_try(name):
        for form in _forms(own_name):
            for model in _candidates(provider, form):
                if matches(model["match"], form):
                    return [Rate.parse(entry) for entry in model["rates"]]
    return None


def _candidates(provider: str, name: str) -> Iterator[Any]:
    """Yield a provider's models, first the one whose line spells out the name.

    Most names are found that way, which spares parsing the whole file.
    """
    text = _text(provider)
    if (found := text.find(f':"{name}"')) >= 0:
        yield json.JSONDecoder().raw_decode(text, text.rindex("\n", 0, found) + 1)[0]
    yield from _read(provider)


def _forms(name: str) -> Iterator[str]:
    """Most names match as they are, which spares compiling the patterns for other forms."""
    yield name
    yield from other_forms(name)


def _providers_to_try(name: str) -> Iterator[tuple[str, str]]:
    """Yield each provider that may list a model, with the name that it would know it by."""
    prefix, _, rest = name.partition("/")
    if rest and (provider := _provider_named(prefix)):
        yield provider, rest
    name = name.rpartition("/")[2]
    if model := bedrock_model(name):
        yield "aws", name
        # Bedrock's OpenAI-compatible endpoint drops the version from `openai.gpt-oss-120b-1:0`.
        if model.startswith("gpt-oss"):
            yield "aws", f"{name}-1:0"
        name = model
    for maker in _makers(name):
        yield maker, name


def _provider_named(prefix: str) -> str | None:
    providers: dict[str, Any] = _read("index")["providers"]
    if prefix in providers:
        return prefix
    return next((name for name, rule in providers.items() if matches(rule, prefix)), None)


def _makers(name: str) -> Iterator[str]:
    """Yield first the maker whose rule matches a name, so that usually only one file is read."""
    makers: dict[str, Any] = _read("index")["makers"]
    likeliest = next((maker for maker, rule in makers.items() if matches(rule, name)), None)
    if likeliest:
        yield likeliest
    yield from (maker for maker in makers if maker != likeliest)


@cache
def _read(name: str) -> Any:
    return json.loads(_text(name))


@cache
def _text(name: str) -> str:
    with open(os.path.join(PRICE_DATA, f"{name}.json"), encoding="utf-8") as stream:
        return stream.read()
