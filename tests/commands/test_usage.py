import itertools
import json
import os
import random
import subprocess
from datetime import datetime, timedelta, timezone

import pytest

from agentlog_query.selection import Selection
from agentlog_query.sqlite.usage_slots import TOKEN_COLUMNS
from agentlog_query.usage.totals import GROUPS, session_usage, usage_by
from agentlog_query.warehouse import Warehouse
from benchmarks import programs
from benchmarks.corpus import write_history
from benchmarks.tools import Ccusage
from benchmarks.workspace import open_workspace
from support.transcripts import Transcript

NOON = "2026-03-10T12:00:00Z"
# In dollars per million tokens: 1 for input, 5 output, 0.1 cache reads, 1.25 and 2 cache writes.
HAIKU = "claude-haiku-4-5"
# 3 for input and 15 for output; 6 and 22.5 above 200,000 tokens.
SONNET = "claude-sonnet-4-5"
_ids = itertools.count()


def request(model=HAIKU, t=NOON, branch=None, cost=None, purpose=None, **tokens):
    counts = {f"tokens_{kind}": n for kind, n in (tokens or {"input": 100_000}).items()}
    fields = {"model": model, "branch": branch, "cost": cost, "purpose": purpose, **counts}
    return {"type": "request", "t": t, "message": f"m{next(_ids)}", **fields}


def write_session(sandbox, name, *records, **header):
    start = {"type": "session_start", "t": records[0]["t"], "agent": "claude", "session": name}
    path = sandbox.agentlog_home / "sessions" / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = ({"v": 1, **fields} for fields in ({**start, **header}, *records))
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


def costs(sandbox, by, *arguments, **options):
    return {r[by]: r["cost"] for r in sandbox.rows("usage", "--by", by, *arguments, **options)}


def in_terminal(sandbox, *arguments):
    reader, terminal = os.openpty()
    env = {**sandbox.env, "NO_COLOR": "1", "COLUMNS": "60"}
    subprocess.run(["agentlog", *arguments], cwd=sandbox.repo, env=env, stdout=terminal, check=True)
    shown = os.read(reader, 10_000)
    os.close(reader)
    os.close(terminal)
    return shown.decode().splitlines()


def test_each_kind_of_token_has_its_own_price(sandbox):
    tokens = {"input": 1, "output": 20, "reasoning": 300, "cache_read": 4000, "cache_write": 50_000}
    write_session(sandbox, "a", request(**tokens, cache_write_1h=10_000))
    assert sandbox.rows("usage") == [
        {
            "day": "2026-03-10",
            "requests": 1,
            **{f"tokens_{kind}": count for kind, count in tokens.items()},
            "cost": (1 + 320 * 5 + 400 + 40_000 * 1.25 + 10_000 * 2) / 1e6,
            "unpriced_models": [],
            "web_searches": 0,
            "tokens_are_lower_bound": False,
            "cost_is_lower_bound": False,
            "cost_is_estimate": True,
        }
    ]


def test_the_long_context_tier_is_decided_for_each_request(sandbox):
    write_session(sandbox, "a", *(request(SONNET, input=150_000) for _ in range(2)))
    write_session(sandbox, "b", request(SONNET, input=200_000), request(SONNET, input=200_001))
    write_session(sandbox, "c", request(SONNET, cache_read=300_000, output=1000))
    write_session(sandbox, "d", request(SONNET, input=1_000_000, purpose="run totals"))
    expected = {"claude:a": 0.9, "claude:b": 1.800006, "claude:c": 0.2025, "claude:d": 3}
    assert costs(sandbox, "session") == expected


def test_a_request_has_the_price_of_its_date(sandbox):
    times = ("2026-03-12T23:59:59Z", "2026-03-13T00:00:00Z")
    write_session(sandbox, "a", *(request("claude-opus-4-6", t, input=300_000) for t in times))
    assert costs(sandbox, "day") == {"2026-03-12": 3, "2026-03-13": 1.5}


