"""Rewrite agentlog's price list from the newest genai-prices, in a development environment:

    pip install --upgrade genai-prices && python scripts/update_prices.py

The list is shipped rather than the package: that needs Python 3.11, takes longer to import than
`agentlog usage` takes to run, and matches names by prefix, so new models would get old prices.
"""

import json
from importlib.metadata import distribution
from pathlib import Path

from genai_prices import types
from genai_prices.data import providers

from agentlog_query.usage.model_names import price_key
from agentlog_query.usage.prices import PRICE_LIST
from agentlog_query.usage.rates import RATE_KEYS
from agentlog_query.usage.slots import SLOT_MS

# Where two list one name, the earlier has it.
MAKERS = "anthropic openai google deepseek x-ai mistral moonshotai minimax zai cohere meta"


def main():
    package = distribution("genai-prices")
    lines = ",\n".join(json.dumps(model, separators=(",", ":")) for model in models())
    source = json.dumps(f"genai-prices {package.version}; see price_list.LICENSE")
    Path(PRICE_LIST).write_text(f'{{"source":{source},"models":[\n{lines}\n]}}\n')
    Path(PRICE_LIST).with_suffix(".LICENSE").write_text(package.read_text("licenses/LICENSE"))


def models():
    by_id, taken = {provider.id: provider for provider in providers}, set()
    for provider in map(by_id.get, MAKERS.split()):
        for model in provider.models:
            names = sorted({price_key(name) for name in exact_names(provider, model)} - taken)
            entries = list(rates(model))
            if names and all("input" in entry and "output" in entry for entry in entries):
                taken.update(names)
                yield {"names": names, "rates": entries}


def exact_names(provider, model):
    for name in {model.id, *literals(model.match)}:
        # A name such as gemini-pro-latest moves on to newer models.
        moves = name.endswith("-latest") and not name.startswith(model.id)
        moves = moves and not any(map(str.isdigit, name))
        is_whole_name = name[-1].isalnum() and "/" not in name
        if is_whole_name and not moves and provider.find_model(name.lower()) is model:
            yield name


def literals(clause):
    for part in getattr(clause, "or_", None) or getattr(clause, "and_", ()):
        yield from literals(part)
    for kind in ("equals", "starts_with", "contains"):
        if hasattr(clause, kind):
            yield getattr(clause, kind)


def rates(model):
    dated = model.prices
    if not isinstance(dated, list):
        dated = [types.ConditionalPrice(prices=dated)]
    for index, conditional in enumerate(dated):
        # The first also applies when no other does.
        when = condition(conditional.constraint) if index else {}
        given = {key: getattr(conditional.prices, f"{key}_mtok") for key in RATE_KEYS}
        given = {key: price for key, price in given.items() if price is not None}
        tiers = {tier.start for price in given.values() for tier in getattr(price, "tiers", ())}
        for above in (-1, *sorted(tiers)):
            amounts = {
                key: float(types.calc_unit_price(price, 1, above + 1, 1))
                for key, price in given.items()
            }
            yield {**when, **({"above": above} if above >= 0 else {}), **amounts}


def condition(constraint):
    if constraint is None:
        return {}
    if isinstance(constraint, types.StartDateConstraint):
        return {"from": constraint.start_date.isoformat()}
    times = (constraint.start_time, constraint.end_time)
    minutes = [time.hour * 60 + time.minute for time in times]
    if any(time.utcoffset() for time in times) or any(m * 60_000 % SLOT_MS for m in minutes):
        raise SystemExit(f"{constraint} is not in UTC quarters of an hour")
    return {"minutes": minutes}


if __name__ == "__main__":
    main()
