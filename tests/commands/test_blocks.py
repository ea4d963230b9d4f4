"""`usage --by block` follows a subscription's five-hour windows."""

from support.timed_log import TimedLog

HOUR = 3600


def blocks(sandbox, *arguments, **options):
    rows = sandbox.rows("usage", "--by", "block", *arguments, **options)
    return {row["block"]: row["requests"] for row in rows}


def test_a_block_begins_at_the_full_hour_of_its_first_request(sandbox):
    log = TimedLog(sandbox, "one")
    for at in (HOUR - 1, 5 * HOUR - 1, 5 * HOUR, 13.5 * HOUR):
        log.reply(at)
    TimedLog(sandbox, "other", "codex").reply(2 * HOUR)
    assert blocks(sandbox) == {
        "2025-03-10T12:00 claude": 2,
        "2025-03-10T14:00 codex": 1,
        "2025-03-10T17:00 claude": 1,
        "2025-03-11T01:00 claude": 1,
    }
    assert blocks(sandbox, "--limit", 1, env={"TZ": "IST-5:30"}) == {"2025-03-11T06:30 claude": 1}


def test_a_filter_moves_no_block(sandbox):
    TimedLog(sandbox, "first", cwd="/other", root="/other").reply(0)
    TimedLog(sandbox, "second").reply(4 * HOUR).reply(6 * HOUR)
    assert list(blocks(sandbox, "project:.")) == [
        "2025-03-10T12:00 claude",
        "2025-03-10T18:00 claude",
    ]


def test_each_person_has_their_own_blocks(sandbox):
    TimedLog(sandbox, "mine").reply(0)
    TimedLog(sandbox, "theirs", user="teammate@example.com").reply(2 * HOUR)
    assert blocks(sandbox) == {
        "2025-03-10T12:00 claude": 1,
        "2025-03-10T14:00 claude teammate@example.com": 1,
    }
