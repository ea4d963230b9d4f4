"""Rewrite agentlog's price list from the newest genai-prices, in a development environment:

    pip install --upgrade genai-prices && python scripts/update_prices.py

The list is shipped rather than the package, which needs Python 3.11 and takes longer to import
than `agentlog usage` takes to run.
"""

import json
import re
from dataclasses import replace
from datetime import UTC, date, datetime, time
from decimal import Decimal
from importlib.metadata import distribution
from pathlib import Path

from genai_prices import types
from genai_prices.data import providers

from agentlog_query.sqlite.usage_slots import SLOT_MS
from agentlog_query.usage.price_list import PRICE_DATA
from agentlog_query.usage.rates import RATE_KEYS

# A name with no provider is looked up in these, in order. Only Copilot has Microsoft's MAI models.
MAKERS = "anthropic openai google deepseek x-ai mistral moonshotai minimax zai cohere meta"
MAKERS += " github-copilot"
# These price a model only if its name starts with theirs, as in `groq/llama-3.3-70b-versatile`.
HOSTS = "aws azure cerebras fireworks groq openrouter together zhipuai"
OPENCODE_NAMES = {"fireworks": "fireworks-ai", "together": "togetherai"}

# We have no count of these, so a model that charges for them cannot be priced.
UNCOUNTED = {"requests_kcount", "output_reasoning_mtok"}
# genai-prices drops a tier that is withdrawn. Claude Code 2.1.63 has this price for fast mode on
# Opus 4.6, and OpenRouter's entries in genai-prices have it for both models.
PAST_FAST_MODELS = {("anthropic", "claude-opus-4-6"), ("anthropic", "claude-opus-4-7")}
PAST_FAST_RATE = {
    "input_mtok": "30",
    "output_mtok": "150",
    "cache_read_mtok": "3",
    "cache_write_mtok": "37.5",
    "cache_write_1h_mtok": "60",
}
# OpenAI's price page has one price per thousand searches, which genai-prices omits for some models.
OPENAI_WEB_SEARCH = 10.0
# Models that a client offers and genai-prices lacks, with the prices in OpenCode 1.19.5's
# catalogue. They come last, so genai-prices' own entry wins once it has one.
EXTRA_MODELS = {
    "openai": {
        "gpt-5.3-codex-spark": [{"input": 1.75, "output": 14, "cache_read": 0.175}],
        "gpt-daybreak-blue-latest": [
            {"input": 4, "output": 20, "cache_read": 0.4, "cache_write": 5},
            {"above": 272_000, "input": 8, "output": 30, "cache_read": 0.8, "cache_write": 10},
        ],
        "gpt-daybreak-red-latest": [
            {"input": 12.5, "output": 75, "cache_read": 1.25, "cache_write": 15.625}
        ],
    },
    "google": {
        "gemini-2.5-computer-use-preview-10-2025": [
            {"input": 1.25, "output": 10},
            {"above": 200_000, "input": 2.5, "output": 15},
        ],
    },
}


def main():
    package, folder = distribution("genai-prices"), Path(PRICE_DATA)
    # In their order, which decides between two that match one name.
    shipped = {p.id: p for p in providers if p.id in f"{MAKERS} {HOSTS}".split()}
    for stale in folder.glob("*.json"):
        stale.unlink()
    for provider in shipped.values():
        lines = ",\n".join(map(compact, model_entries(provider)))
        (folder / f"{provider.id}.json").write_text(f"[\n{lines}\n]\n")
    index = {
        "source": f"genai-prices {package.version}",
        "providers": {name: provider_rule(provider) for name, provider in shipped.items()},
        "makers": {name: rule(shipped[name].model_match) for name in MAKERS.split()},
    }
    (folder / "index.json").write_text(json.dumps(index, indent=1) + "\n")
    (folder / "LICENSE").write_text(package.read_text("licenses/LICENSE"))


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def provider_rule(provider):
    if name := OPENCODE_NAMES.get(provider.id):
        return {"or": [rule(provider.provider_match), {"equals": name}]}
    return rule(provider.provider_match)


def model_entries(provider):
    own = [(model.id, rule(model.match), model_rates(provider, model)) for model in provider.models]
    extra = [(name, {"equals": name}, r) for name, r in EXTRA_MODELS.get(provider.id, {}).items()]
    for name, match, rates in (*own, *extra):
        if provider.id == "openai" and re.match(r"gpt-([5-9]|daybreak)|codex", name):
            rates = [{"web_search": OPENAI_WEB_SEARCH, **rate} for rate in rates]
        yield {"id": name, "match": match, "rates": rates}


