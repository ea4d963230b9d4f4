import random

import pytest

from support.transcripts import Transcript, days_ago


@pytest.fixture
def session(sandbox):
    transcript = Transcript(sandbox, at=days_ago(1))
    for number in range(4):
        transcript.prompt(f"ask {number}").think("hmm").call("Bash", {"command": f"run {number}"})
        transcript.reply(f"answer {number}")
    sandbox.run("sync")
    return transcript.short


def test_options_choose_turns_and_messages_in_text_and_json(sandbox, session):
    for options, turns in (
        ([], [0, 1, 2, 3]),
        (["--last", 2], [2, 3]),
        (["--last", 99], [0, 1, 2, 3]),
        (["--turns", "0"], [0]),
        (["--turns", "1-2"], [1, 2]),
        (["--turns", "2-"], [2, 3]),
    ):
        texts = [f"{word} {turn}" for turn in turns for word in ("ask", "answer")]
        command = ("show", session, "--messages", *options)
        assert [row["text"] for row in sandbox.rows(*command)] == texts
        shown = sandbox.run(*command)
        lines = shown.stdout.splitlines()
        assert [line.strip() for line in lines if line.startswith(" ")] == texts
        assert [line for line in lines if line.startswith("Turn")] == [f"Turn {n}" for n in turns]
        assert shown.stderr == ""
    kinds = [row["kind"] for row in sandbox.rows("show", session, "--last", 1)]
    assert kinds == ["user", "reasoning", "tool", "assistant"]


def test_a_range_past_the_end_says_how_many_turns_there_are(sandbox, session):
    partly = sandbox.run("show", session, "--turns", "3-9")
    assert "ask 3" in partly.stdout and "has 4 turns, numbered 0 to 3" in partly.stderr
    for json in ([], ["--json"]):
        wholly = sandbox.run("show", session, "--turns", "4-9", *json, code=1)
        assert wholly.stdout == "" and "has 4 turns, numbered 0 to 3" in wholly.stderr


def test_a_bad_range_is_refused_in_one_line(sandbox, session):
    for options in ("--turns=x", "--turns=3-1", "--turns=", "--last=0", "--last=1 --turns=1"):
        assert sandbox.run("show", session, *options.split(), code=2).stderr.count("\n") == 1


def test_turns_are_those_of_timeline_and_add_up_to_the_session(sandbox):
    chance = random.Random(1)
    # One session opens with a prompt, and one with work that no prompt asked for.
    sessions = [Transcript(sandbox, at=days_ago(1)) for _ in range(2)]
    sessions[0].prompt("opening")
    sessions[1].reply("opening")
    for each in sessions:
        for _ in range(12):
            chance.choice((each.prompt, each.reply, each.think))("words")
            if chance.random() < 0.4:
                each.call("Bash", {"command": "ls"})
                each.line("system", subtype="compact_boundary", compactMetadata={})
    sandbox.run("sync")
    kinds = {"user": "prompt", "assistant": "reply", "tool": "call", "event": "compaction"}
    for each in sessions:
        whole, timeline = sandbox.rows("show", each.id), sandbox.rows("timeline", each.id)
        steps = [(row["turn"], row["kind"]) for row in timeline if row["kind"] != "turn"]
        assert [(row["turn"], kinds[row["kind"]]) for row in whole if row["kind"] in kinds] == steps
        turns = [row["turn"] for row in timeline if row["kind"] == "turn"]
        parts = [sandbox.rows("show", each.id, "--turns", turn) for turn in turns]
        assert len(parts) > 1 and [row for part in parts for row in part] == whole
