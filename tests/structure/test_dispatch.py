import pytest

from agentlog_query.warehouse import Warehouse
from support.timed_log import TimedLog

UUID = "0199aaaa-bbbb-7ccc-8ddd-eeeeeeee0001"
PROMPT = 'Review the user\'s "login" flow'
QUOTED = '"Review the user\'s \\"login\\" flow"'


def query(sql):
    with Warehouse() as warehouse:
        warehouse.refresh()
        return warehouse.db.execute(sql).fetchall()


def links():
    return query("SELECT parent_tool_call_id, child_session_id, confidence FROM link ORDER BY 1, 2")


def launching(sandbox, command, native="p", end=20, **outcome):
    return TimedLog(sandbox, native).prompt(0).reply(9).shell(10, end, command, **outcome)


@pytest.mark.parametrize(
    ("agent", "command"),
    [
        ("claude", f"claude -p {QUOTED}"),
        (
            "claude",
            f"cd /elsewhere && timeout 60 claude --model haiku --print {QUOTED} 2>&1 | tail",
        ),
        ("claude", f'OUT="$(npx -y @anthropic-ai/claude-code@latest -p {QUOTED})"; echo "$OUT"'),
        ("claude", f"echo {QUOTED} | claude -p"),
        ("claude", 'for f in a b; do claude -p "Review the user\'s $f flow"; done'),
        ("codex", f"codex exec --full-auto - <<'EOF'\n{PROMPT}\nEOF"),
        ("codex", f"codex exec \"$(cat <<'EOF'\n{PROMPT}\nEOF\n)\""),
        ("opencode", "bash -lc 'opencode run Review\\ the\\ user'"),
        ("opencode", "opencode run Review the user\\'s '\"login\"' flow"),
        ("gemini", f"/usr/local/bin/gemini --prompt={QUOTED}"),
        ("copilot", f"env A=1 copilot --allow-all-tools -p {QUOTED}"),
    ],
)
def test_a_command_is_tied_to_the_session_that_opens_with_its_prompt(sandbox, agent, command):
    launching(sandbox, command)
    child = TimedLog(sandbox, "k", agent).prompt(12, PROMPT).reply(13)
    assert links() == [("claude:p/c1", child.id, "reconstructed")]
    assert "first prompt" in query("SELECT evidence FROM link")[0][0]


@pytest.mark.parametrize("child_first", [True, False])
def test_either_session_may_be_indexed_first(sandbox, child_first):
    writers = [
        lambda: launching(sandbox, f"gemini -p {QUOTED}"),
        lambda: TimedLog(sandbox, "k", "gemini").prompt(12, PROMPT),
    ]
    for write in writers[:: -1 if child_first else 1]:
        write()
        sandbox.run("log")
    assert sandbox.sql(
        "SELECT origin, value, parent_turn_id FROM session s JOIN label ON record_id = s.id"
        " JOIN turn ON session_id = s.id ORDER BY s.id"
    ) == [("interactive", "human", None), ("scripted", "agent", "claude:p/m1")]


@pytest.mark.parametrize(
    ("command", "at", "outcome"),
    [
        ("claude -p 'something else entirely'", 12, {}),
        (f"claude -p {QUOTED}", 40, {}),
        (f"claude -p {QUOTED}", 2, {}),
        (f"codex exec {QUOTED}", 12, {}),
        (f"echo claude -p {QUOTED}", 12, {}),
        (f"cat > run.sh <<EOF\nclaude -p {QUOTED}\nEOF", 12, {}),
        (f"claude -p {QUOTED}", 12, {"cause": "rejected", "exit_code": None}),
        ('cd /elsewhere && claude -p "$PROMPT"', 12, {}),
    ],
)
def test_a_session_that_merely_coincides_is_not_linked(sandbox, command, at, outcome):
    launching(sandbox, command, **outcome)
    TimedLog(sandbox, "k", scripted=True).prompt(at, PROMPT)
    assert links() == []