def test_aliases_share_a_price_and_newer_models_do_not(sandbox):
    aliases = [
        "claude-haiku-4-5-20251001",
        "claude-haiku-4-5@20251001",
        "claude-haiku-4-5[1m]",
        "Claude-Haiku-4.5",
        "anthropic/claude-haiku-4-5-20251001",
        "openrouter/anthropic/claude-haiku-4.5",
        "global.anthropic.claude-haiku-4-5-20251001-v1:0",
        "amazon-bedrock/global.anthropic.claude-haiku-4-5-20251001-v1:0",
    ]
    others = [
        "claude-haiku-4-55",
        "claude-haiku-4-5-1",
        "claude-haiku-4-5-turbo",
        "claude-opus-4-99",
        "gpt-5.99",
        "gemini-2.5-pro-ultra",
        "gemini-pro-latest",
        "ollama/deepseek-chat",
        "claude-haiku-4-5-fast",
    ]
    write_session(sandbox, "a", *map(request, aliases + others))
    assert costs(sandbox, "model") == {**dict.fromkeys(aliases, 0.1), **dict.fromkeys(others)}


def test_a_total_names_the_models_it_leaves_out(sandbox):
    later = "2026-03-11T12:00:00Z"
    records = request(), request("mystery"), request(None, later), request("idle", input=0)
    write_session(sandbox, "a", *records)
    rows = [(r["cost"], r["tokens_input"], r["unpriced_models"]) for r in sandbox.rows("usage")]
    assert rows == [(0.1, 200_000, ["mystery"]), (None, 100_000, ["unknown"])]
    assert "mystery, unknown" in sandbox.run("usage", "--json").stderr
    *table, caveat = sandbox.run("usage").stdout.splitlines()
    assert table == [
        "day           input  output  reasoning  cache read  cache write  est. cost",
        "2026-03-10  200,000       0          0           0            0     $0.10+",
        "2026-03-11  100,000       0          0           0            0   unpriced",
        "total       300,000       0          0           0            0     $0.10+",
    ]
    assert "estimates" in caveat and "unpriced models: mystery, unknown" in caveat


def test_the_config_comes_before_a_reported_cost_and_that_before_the_list(sandbox):
    write_session(sandbox, "a", request(cost=0.7), request(cost=0), request("own", cost=0.25))
    assert costs(sandbox, "model") == {HAIKU: 0.8, "own": 0.25}
    sandbox.configure(prices={HAIKU: {"input": 2, "output": 9}})
    assert costs(sandbox, "model") == {HAIKU: 0.4, "own": 0.25}


def test_the_config_gives_prices_tiers_dates_and_aliases(sandbox):
    models = ("Own-1.5", "host/own-1.5-20260101", "twin", "renamed", "free", "future")
    write_session(sandbox, "a", *map(request, models), request("tiered"))
    write_session(sandbox, "b", request("tiered", input=10), request(cache_read=100_000))
    tiers = [{"above": 10, "input": 4, "output": 0}, {"input": 1, "output": 0}]
    prices = {
        "own-1.5": {"input": 2, "output": 8},
        "twin": "own-1.5",
        "renamed": "anthropic/claude-haiku-4.5",
        "free": {"input": 0, "output": 0},
        "future": {"from": "2026-03-11", "input": 1, "output": 1},
        "tiered": tiers,
        HAIKU: {"input": 0.5, "output": 2.5},
    }
    sandbox.configure(prices=prices)
    assert costs(sandbox, "model") == {
        **dict.fromkeys(models[:3], 0.2),
        "renamed": 0.05,
        "free": 0,
        "future": None,
        "tiered": 0.40001,
        HAIKU: 0.005,
    }