def model_rates(provider, model):
    """A model that we cannot price has none. It stays, so that no later rule takes its name."""
    if (provider.id, model.id) in PAST_FAST_MODELS:
        prices = types.ModelPrice(**{key: Decimal(n) for key, n in PAST_FAST_RATE.items()})
        fast = types.PriceVariant({"speed": "fast"}, prices)
        model = replace(model, price_variants=[*model.price_variants, fast])
    return [*standard_rates(model), *tier_rates(model)] if can_price(model) else []


def rule(clause):
    if clause is None:
        return {"or": []}
    ((kind, value),) = vars(clause).items()
    if kind in ("or_", "and_"):
        return {kind.rstrip("_"): [rule(part) for part in value]}
    if kind == "regex":
        # Compiling a pattern is slow, so its fixed start is tested first.
        start = "|" not in value and re.match(r"\^((?:[a-z\d/-]|\\\.)+)(?![?*{])", value)
        prefix = start and {"starts_with": start[1].replace("\\", "")}
        return {"and": [prefix, {kind: value}]} if prefix else {kind: value}
    # A name such as gemini-pro-latest has meant several models, at several prices.
    if kind == "equals" and re.fullmatch(r"~?([\w-]+/)?(gemini|grok|claude)\D*-latest", value):
        return rule(None)
    return {kind: value.lower()}


def conditional_prices(model):
    if isinstance(model.prices, list):
        return model.prices
    return [types.ConditionalPrice(prices=model.prices)]


def can_price(model):
    """A model with no prices at all is free."""
    for conditional in conditional_prices(model):
        keys = {key for key, price in vars(conditional.prices).items() if price is not None}
        if keys and ("input_mtok" not in keys or keys & UNCOUNTED):
            return False
    return True


def standard_rates(model):
    for index, conditional in enumerate(conditional_prices(model)):
        # The first also applies when no other does.
        when = condition(conditional.constraint) if index else {}
        for above in thresholds(conditional.prices):
            yield entry(when, above, amounts(conditional.prices, above))


def tier_rates(model):
    """Yield each tier's rates, anew from each day on which they or the standard ones change.

    genai-prices dates most tiers from the day on which it checked them, and says that it does not
    model earlier days. For those, a tier keeps its first known proportion to the standard rate.
    """
    variants = {}
    for variant in model.price_variants or ():
        ((key, tier),) = variant.when.items()
        if key in ("speed", "service_tier", "processing") and tier != "default":
            variants.setdefault((key, tier), []).append(variant)
    for (key, tier), own in variants.items():
        first_day = min(map(start_day, own))
        for day in sorted(set(map(start_day, (*own, *conditional_prices(model))))):
            known_day = max(day, first_day)
            standard, known_standard = prices_on(model, day), prices_on(model, known_day)
            known = prices_on(model, known_day, {key: tier})
            when = {"tier": tier, **({"from": day.isoformat()} if day > date.min else {})}
            for above in thresholds(known, standard):
                then, basis = amounts(standard, above), amounts(known_standard, above)
                rates = {
                    name: round(price * then[name] / basis[name], 6) if basis.get(name) else price
                    for name, price in amounts(known, above).items()
                    if name in then or name not in basis
                }
                yield entry(when, above, rates)


def start_day(conditional):
    return conditional.constraint.start_date if conditional.constraint else date.min


def prices_on(model, day, context=None):
    return model.get_prices(datetime.combine(day, time(), UTC), context)


def thresholds(*model_prices):
    prices = (getattr(each, f"{key}_mtok") for each in model_prices for key in RATE_KEYS)
    return sorted({-1, *(tier.start for price in prices for tier in getattr(price, "tiers", ()))})


def amounts(prices, above):
    given = {key: getattr(prices, f"{key}_mtok") for key in RATE_KEYS}
    given["web_search"] = prices.web_searches_kcount
    return {
        key: float(types.calc_unit_price(price, 1, above + 1, 1))
        for key, price in given.items()
        if price is not None or key in ("input", "output")
    }


def entry(when, above, rates):
    return {**when, **({"above": above} if above >= 0 else {}), **rates}


def condition(constraint):
    if constraint is None:
        return {}
    if isinstance(constraint, types.StartDateConstraint):
        return {"from": constraint.start_date.isoformat()}
    times = (constraint.start_time, constraint.end_time)
    minutes = [each.hour * 60 + each.minute for each in times]
    if any(each.utcoffset() for each in times) or any(m * 60_000 % SLOT_MS for m in minutes):
        raise SystemExit(f"{constraint} is not in UTC quarters of an hour")
    return {"minutes": minutes}


if __name__ == "__main__":
    main()
