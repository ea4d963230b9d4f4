from support.timed_log import TimedLog


def family(sandbox):
    top = TimedLog(sandbox, "top").prompt(0, "plan \x1b]0;title\x07it").reply(1)
    top.call(1, 9, "Task", child="claude:first").shell(10, 20, "codex exec 'check the plan'")
    TimedLog(sandbox, "first", parent=top.id).prompt(2).reply(3).call(
        3, 8, "Task", child="claude:deep"
    )
    TimedLog(sandbox, "deep", parent=top.id, agent_name="Explore").prompt(4).reply(5)
    TimedLog(sandbox, "second", "codex").prompt(11, "check the plan").reply(12)


def test_tree_draws_subagents_and_dispatched_agents(sandbox):
    family(sandbox)
    lines = sandbox.run("tree", "top").stdout.splitlines()
    assert [line.partition("  2025")[0] for line in lines] == [
        "top  claude",
        "├─ first  claude",
        "│  └─ deep  claude/Explore",
        "└─ second  codex",
    ]
    assert "dispatch, reconstructed" in lines[3] and "\x1b" not in lines[0]


def test_tree_starts_at_the_session_or_at_its_root(sandbox):
    family(sandbox)
    assert [row["session"] for row in sandbox.rows("tree", "deep")] == ["claude:deep"]
    rows = sandbox.rows("tree", "second", "--root")
    assert [row["parent"] for row in rows] == [None, "claude:top", "claude:first", "claude:top"]
    assert "first 2" in sandbox.run("tree", "top", "--limit", 2).stderr


def test_timeline_gives_steps_and_durations_without_reasoning_or_output(sandbox):
    log = TimedLog(sandbox, "one").prompt(0, "fix it").add("reasoning", 1, content="hidden")
    log.reply(2, 3).shell(3, 68, "pytest", 1, result="hidden").reply(68, text="").call(
        68, 70, "Ask"
    )
    log.add("harness_msg", 71, content="hidden").add("event", 72, kind="compaction")
    log.prompt(100, "thanks").reply(101).call(101, None, file="a.py")
    rows = sandbox.rows("timeline", "one")
    assert [(row["turn"], row["kind"], row.get("duration_ms")) for row in rows] == [
        (0, "turn", None),
        (0, "prompt", None),
        (0, "reply", 1000),
        (0, "call", 65_000),
        (0, "call", 2000),
        (0, "compaction", None),
        (1, "turn", None),
        (1, "prompt", None),
        (1, "reply", 0),
        (1, "call", None),
    ]
    shown = sandbox.run("timeline", "one").stdout
    assert "1m 05s  Bash  pytest  [failed: real result]" in shown
    assert "2.0s waiting for you" in shown and "[unfinished]" in shown and "hidden" not in shown


def test_timeline_names_the_session_that_a_call_started(sandbox):
    family(sandbox)
    started = [row["children"] for row in sandbox.rows("timeline", "top") if row["kind"] == "call"]
    assert started == [["claude:first"], ["codex:second"]]