@pytest.mark.parametrize(
    ("price", "advice"),
    [
        (3, '{"input": 3, "output": 15}'),
        ([], '{"input": 3, "output": 15}'),
        ({"input": 3}, 'lacks "output"'),
        ({"input": 3, "ouput": 1}, "did you mean output"),
        ({"input": "$3", "output": 1}, "a number of dollars"),
        ({"input": -1, "output": 1}, "a number of dollars"),
        ({"input": float("nan"), "output": 1}, "a number of dollars"),
        ({"input": 1, "output": 1, "from": "March"}, "2026-01-31"),
        ("claude-hiaku-4-5", "did you mean claude-haiku-4-5"),
        ("own", "is 'own', which is not a model with a price"),
    ],
)
def test_a_bad_price_is_refused_with_its_cause(sandbox, price, advice):
    sandbox.configure(prices={"own": price})
    error = sandbox.run("usage", code=1).stderr
    assert error.count("\n") == 1 and "config.json" in error and "'own'" in error
    assert advice in error


@pytest.mark.skipif(os.name != "posix", reason="sets the time zone with TZ")
@pytest.mark.parametrize(
    ("zone", "midnight", "before", "after"),
    [
        ("Asia/Kolkata", "2026-03-31T18:30", "2026-03-31", "2026-04-01"),
        ("Asia/Kathmandu", "2026-03-31T18:15", "2026-03-31", "2026-04-01"),
        ("America/New_York", "2026-03-09T04:00", "2026-03-08", "2026-03-09"),
        ("America/New_York", "2026-11-02T05:00", "2026-11-01", "2026-11-02"),
        ("America/Santiago", "2026-09-06T04:00", "2026-09-05", "2026-09-06"),
    ],
)
def test_days_are_cut_at_local_midnight(sandbox, zone, midnight, before, after):
    moment = datetime.fromisoformat(midnight + "+00:00")
    last = (moment - timedelta(milliseconds=1)).isoformat()
    write_session(sandbox, "a", request(t=last), request(t=moment.isoformat(), input=200_000))
    env = {"TZ": zone}
    assert costs(sandbox, "day", env=env) == {before: 0.1, after: 0.2}
    assert costs(sandbox, "day", f"since:{after}", env=env) == {after: 0.2}
    assert costs(sandbox, "day", f"until:{before}", env=env) == {before: 0.1}


def test_weeks_begin_on_monday_and_a_limit_keeps_the_latest(sandbox):
    days = ("2025-12-28", "2025-12-29", "2026-01-04", "2026-01-05")
    write_session(sandbox, "a", *(request(t=f"{day}T12:00:00Z") for day in days))
    assert costs(sandbox, "week") == {"2025-12-22": 0.1, "2025-12-29": 0.2, "2026-01-05": 0.1}
    assert costs(sandbox, "month") == {"2025-12": 0.2, "2026-01": 0.2}
    assert list(costs(sandbox, "day", "--limit", 2)) == ["2026-01-04", "2026-01-05"]
    done = sandbox.run("usage", "--limit", 1)
    assert "$0.40" in done.stdout and "--limit 0" in done.stderr


def test_subagents_are_rolled_up_once(sandbox):
    write_session(sandbox, "top", request(), cwd="/src/api")
    child = {"parent": "claude:top", "agent_name": "Explore", "cwd": "/tmp/elsewhere"}
    write_session(sandbox, "child", request(input=20_000), **child)
    late = request(t="2026-03-12T12:00:00Z", input=3000)
    write_session(sandbox, "below", late, parent="claude:child")
    write_session(sandbox, "other", request(input=500_000), agent="codex", scripted=True)
    assert costs(sandbox, "session") == {"codex:other": 0.5, "claude:top": 0.123}
    assert costs(sandbox, "session", "--limit", 1) == {"codex:other": 0.5}
    assert costs(sandbox, "project", "project:api") == {"/src/api": 0.123}
    assert costs(sandbox, "agent", "by:me") == {"claude": 0.123}
    assert costs(sandbox, "agent", "agent:explore") == {"claude": 0.02}
    assert costs(sandbox, "agent", "-by:agent") == {"claude": 0.1, "codex": 0.5}
    assert costs(sandbox, "session", "since:2026-03-12") == {"claude:top": 0.003}
    with Warehouse() as warehouse:
        ids = ["claude:top", "claude:child", "claude:absent"]
        assert [u.cost for u in session_usage(warehouse, ids).values()] == [0.123, 0.023, None]
        alone = Selection(sessions=ids[:1], query="-by:agent")
        assert usage_by(warehouse, "day", alone).total.cost == 0.1
        assert usage_by(warehouse, "day", Selection(sessions=ids[:1])).total.cost == 0.123


