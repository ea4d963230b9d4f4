"""Time in which the user was away counts as waiting, once, and not as a tool's."""

import pytest

from support.timed_log import TimedLog

MINUTE, HOUR = 60, 3600


def tool_and_wait(sandbox, session="claude:one"):
    query = f"SELECT sum(tool_ms), sum(human_wait_ms) FROM turn WHERE session_id = '{session}'"
    return tuple(ms / 1000 for ms in sandbox.sql(query)[0])


@pytest.mark.parametrize(
    ("tool", "given", "seconds", "is_wait"),
    [
        ("Bash", {"command": "grep -c x a.go"}, 21 * HOUR, True),
        ("Bash", {"command": "./deploy.sh"}, 9 * MINUTE, False),
        ("Bash", {"command": "./deploy.sh"}, 11 * MINUTE, True),
        ("Bash", {"command": "./deploy.sh", "timeout": 1_800_000}, 29 * MINUTE, False),
        ("Bash", {"command": "./deploy.sh", "timeout": "soon"}, 29 * MINUTE, True),
        ("Bash", {"command": "cargo test"}, 40 * MINUTE, False),
        ("Bash", {"command": "cargo test", "timeout": 120_000}, 40 * MINUTE, True),
        ("Bash", {"command": "cargo test"}, 9 * HOUR, True),
        ("Edit", {}, 50, False),
        ("Edit", {}, 5 * MINUTE, True),
        # Its subagent is not logged, so nothing shows that it stood still.
        ("Task", {}, 2 * HOUR, False),
    ],
)
def test_a_call_that_is_silent_for_longer_than_it_can_take(sandbox, tool, given, seconds, is_wait):
    TimedLog(sandbox, "one").prompt(0).reply(1).call(1, 1 + seconds, tool, input=given)
    assert tool_and_wait(sandbox) == ((0, seconds) if is_wait else (seconds, 0))
    (row,) = sandbox.rows("report", "tools")
    assert row["total_ms"] == (0 if is_wait else 1000 * seconds)


def test_a_command_that_is_polled_is_running(sandbox):
    log = TimedLog(sandbox, "one").prompt(0).reply(1).shell(1, 1 + 2 * HOUR, "./train.sh")
    for at in range(5 * MINUTE, 2 * HOUR, 5 * MINUTE):
        log.reply(at)
    assert tool_and_wait(sandbox) == (2 * HOUR, 0)


@pytest.mark.parametrize("is_child_late", [False, True])
def test_a_subagents_wait_counts_once_for_its_parent(sandbox, is_child_late):
    end = 10 * HOUR + 50
    parent = TimedLog(sandbox, "one").prompt(0).reply(1).call(1, end, "Task", child="claude:k")
    if is_child_late:
        assert tool_and_wait(sandbox) == (end - 1, 0)
    child = TimedLog(sandbox, "k", parent=parent.id).prompt(2).reply(20)
    child.call(20, 20 + 10 * HOUR).shell(20, 20 + 10 * HOUR, "grep x a.go").reply(end - 1)
    assert tool_and_wait(sandbox) == (49, 10 * HOUR)
    assert tool_and_wait(sandbox, child.id) == (0, 10 * HOUR)
    (row,) = sandbox.rows("report", "turn-time")
    assert (row["tool_ms"], row["human_wait_ms"]) == (49_000, 36_000_000)
    assert row["wall_ms"] == row["model_ms"] + row["tool_ms"] + row["idle_ms"]
