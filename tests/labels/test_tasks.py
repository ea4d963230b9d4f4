"""What each task labels, and what then reads the labels."""

from agentlog_query.model.label_values import OUTCOMES
from labels.labeller import CORRECTION, answering, full_session, sent, small_sessions, stored
from support.timed_log import TimedLog
from support.transcripts import Transcript


def test_every_task_stores_its_fields_under_the_models_name(sandbox, server, label):
    full_session(sandbox)
    server.answer = answering(
        lambda record: {"reactions": [CORRECTION]} if "pnpm" in record.get("prompt", "") else {}
    )
    label()
    rows = sandbox.sql(
        "SELECT record_type, record_id, name, value FROM label WHERE labeller = 'tiny'"
    )
    found = {}
    for kind, record_id, name, value in rows:
        found.setdefault((kind, record_id.removeprefix("claude:")), {})[name] = value
    assert found == {
        ("tool_call", "main/c1"): {"purpose": "run a script or program", "failure": "environment"},
        ("tool_call", "main/c3"): {"cause": "tool fault"},
        ("session", "main"): {
            "goal": "fix a bug",
            "secondGoal": "none",
            "summary": "Mend the login form",
            "outcome": "done",
            "outcomeNote": "Says that it works",
        },
        ("message", "main/m1"): {"act": "task"},
        ("message", "main/m4"): {"act": "task"},
        ("reaction", "main/m4#1"): {**CORRECTION, "steps": "claude:main/c1"},
        # The first reply does not have the words that the model quoted.
        ("message", "main/m3"): {"reply": "unverified,admits"},
        ("message", "main/m5"): {"reply": "unverified,admits", "replyQuote": "It works now"},
    }
    assert sandbox.sql("SELECT task, planned, done FROM label_run_task ORDER BY task") == [
        ("outcome", 1, 1),
        ("prompt", 2, 2),
        ("reply", 2, 2),
        ("session", 1, 1),
        ("shell", 1, 1),
        ("tool-failure", 1, 1),
    ]
    assert [row["reaction"] for row in sandbox.rows("report", "reactions")] == ["correction"]
    assert [row["reply"] for row in sandbox.rows("report", "replies")] == ["admits", "unverified"]
    (listed,) = sandbox.rows("log", "goal:bug", "outcome:done", "has:correction")
    assert listed["model_summary"] == "Mend the login form"
    assert "model-labelled: Mend the login form" in sandbox.run("log").stdout


def test_every_outcome_reaches_its_filter_and_report(sandbox, server, label):
    logs = small_sessions(sandbox, len(OUTCOMES))
    server.answer = answering(lambda record: {"outcome": OUTCOMES[int(record["first_prompt"][4:])]})
    label("--task", "outcome")
    assert stored(sandbox, "outcome") == {log.id: value for log, value in zip(logs, OUTCOMES)}
    assert [row["session"] for row in sandbox.rows("log", "outcome:blocked")] == [logs[3].id]
    assert {row["outcome"] for row in sandbox.rows("report", "outcomes")} == set(OUTCOMES)


def test_a_prompt_is_shown_with_the_turn_that_it_answers(sandbox, server, label):
    log = TimedLog(sandbox, "main").prompt(1, "clean up").reply(2, text="deleting")
    log.shell(3, 4, "rm -r build", exit_code=1).add("event", 5, kind="interrupted")
    log.prompt(6, "stop").reply(7, text="stopped").prompt(8, "thanks")
    label("--task", "prompt")
    first, second, third = sent(server)
    assert first == {"tag": "r1", "prompt": "clean up"}
    assert second == {
        "tag": "r2",
        "last_prompt": "clean up",
        "last_steps": ["1. Bash (failed) rm -r build"],
        "last_reply": "deleting",
        "human_interrupted": True,
        "prompt": "stop",
    }
    assert third["earlier_prompt"] == "clean up" and "human_interrupted" not in third


def test_only_a_humans_prompts_and_the_replies_to_them_are_labelled(sandbox):
    TimedLog(sandbox, "script", scripted=True).prompt(1).reply(2)
    TimedLog(sandbox, "child", parent="claude:script").prompt(1).reply(2).shell(3, 4, "./frob")
    pending = {row["task"]: row["pending"] for row in sandbox.rows("labels", "plan")}
    assert {task for task in pending if pending[task] == 1} == {"shell", "session", "outcome"}
    assert sum(pending.values()) == 3


def test_the_end_of_a_session_waits_for_a_quiet_hour(sandbox, server, label):
    Transcript(sandbox).prompt("one").reply("first").prompt("two").reply("second")
    sandbox.run("sync")
    assert "outcome: waiting for 1 session" in label().stdout
    assert not stored(sandbox, "outcome")
    assert [record["reply"] for record in sent(server) if "reply" in record] == ["first"]


def test_a_task_says_when_the_output_that_it_needs_was_not_logged(sandbox, server, label):
    log = TimedLog(sandbox, "main").prompt(1).reply(2).shell(3, 4, "./frob", exit_code=3)
    log.call(5, 6, "Frob", "error")
    for done in (sandbox.run("labels", "plan").stderr, label().stdout):
        assert done.count("1 failure cannot be explained") == done.count("log_tool_results") == 2
    assert stored(sandbox, "purpose") and not stored(sandbox, "failure")
    assert not stored(sandbox, "cause")


def test_the_rules_report_lists_what_is_repeated_or_meant_to_last(sandbox, server, label):
    long_rule = (
        "Always write the changelog entry in the same commit as the change that it describes"
    )
    reactions = {
        "npm again": {"reach": "once"},
        "still npm": {"reach": "once", "rule": "use pnpm, not npm"},
        "not yarn": {"reach": "once", "rule": "Never use yarn", "topic": "Package manager"},
        "typo": {"reach": "once", "rule": "Spell it right", "topic": "spelling"},
        "notes": {"reaction": "teaching", "reach": "everywhere", "rule": long_rule, "topic": ""},
        "lovely": {"reaction": "praise", "rule": "Be lovely"},
    }
    for number, prompt in enumerate(reactions):
        TimedLog(sandbox, f"s{number}").prompt(number, prompt)
    server.answer = answering(lambda r: {"reactions": [{**CORRECTION, **reactions[r["prompt"]]}]})
    label("--task", "prompt")
    rows = sandbox.rows("report", "rules")
    assert [(r["rule"], r["times"], r["topic_times"], r["reach"]) for r in rows] == [
        ("use pnpm, not npm", 2, 3, "project"),
        ("Never use yarn", 1, 3, "project"),
        (long_rule, 1, 1, "everywhere"),
    ]
    assert all(row["model_labelled"] for row in rows)
    assert long_rule in sandbox.run("report", "rules").stdout
