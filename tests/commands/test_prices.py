"""Service tiers, web searches and model names, and the shipped list against its source."""

import json
import random
import sqlite3
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

import pytest

from agentlog_query.usage.price_list import PRICE_DATA, matches
from agentlog_query.usage.prices import Prices, dollars
from agentlog_query.usage.totals import usage_by
from agentlog_query.warehouse import Warehouse
from agentlog_writer import Session
from agentlog_writer.home import default_home
from warehouse.stored import STORED, unpack

DAY = "2026-11-10T12:00:00Z"
# $5 for a million input tokens and $25 for output, so these tokens cost $0.75.
OPUS = "claude-opus-4-8"
TOKENS = {"tokens_input": 100_000, "tokens_output": 10_000}


def write_requests(sandbox, *requests):
    with Session("my-agent", cwd=sandbox.repo) as log:
        for fields in requests:
            log.assistant("done", **{"t": DAY, "model": OPUS, **TOKENS, **fields})


def total(sandbox):
    """Return the cost, and what it leaves out, once `usage`, `report` and `sql` agree on it."""
    [usage], [report] = sandbox.rows("usage"), sandbox.rows("report", "daily")
    [(in_sql,)] = sandbox.sql("SELECT sum(cost) FROM request_cost")
    assert [report["estimated_cost"], in_sql] == pytest.approx([usage["cost"]] * 2)
    is_lower_bound = bool(usage["unpriced_models"])
    assert usage["cost_is_lower_bound"] is report["cost_is_lower_bound"] is is_lower_bound
    return usage["cost"], usage["unpriced_models"]


def costs_by_model(sandbox):
    return {row["model"]: row["cost"] for row in sandbox.rows("usage", "--by", "model")}


@pytest.mark.parametrize(
    ("model", "tier", "cost"),
    [
        (OPUS, "fast", 1.5),
        (OPUS, "batch", 0.375),
        ("claude-opus-4-6", "fast", 4.5),
        ("claude-opus-4.8-fast", None, 1.5),
        ("claude-opus-4.8-fast", "fast", 1.5),
        # $2.50 and $15 in the standard tier.
        ("gpt-5.4", "priority", 0.8),
        ("gpt-5.4", "fast", 0.8),
        ("gpt-5.4", "flex", 0.2),
        ("openai/gpt-5.4-fast", None, 0.8),
    ],
)
def test_a_service_tier_has_its_own_price(sandbox, model, tier, cost):
    write_requests(sandbox, {"model": model, "service_tier": tier})
    assert total(sandbox) == (cost, [])


def test_requests_of_one_minute_are_each_priced_in_their_own_tier(sandbox):
    write_requests(sandbox, {}, {"service_tier": "fast"}, {})
    assert total(sandbox) == (3, [])


def test_a_tier_has_a_price_before_the_day_on_which_the_list_first_gives_one(sandbox):
    early = "2026-04-01T12:00:00Z"
    write_requests(sandbox, {"model": "gpt-5.4", "service_tier": "priority", "t": early})
    assert total(sandbox) == (0.8, [])


@pytest.mark.parametrize(("tier", "cost"), [("fast", 0.15), ("flex", None), ("new", None)])
def test_the_standard_price_stands_in_only_for_a_tier_that_cannot_cost_less(sandbox, tier, cost):
    write_requests(sandbox, {"model": "claude-haiku-4-5", "service_tier": tier})
    assert total(sandbox) == (cost, [f"claude-haiku-4-5 ({tier} tier)"])


@pytest.mark.parametrize(("model", "cost"), [(OPUS, 0.78), ("gpt-5.4", 0.43)])
def test_each_web_search_is_charged(sandbox, model, cost):
    write_requests(sandbox, {"model": model, "web_searches": 3})
    assert total(sandbox) == (cost, [])
    assert sandbox.rows("usage")[0]["web_searches"] == 3


def test_a_search_with_no_tokens_is_charged_and_a_reported_cost_includes_its_searches(sandbox):
    alone = {"tokens_input": None, "tokens_output": None, "web_searches": 2}
    write_requests(sandbox, alone, {"cost": 0.5, "web_searches": 7, "service_tier": "fast"})
    assert total(sandbox) == (0.52, [])


def test_the_config_prices_tiers_and_searches(sandbox):
    write_requests(sandbox, {"model": "own", "service_tier": "fast", "web_searches": 1})
    standard = {"input": 1, "output": 0}
    sandbox.configure(prices={"own": standard})
    assert total(sandbox) == (0.1, ["own (fast tier)", "own (web search)"])
    fast = {"tier": "fast", "input": 3, "output": 0}
    sandbox.configure(prices={"own": [{**standard, "web_search": 20}, fast]})
    assert total(sandbox) == (0.32, [])