def test_checkouts_and_worktrees_of_a_repository_are_one_project(sandbox):
    remote = "example.com/team/api"
    write_session(sandbox, "a", request(), cwd="/src/api/lib", root="/src/api", remote=remote)
    write_session(sandbox, "b", request(), cwd="/src/clone", root="/src/clone", remote=remote)
    write_session(sandbox, "c", request(), cwd="/trees/x", root="/src/api", worktree="/trees/x")
    write_session(sandbox, "d", request(), cwd="/other/api")
    sandbox.run("sync")
    assert costs(sandbox, "project") == {remote: 0.3, "/other/api": 0.1}


def test_filters_select_single_requests(sandbox):
    first, second = "2026-03-10T12:01:00Z", "2026-03-10T12:03:00Z"
    records = request(t=first, branch="main"), request(t=second, branch="main", input=20_000)
    write_session(sandbox, "a", *records, request(SONNET, branch="fix"), request(input=1000))
    assert costs(sandbox, "branch") == {"fix": 0.3, "main": 0.12, None: 0.001}
    assert costs(sandbox, "branch", "model:sonnet") == {"fix": 0.3}
    assert costs(sandbox, "model", "-branch:main") == {SONNET: 0.3, HAIKU: 0.001}
    assert costs(sandbox, "branch", "since:2026-03-10T12:02") == {"main": 0.02}
    within = "since:2026-03-10T12:00:30", "until:2026-03-10T12:02"
    assert costs(sandbox, "branch", *within) == {"main": 0.1}
    assert "main" in sandbox.run("usage", "branch:mian").stderr


def test_it_covers_this_repository_and_follows_its_changes(sandbox):
    assert "agentlog sync" in sandbox.run("usage").stderr
    sandbox.run("init")
    write_session(sandbox, "away", request(), cwd="/elsewhere")
    session = Transcript(sandbox).prompt("hello").reply("one")
    sandbox.run("sync")
    assert costs(sandbox, "session") == {session.id: 0.000105}
    session.reply("two")
    sandbox.run("sync")
    assert costs(sandbox, "session", "--global") == {"claude:away": 0.1, session.id: 0.00021}
    sandbox.run("forget", session.id, "--yes")
    assert costs(sandbox, "session", "--global") == {"claude:away": 0.1}
    assert sandbox.sql("SELECT session_id FROM usage_slot") == [("claude:away",)]


