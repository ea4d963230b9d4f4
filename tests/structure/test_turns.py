import pytest

from support.timed_log import TimedLog

TIMES = "ended_at - started_at, model_ms, tool_ms, idle_ms, human_wait_ms"


def seconds(sandbox):
    """Wall, model, tool, idle and human wait time of each turn."""
    rows = sandbox.sql(f"SELECT {TIMES} FROM turn ORDER BY session_id, seq")
    return [tuple(ms / 1000 for ms in row) for row in rows]


def nesting(sandbox):
    return sandbox.sql(
        "SELECT message_id, parent_turn_id, parent_tool_call_id FROM turn"
        " WHERE parent_turn_id NOTNULL ORDER BY 1"
    )


@pytest.mark.parametrize("result", [None, "its output"])
def test_time_is_split_between_model_tools_and_waiting(sandbox, result):
    log = TimedLog(sandbox, "one").prompt(0).reply(3, 4)
    log.shell(4, 20, "make", result=result).call(5, 6, result=result)
    log.reply(22, 23).call(23, 53, "Ask", result=result).reply(55, 57).reply(957, 960)
    assert seconds(sandbox) == [(960, 14, 16, 930, 30)]
    assert sandbox.sql("SELECT seq, is_prompt, requests, tool_calls FROM turn") == [(0, 1, 4, 3)]


def test_a_question_beside_a_call_waits_no_longer_than_the_turn_idles(sandbox):
    TimedLog(sandbox, "one").prompt(0).reply(1, 2).call(2, 30, "Ask").shell(2, 25, "make")
    assert seconds(sandbox) == [(30, 2, 23, 5, 5)]


def test_a_reply_logged_at_one_instant_still_took_time(sandbox):
    TimedLog(sandbox, "one").prompt(0).reply(7)
    assert seconds(sandbox) == [(7, 7, 0, 0, 0)]


def test_a_reply_that_stalls_for_ten_minutes_is_idle(sandbox):
    TimedLog(sandbox, "one").prompt(0).reply(5, 3605)
    assert seconds(sandbox) == [(3605, 5, 0, 3600, 0)]


def test_a_prompt_typed_during_a_call_does_not_charge_that_call_to_the_model(sandbox):
    TimedLog(sandbox, "one").prompt(0).reply(1).shell(1, 60, "make").prompt(10).reply(62)
    assert seconds(sandbox) == [(60, 1, 59, 0, 0), (52, 2, 0, 50, 0)]


def test_the_clients_text_opens_only_the_first_turn_and_extends_none(sandbox):
    log = TimedLog(sandbox, "one").add("harness_msg", 0, content="context").prompt(1).reply(2)
    log.add("harness_msg", 50, content="/cost", kind="command").prompt(100)
    assert sandbox.sql("SELECT is_prompt, ended_at - started_at FROM turn ORDER BY seq") == [
        (0, 0),
        (1, 1000),
        (1, 0),
    ]


def test_each_turn_of_a_resumed_subagent_nests_under_its_own_call(sandbox):
    parent = TimedLog(sandbox, "p").prompt(0).reply(1).call(1, 5, "Task", child="claude:k")
    parent.reply(6).call(6, 9, "Task", child="claude:k")
    parent.prompt(20).reply(21).call(21, 25, "Task", child="claude:k")
    child = TimedLog(sandbox, "k", parent=parent.id)
    child.prompt(2).reply(3).prompt(7).reply(8).prompt(22).reply(23)
    assert nesting(sandbox) == [
        ("claude:k/m1", "claude:p/m1", "claude:p/c1"),
        ("claude:k/m3", "claude:p/m1", "claude:p/c2"),
        ("claude:k/m5", "claude:p/m4", "claude:p/c3"),
    ]


def test_a_link_without_a_call_places_no_turn(sandbox):
    TimedLog(sandbox, "p").prompt(0)
    TimedLog(sandbox, "k", parent="claude:p").prompt(2)
    assert sandbox.sql("SELECT kind, parent_tool_call_id FROM link") == [("subagent", None)]
    assert nesting(sandbox) == []


def test_sessions_that_claim_each_other_make_no_cycle_of_turns(sandbox):
    for own, other in ("ab", "ba"):
        TimedLog(sandbox, own).prompt(0).reply(0).call(0, 1, "Task", child=f"claude:{other}")
    assert nesting(sandbox) == [("claude:b/m1", "claude:a/m1", "claude:a/c1")]
    assert len(sandbox.rows("tree", "claude:a", "--root")) == 2
