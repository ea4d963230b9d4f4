"""Comparing two models' labels, and removing one's."""

from labels.labeller import CORRECTION, answering, full_session, outcomes, small_sessions, stored
from support.timed_log import TimedLog

PRAISE = {**CORRECTION, "reaction": "praise"}


def test_agreement_is_counted_over_what_both_labelled(sandbox, server, label):
    small_sessions(sandbox, 5)
    label("--task", "session")
    assert "No two models" in sandbox.run("labels", "compare").stderr
    server.answer = answering(lambda r: {"goal": "review"} if r["first_prompt"] == "job 4" else {})
    label("--task", "session", "--model", "other", "--limit", 4)
    goal, second_goal = sandbox.rows("labels", "compare", "tiny", "other")
    assert (goal["field"], goal["records"], goal["agreed"], goal["percent"]) == ("goal", 4, 3, 75)
    assert goal["disagreements"] == [{"first": "fix a bug", "second": "review", "records": 1}]
    assert second_goal["percent"] == 100
    assert "review  fix a bug" in sandbox.run("labels", "compare").stdout
    assert "other, tiny" in sandbox.run("labels", "compare", "tiyn", code=2).stderr


def test_reactions_compare_as_sets(sandbox, server, label):
    small_sessions(sandbox, 3)
    for model, given in (
        ("tiny", {"job 0": [CORRECTION, PRAISE], "job 1": [PRAISE]}),
        ("other", {"job 0": [PRAISE, CORRECTION, PRAISE]}),
    ):
        server.answer = answering(lambda r, g=given: {"reactions": g.get(r["prompt"], [])})
        label("--task", "prompt", "--model", model)
    (row,) = (r for r in sandbox.rows("labels", "compare", "tiny") if r["field"] == "reaction")
    assert (row["records"], row["agreed"]) == (3, 2)
    assert row["disagreements"] == [{"first": "praise", "second": "none", "records": 1}]


def test_drop_removes_one_models_task_and_makes_it_pending(sandbox, server, label):
    full_session(sandbox)
    server.answer = answering(lambda _: {"reactions": [CORRECTION]})
    label()
    label("--task", "prompt", "--model", "other")
    everything = "SELECT labeller, record_id, name FROM label"
    before, drop = set(sandbox.sql(everything)), ("labels", "drop", "--task", "prompt", "--model")
    sandbox.run(*drop, "tiny", input="n\n", code=1)
    sandbox.run(*drop, "rules", "--yes", code=2)
    assert "Removed 2 answers" in sandbox.run(*drop, "tiny", "--yes").stdout
    assert before - set(sandbox.sql(everything)) == {
        row for row in before if row[0] == "tiny" and row[2] in ("act", *CORRECTION)
    }
    assert outcomes(sandbox) == ["ok", "ok"]
    assert sandbox.rows("labels", "plan", "--task", "prompt")[0]["pending"] == 2


def test_drop_in_a_repository_leaves_the_others_labels(sandbox, server, label):
    small_sessions(sandbox, 1)
    far = TimedLog(sandbox, "far", cwd="/elsewhere", root="/elsewhere").prompt(1, "other work")
    label()
    (sandbox.repo / ".agentlog").mkdir()
    sandbox.run("labels", "drop", "--model", "tiny", "--yes")
    assert [*stored(sandbox, "goal"), *stored(sandbox, "act")] == [far.id, f"{far.id}/m1"]