def test_every_grouping_and_sql_give_the_same_figures_for_any_range(sandbox):
    chance, start = random.Random(4), datetime(2026, 3, 12, 23, tzinfo=timezone.utc)
    models = (HAIKU, SONNET, "claude-opus-4-6", "deepseek-chat", "mystery")

    def some_request():
        t = (start + timedelta(seconds=chance.randrange(7200))).isoformat()
        tokens = {kind[7:]: chance.randrange(120_000) for kind in TOKEN_COLUMNS}
        branch, cost = chance.choice(["a", None]), chance.choice([None, None, 0.123456])
        return {
            **request(chance.choice(models), t, branch, cost, **tokens, cache_write_1h=50_000),
            "service_tier": chance.choice([None, None, "fast", "batch"]),
            "web_searches": chance.choice([None, 2]),
        }

    for name in "abc":
        write_session(sandbox, name, *(some_request() for _ in range(200)))
    requests = sandbox.sql("SELECT created_at, tokens_output, cost FROM request_cost")
    assert len(requests) == 600
    with Warehouse() as warehouse:
        for _ in range(10):
            since, until = sorted(at for at, _, _ in chance.sample(requests, 2))
            inside = [row for row in requests if since <= row[0] < until]
            reports = [usage_by(warehouse, by, Selection(None, since, until)) for by in GROUPS]
            total = reports[0].total
            assert (total.requests, total.tokens_output) == (len(inside), sum(r[1] for r in inside))
            assert total.cost == pytest.approx(sum(row[2] or 0 for row in inside), rel=1e-12)
            for report in reports:
                assert report.total == total
                assert sum(r.cost or 0 for r in report.rows.values()) == pytest.approx(total.cost)


def test_absurd_values_in_a_log_do_not_stop_it(sandbox):
    write_session(sandbox, "a", *(request(input=2**40, cost=2**40) for _ in range(1100)))
    write_session(
        sandbox, "b", request(t="1971-01-01T00:00:00Z"), request(cost=0), request(cost=-1)
    )
    write_session(sandbox, "c", request(t="2999-12-31T23:59:59Z"))
    assert costs(sandbox, "session")["claude:b"] == 0.2
    for zone in ("UTC+12", "UTC-12"):
        assert sum(row["requests"] for row in sandbox.rows("usage", env={"TZ": zone})) == 1103


@pytest.mark.skipif(os.name != "posix", reason="uses a pseudo-terminal")
def test_a_terminal_gets_bars_that_fit_and_clean_text(sandbox):
    records = request(input=2_000_000), request(SONNET), request("\x1b[2J" + "数" * 40)
    write_session(sandbox, "a", *records)
    assert in_terminal(sandbox, "usage", "--by", "model")[:-1] == [
        "model                                input  est. cost",
        "claude-haiku-4-5                      2.0M      $2.00  █████",
        "claude-sonnet-4-5                   100.0k      $0.30  ▊",
        "…" + "数" * 16 + "   100.0k   unpriced",
        "total                                 2.2M     $2.30+",
    ]
    assert "\x1b" not in "".join(in_terminal(sandbox, "usage"))


def test_in_a_pipe_a_long_name_is_whole_and_widens_no_other_row(sandbox):
    write_session(sandbox, "a", request(), request("m" * 500))
    heading, priced, long, total, _ = sandbox.run("usage", "--by", "model").stdout.splitlines()
    assert long.startswith("m" * 500 + " ")
    assert len(heading) == len(priced) == len(total) < 130


def test_it_imports_nothing_heavy(sandbox):
    write_session(sandbox, "a", request())
    sandbox.configure(prices={"own": HAIKU})
    sandbox.run("usage")
    timings = sandbox.run("usage", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
    assert "sqlite3" in imported and not imported & {"msgspec", "rich", "rapidfuzz", "socket"}


@pytest.mark.client
def test_each_days_tokens_and_cost_equal_ccusages(sandbox):
    programs.ccusage()
    with open_workspace() as workspace:
        write_history(workspace.home, megabytes=3, short_sessions=20)
        theirs = json.loads(Ccusage(workspace).usage().output)["daily"]
        sandbox.run("sync", "--from", workspace.home)
    ours = sandbox.rows("usage")
    assert [row["day"] for row in ours] == [day["date"] for day in theirs] != []
    for row, day in zip(ours, theirs):
        assert row["tokens_input"] == day["inputTokens"]
        assert row["tokens_output"] + row["tokens_reasoning"] == day["outputTokens"]
        assert row["tokens_cache_read"] == day["cacheReadTokens"]
        assert row["tokens_cache_write"] == day["cacheCreationTokens"]
        assert row["cost"] == pytest.approx(day["totalCost"])
