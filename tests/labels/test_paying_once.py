"""Nothing is asked that is known, and nothing that was paid for is lost."""

import hashlib
import json

import pytest

from agentlog_query.warehouse import Warehouse
from labels.labeller import CORRECTION, answering, full_session, sent, small_sessions, stored
from support.timed_log import TimedLog


def test_what_the_rules_know_is_not_asked(sandbox, server, label):
    log = TimedLog(sandbox, "main").prompt(1).reply(2).shell(3, 4, "git status")
    log.shell(5, 6, "pytest", exit_code=1, result="1 failed")
    log.call(7, 8, "Read", "error", cause="missing target", result="gone")
    assert "Nothing to label" in label("--task", "shell", "--task", "tool-failure").stdout
    assert not server.requests


def test_the_same_input_is_asked_once_within_a_run_and_across_runs(sandbox, server, label):
    log = TimedLog(sandbox, "main").prompt(1).reply(2).shell(3, 4, "./frob").shell(5, 6, "./frob")
    label("--task", "shell")
    log.shell(7, 8, "./frob")
    label("--task", "shell")
    assert sent(server) == [{"tag": "r1", "command": "./frob"}]
    assert len(stored(sandbox, "purpose")) == 3


def test_a_reused_answer_brings_its_reactions(sandbox, server, label):
    server.answer = answering(lambda _: {"reactions": [CORRECTION, CORRECTION]})
    for native in ("one", "two"):
        TimedLog(sandbox, native).prompt(1, "no npm")
        label("--task", "prompt")
    assert len(server.requests) == 1
    assert set(stored(sandbox, "rule")) == {
        f"claude:{s}/m1#{n}" for s in ("one", "two") for n in "12"
    }


def test_a_session_that_goes_on_gets_a_new_outcome(sandbox, server, label):
    log, other = small_sessions(sandbox, 2)
    label()
    log.prompt(100, "it broke again").reply(101, text="I give up")
    server.answer = answering(lambda _: {"outcome": "failed", "outcomeNote": ""})
    label()
    assert stored(sandbox, "outcome") == {log.id: "failed", other.id: "done"}
    assert list(stored(sandbox, "outcomeNote")) == [other.id]


def test_labels_outlive_a_sync_and_a_rebuild(sandbox, server, label):
    log = full_session(sandbox)
    label()
    asked, goals = len(server.requests), stored(sandbox, "goal")
    log.path.write_text(log.path.read_text().replace('"v": 1', '"v":1'))
    sandbox.run("sync")
    sandbox.agentlog_home.chmod(0o700)
    sandbox.run("doctor", "--rebuild")
    assert "Nothing to label" in label().stdout
    assert (len(server.requests), stored(sandbox, "goal")) == (asked, goals)


def test_a_record_whose_labels_were_lost_is_pending_again(sandbox, label):
    small_sessions(sandbox, 1)
    label()
    with Warehouse() as warehouse:
        warehouse.db.execute("DELETE FROM label WHERE name LIKE 'outcome%'")
    assert "outcome: labelled 1 of 1" in label().stdout


def test_another_model_repeats_only_a_task_that_is_named(sandbox, server, label):
    small_sessions(sandbox, 1)
    label()
    server.requests.clear()
    label("--model", "other")
    assert not server.requests
    label("--model", "other", "--task", "session")
    assert [request.body["model"] for request in server.requests] == ["other"]


def test_a_limit_takes_the_newest_and_a_filter_narrows(sandbox, server, label):
    small_sessions(sandbox, 5)
    label("--task", "session", "--limit", 2)
    label("--task", "session", '-"job 2"', "--limit", 1)
    assert [record["first_prompt"] for record in sent(server)] == ["job 4", "job 3", "job 1"]


def test_a_sample_is_the_same_for_every_run_and_model(sandbox, server, label):
    ids = [log.id for log in small_sessions(sandbox, 8)]
    for model in ("tiny", "tiny", "other"):
        label("--task", "session", "--sample", 3, "--model", model)
    ids.sort(key=lambda session: hashlib.sha256(session.encode()).digest())
    assert set(stored(sandbox, "goal")) == set(ids[:3]) and len(sent(server)) == 6


def test_the_plan_counts_and_prices_what_the_run_sends(sandbox, server, label):
    small_sessions(sandbox, 23)
    assert {row["cost"] for row in sandbox.rows("labels", "plan")} == {None}
    sandbox.configure(prices={"tiny": {"input": 2, "output": 10}})
    (plan,) = sandbox.rows("labels", "plan", "--task", "session")
    label("--task", "session")
    assert (plan["pending"], plan["requests"]) == (23, len(server.requests)) == (23, 2)
    assert plan["tokens_input"] == sum(len(r.system + r.user) for r in server.requests) // 4
    dollars = (2 * plan["tokens_input"] + 10 * plan["tokens_output"]) / 1e6
    assert plan["cost"] == pytest.approx(dollars)
    (after,) = sandbox.rows("labels", "plan", "--task", "session")
    assert (after["labelled"], after["pending"], after["cost"]) == (23, 0, 0)


def test_long_records_are_spread_over_requests_that_fit_a_small_context(sandbox, server, label):
    log = TimedLog(sandbox, "main")
    for number in range(6):
        log.prompt(number, f"{number} " + "word " * 5000 + "the point").reply(
            number, text="y " * 5000
        )
    label("--task", "prompt")
    assert max(len(request.user) for request in server.requests) <= 7000
    assert json.dumps(sent(server)).count('the point"}') == len(stored(sandbox, "act")) == 6