def test_a_discount_in_the_config_carries_over_to_a_listed_tier(sandbox):
    write_requests(sandbox, {"service_tier": "fast"})
    sandbox.configure(prices={OPUS: {"input": 4, "output": 20}})
    assert total(sandbox) == (1.2, [])


def test_the_names_that_clients_give_models_are_priced(sandbox):
    profile = "arn:aws:bedrock:us-east-1:123456789012:inference-profile"
    per_million_input = {
        "gemini-3.1-pro-preview-customtools": 2,
        "models/gemini-3.1-pro-preview": 2,
        "gemini-2.5-computer-use-preview-10-2025": 1.25,
        "claude-opus-4-6[1m]": 5,
        "claude-3-5-sonnet-v2@20241022": 3,
        "claude-sonnet-4-0": 3,
        "claude-mythos-5-1": 10,
        # Bedrock charges a tenth more within one region.
        "global.anthropic.claude-opus-4-8": 5,
        "us.anthropic.claude-opus-4-8": 5.5,
        "eu.anthropic.claude-sonnet-4-5-20250929-v1:0": 3.3,
        "us.anthropic.claude-opus-4-6-v1[1m]": 5.5,
        f"{profile}/us.anthropic.claude-haiku-4-5-20251001-v1:0": 1.1,
        "openai.gpt-6-sol": 2.2,
        "openai.gpt-oss-120b": 0.15,
        "gpt-5.3-codex-spark": 1.75,
        "gpt-daybreak-red-latest": 12.5,
        "mai-code-1.1-flash": 0.2,
        "github-copilot/claude-sonnet-4.6": 3,
        "google-vertex-anthropic/claude-opus-4-7@default": 5,
        "opencode/gemini-3-flash": 0.5,
        "opencode/kimi-k2.5-free": 0,
        "opencode/big-pickle": 0,
        "openrouter/deepseek/deepseek-chat:free": 0,
    }
    write_requests(sandbox, *({"model": name, "tokens_output": 0} for name in per_million_input))
    expected = {name: price / 10 for name, price in per_million_input.items()}
    assert costs_by_model(sandbox) == pytest.approx(expected)


def test_a_warehouse_of_the_first_release_has_todays_prices_without_a_rebuild(sandbox):
    unpack(STORED / "v1", sandbox)
    model = "gemini-3.1-pro-preview-customtools"
    with closing(sqlite3.connect(default_home().warehouse)) as db, db:
        db.execute("UPDATE usage_slot SET model = ?, reported_nanodollars = 0", (model,))
    # Not through a command, which would index the unpacked logs again.
    with Warehouse() as warehouse:
        usage = usage_by(warehouse, "model").rows[model]
    fresh = usage.tokens_input + usage.tokens_cache_write
    written = usage.tokens_output + usage.tokens_reasoning
    assert written and not usage.cost_is_lower_bound
    assert usage.cost * 1e6 == pytest.approx(
        2 * fresh + 12 * written + 0.2 * usage.tokens_cache_read
    )


@pytest.fixture
def source():
    module = pytest.importorskip("genai_prices")
    if read_price_data("index")["source"] != f"genai-prices {module.__version__}":
        pytest.skip("the price list is from another release of genai-prices")
    return module


def read_price_data(name):
    return json.loads(Path(PRICE_DATA, f"{name}.json").read_text("utf-8"))


def exact_names(rule):
    """Yield the names that a match rule spells out."""
    ((kind, value),) = rule.items()
    if kind == "or":
        for part in value:
            yield from exact_names(part)
    elif kind in ("equals", "starts_with"):
        yield value


@pytest.mark.parametrize("provider", ["anthropic", "openai", "google", "aws", "deepseek", "x-ai"])
def test_listed_names_cost_what_genai_prices_works_out(source, provider):
    from genai_prices.data import providers

    theirs = {model.id for each in providers if each.id == provider for model in each.models}
    models = [m for m in read_price_data(provider) if m["rates"] and m["id"] in theirs]
    names = [name for model in models for name in exact_names(model["match"])]
    names += [model["id"] for model in models if matches(model["match"], model["id"])]
    assert names
    chance, prices = random.Random(1), Prices(default_home())
    for name in names * 3:
        at = chance.randrange(1_740_000_000, 1_800_000_000)
        fresh, output, read, short, long = (chance.randrange(120_000) for _ in range(5))
        context = fresh + read + short + long
        usage = source.Usage(
            input_tokens=context,
            output_tokens=output,
            cache_read_tokens=read,
            cache_write_tokens=short + long,
            cache_write_1h_tokens=long,
        )
        when = datetime.fromtimestamp(at, timezone.utc)
        right = source.calc_price(usage, name, provider_id=provider, genai_request_timestamp=when)
        amounts = (fresh, output, 0, read, short + long, long, 0, 0)
        ours = prices[f"{provider}/{name}", None].cost(at * 1000, context, amounts)
        assert dollars(ours.picodollars) == pytest.approx(float(right.total_price), rel=1e-6), name
