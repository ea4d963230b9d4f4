"""Each kind of waste is found and priced, and what only looks like it is not."""

import pytest

from support.timed_log import TimedLog

# For a million tokens, so that one read, sent and written costs 1, 10 and 20 millionths.
PRICE = {"input": 10, "output": 100, "cache_read": 1, "cache_write": 20}


@pytest.fixture
def log(sandbox):
    sandbox.configure(prices={"small": PRICE})
    return TimedLog(sandbox, "wasteful").prompt(0)


def found(sandbox):
    rows = sandbox.rows("report", "waste")
    totals = {
        r["waste"]: (r["times"], round(r["estimated_cost"] * 10**6)) for r in rows if "waste" in r
    }
    listed = {
        r["report"]: (r["times"], round(r["estimated_cost"] * 10**6))
        for r in rows
        if "session" in r
    }
    assert totals == listed
    return totals


def test_a_cache_that_expired_in_a_pause(sandbox, log):
    for at, read, written in [
        (1, 0, 50_000),
        (400, 50_000, 100),
        (410, 0, 50_200),
        (900, 0, 50_500),
    ]:
        log.reply(at, tokens_input=0, tokens_cache_read=read, tokens_cache_write=written)
    assert found(sandbox) == {"cache-rewrites": (1, 50_200 * (20 - 1))}
    assert "a pause of 8 min" in sandbox.run("report", "cache-rewrites").stdout
    assert sandbox.rows("report", "waste", "until:2025-03-10T12:10") == []


def test_a_file_that_is_read_again_unchanged(sandbox, log):
    def read(at, **given):
        log.reply(at).call(at, at, file="a.py", input={"path": "a.py", **given}, result_chars=4000)

    read(1), read(2, offset=200)
    log.reply(3).call(3, 3, "Edit", file="a.py", op="modified")
    read(4), read(5)
    log.reply(6).reply(7).reply(8).add("event", 9, kind="compaction")
    read(10)
    assert found(sandbox) == {"repeated-reads": (1, 1000 * (20 + 2))}
    (row,) = sandbox.rows("report", "most-read")
    assert (row["file"], row["reads"]) == ("a.py", 5)


def test_what_a_result_has_beyond_the_limit(sandbox, log):
    log.reply(1).shell(1, 2, "cat big", result_chars=24_000).shell(1, 2, "ls", result_chars=20_000)
    log.reply(3).reply(4)
    assert found(sandbox) == {"large-results": (1, 1000 * (20 + 1))}


def test_retries_of_a_broken_command_but_not_of_failing_tests(sandbox, log):
    for at in range(1, 4):
        log.reply(at).shell(at, at, "pyton x.py", 127, cause="environment")
        log.reply(at).shell(at, at, "pytest", 1)
    assert found(sandbox) == {"retries": (2, 2 * 600)}


@pytest.mark.parametrize(
    ("op", "commands", "is_waste"),
    [
        ("modified", ["git restore src/a.py"], True),
        ("modified", ["git checkout -- src/a.py"], True),
        ("modified", ["git reset --hard"], True),
        ("created", ["rm -f src/a.py"], True),
        ("modified", ["rm src/a.py"], False),
        ("modified", ["git restore --staged src/a.py"], False),
        ("modified", ["git restore src/b.py"], False),
        ("modified", ["git commit -am x", "git reset --hard origin/main"], False),
    ],
)
def test_edits_that_were_discarded(sandbox, log, op, commands, is_waste):
    log.reply(1).call(1, 2, "Edit", file="src/a.py", op=op)
    for at, command in enumerate(commands, 3):
        log.reply(at).shell(at, at, command)
    assert found(sandbox) == ({"thrown-away": (1, 600)} if is_waste else {})


def test_an_edit_that_was_refused_shares_its_request_with_other_calls(sandbox, log):
    log.reply(1).call(1, 2, "Edit", "error", file="a.py", cause="rejected").shell(1, 2, "ls")
    assert found(sandbox) == {"thrown-away": (1, 300)}


def test_waste_of_a_model_with_no_price_is_counted(sandbox, log):
    log.reply(1, model="unheard-of").call(1, 2, "Edit", "error", file="a.py", cause="rejected")
    (row,) = sandbox.rows("report", "waste-totals")
    assert (row["times"], row["estimated_cost"], row["cost_is_lower_bound"]) == (1, None, True)