def test_a_reported_id_is_exact_and_rules_out_other_sessions(sandbox):
    launching(sandbox, "codex exec --json < task.md", sessions=[UUID])
    for native in (UUID, "other"):
        TimedLog(sandbox, native, "codex", scripted=True).prompt(12)
    assert links() == [("claude:p/c1", f"codex:{UUID}", "exact")]


@pytest.mark.parametrize(("scripted", "confidence"), [(True, "reconstructed"), (None, "ambiguous")])
def test_with_the_prompt_in_a_file_folder_and_time_decide(sandbox, scripted, confidence):
    launching(sandbox, 'cd api && claude -p "$(cat task.md)"')
    TimedLog(sandbox, "k", cwd=str(sandbox.repo / "api"), scripted=scripted).prompt(12)
    assert links() == [("claude:p/c1", "claude:k", confidence)]
    assert query("SELECT count(parent_turn_id) FROM turn") == [(int(bool(scripted)),)]


@pytest.mark.parametrize(("ending", "exit_code"), [(" > out.log 2>&1 &", 0), ("", None)])
def test_an_agent_in_the_background_may_start_after_its_call_ends(sandbox, ending, exit_code):
    launching(sandbox, f"nohup claude -p {QUOTED}{ending}", end=10.1, exit_code=exit_code)
    TimedLog(sandbox, "k").prompt(15, PROMPT)
    assert links() == [("claude:p/c1", "claude:k", "reconstructed")]


def test_two_calls_that_fit_equally_are_both_ambiguous(sandbox):
    for native in "pq":
        launching(sandbox, f"claude -p {QUOTED}", native)
    TimedLog(sandbox, "k").prompt(12, PROMPT)
    assert links() == [(f"claude:{native}/c1", "claude:k", "ambiguous") for native in "pq"]
    assert query("SELECT DISTINCT origin FROM session") == [("interactive",)]


def test_a_repeated_command_gets_a_session_for_each_run(sandbox):
    launching(sandbox, f"claude -p {QUOTED}").shell(20.1, 30, f"claude -p {QUOTED}")
    TimedLog(sandbox, "j").prompt(19.5, PROMPT)
    TimedLog(sandbox, "k").prompt(20.5, PROMPT)
    assert [row[:2] for row in links()] == [
        ("claude:p/c1", "claude:j"),
        ("claude:p/c2", "claude:k"),
    ]


def test_an_agent_started_by_an_agent_can_start_a_third(sandbox):
    command = 'claude -p "$TASK"'
    launching(sandbox, command)
    TimedLog(sandbox, "j", scripted=True).prompt(11).reply(12).shell(13, 18, command)
    TimedLog(sandbox, "k", scripted=True).prompt(14)
    tree = sandbox.rows("tree", "claude:k", "--root")
    assert [(row["short_id"], row["depth"]) for row in tree] == [("p", 0), ("j", 1), ("k", 2)]


def test_resuming_a_persons_session_nests_only_that_turn(sandbox):
    launching(sandbox, f"claude -p --resume {UUID} 'go on'")
    TimedLog(sandbox, UUID).prompt(-100).prompt(12, "go on").prompt(500)
    assert links() == [("claude:p/c1", f"claude:{UUID}", "exact")]
    assert query("SELECT seq FROM turn WHERE parent_turn_id NOTNULL") == [(1,)]
    assert query("SELECT DISTINCT origin FROM session") == [("interactive",)]


def test_a_tool_made_for_dispatch_is_linked_too(sandbox):
    parent = TimedLog(sandbox, "p").prompt(0).reply(9)
    parent.call(10, 11, "run_agent", family="dispatch", input={"task": PROMPT})
    TimedLog(sandbox, "k", "opencode").prompt(15, PROMPT)
    assert links() == [("claude:p/c1", "opencode:k", "reconstructed")]
