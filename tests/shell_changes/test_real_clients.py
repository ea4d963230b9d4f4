"""What real clients change through the shell is logged as `git diff --numstat` counts it."""

import json

import pytest

from agentlog_format import Event, FileChange, SessionEnd, ToolCall
from support.clients import ClaudeCode, Codex, Copilot, Gemini, OldClaudeCode, wait_until
from support.working_tree import numstat, working_tree

pytestmark = pytest.mark.client

COMMANDS = [
    "sed -i.bak 's/line 3/three/' edited.txt && rm edited.txt.bak",
    "rm removed.txt && mv moved.txt 'new näme.txt'",
    "seq 7 > failed.txt; exit 3",
    "mkdir gen && for n in 1 2 3 4 5 6 7; do seq $n > gen/$n.txt; done; echo x > ignored.log",
    "echo more >> drafted.txt",
]
COMMIT = "git -c user.name=test -c user.email=test@example.com commit -qm Tool"


def write_call(client, sandbox):
    """Create tool.txt, of two lines, with the client's editing tool."""
    if client in (Codex, Copilot):
        patch = "*** Begin Patch\n*** Add File: tool.txt\n+a\n+\tb\n*** End Patch\n"
        return {"tool": "apply_patch", "input": patch}
    given = {"file_path": str(sandbox.repo / "tool.txt"), "content": "a\n\tb\n"}
    return {"tool": "write_file" if client is Gemini else "Write", "input": given}


def all_calls(client, sandbox):
    commands = [*COMMANDS, "echo c >> tool.txt; git add tool.txt; " + COMMIT]
    return [write_call(client, sandbox), *(client.shell_call(each) for each in commands)]


def prepare(sandbox):
    for name in ("edited", "removed", "moved", "drafted", "untouched"):
        lines = (f"{name} line {number}\n" for number in range(1, 6))
        (sandbox.repo / f"{name}.txt").write_text("".join(lines))
    (sandbox.repo / ".gitignore").write_text("*.log\n")
    sandbox.git("add", ".")
    sandbox.git("commit", "-qm", "Start")
    for name in ("drafted", "untouched", "notes"):
        with open(sandbox.repo / f"{name}.txt", "a") as file:
            file.write("the user's line\n")


def record(sandbox, client, blocks, delay=0, **options):
    """Run one turn, and return what git says that it changed."""
    steps = [{"blocks": [block], "delay": delay} for block in (*blocks, {"text": "Done."})]
    script = {"turns": [{"when": "tidy up", "steps": steps}]}
    prepare(sandbox)
    with client(sandbox.home, sandbox.repo, script, **options) as agent:
        agent.trust_folder()
        agent.execute("agentlog", "init", "--agent", agent.command)
        if client is Codex:
            agent.approve_hooks()
        start = working_tree(sandbox)
        agent.run("tidy up")
        assert agent.script.unplayed == []
        wait_until(lambda: any(isinstance(each, SessionEnd) for each in sandbox.records()))
        wait_until(lambda: not any((sandbox.agentlog_home / "snapshots").iterdir()))
    events = [each for each in sandbox.records() if isinstance(each, Event)]
    assert [event.data for event in events if event.kind == "changes-unknown"] == []
    return numstat(sandbox, start)


def totals(sandbox):
    return sandbox.sql(
        "SELECT path, sum(lines_added), sum(lines_removed) FROM file_change GROUP BY 1 ORDER BY 1"
    )


@pytest.mark.parametrize("client", [ClaudeCode, OldClaudeCode, Codex, Gemini, Copilot])
def test_shell_changes_match_git(sandbox, client):
    expected = record(sandbox, client, all_calls(client, sandbox))
    assert len(expected) == 14
    assert totals(sandbox) == expected


def test_commands_that_codex_runs_from_a_script_match_git(sandbox):
    scripts = (
        f"await tools.{call['tool']}({json.dumps(call['input'])});"
        for call in all_calls(Codex, sandbox)
    )
    blocks = [{"tool": "exec", "input": script} for script in scripts]
    expected = record(sandbox, Codex, blocks, model="gpt-6.3-astra")
    assert len(expected) == 14
    assert totals(sandbox) == expected


def test_what_claude_reports_itself_is_completed_and_not_counted_twice(sandbox):
    blocks = all_calls(ClaudeCode, sandbox)
    expected = record(sandbox, ClaudeCode, blocks, env={"CLAUDE_CODE_BASH_EDIT_DIFF": 1})
    changes = [each for each in sandbox.records() if isinstance(each, FileChange)]
    # A Write that was logged while it ran has its change in a record too, with no `via`.
    assert {change.via for change in changes} - {None} == {"client", "snapshot"}
    assert totals(sandbox) == expected


@pytest.mark.parametrize("client", [ClaudeCode, Codex, Gemini, Copilot])
def test_at_a_models_pace_each_change_is_credited_to_its_call(sandbox, client):
    record(sandbox, client, [client.shell_call(c) for c in COMMANDS[:3]], delay=3)
    records = sandbox.records()
    commands = {each.id: each.input["command"] for each in records if isinstance(each, ToolCall)}
    assert {c.file: commands.get(c.call) for c in records if isinstance(c, FileChange)} == {
        "edited.txt": COMMANDS[0],
        "removed.txt": COMMANDS[1],
        "moved.txt": COMMANDS[1],
        "new näme.txt": COMMANDS[1],
        "failed.txt": COMMANDS[2],
    }


def test_an_agent_that_a_command_starts_keeps_its_changes_to_itself(sandbox):
    """Claude Code's report on the outer command lists them too."""
    prepare(sandbox)
    # Naming tool.txt gets the report on it logged even if the command takes more than a moment.
    start_child = ClaudeCode.shell_call(
        'rm -f tool.txt; claude -p "inner job" --permission-mode bypassPermissions'
    )
    inner = [write_call(ClaudeCode, sandbox), ClaudeCode.shell_call("echo made > shell.txt")]
    turns = [
        {"when": prompt, "steps": [{"blocks": [block]} for block in (*blocks, {"text": "Done."})]}
        for prompt, blocks in (("outer job", [start_child]), ("inner job", inner))
    ]
    reporting = {**sandbox.env, "CLAUDE_CODE_BASH_EDIT_DIFF": "1", "IS_SANDBOX": "1"}
    with ClaudeCode(sandbox.home, sandbox.repo, {"turns": turns}, env=reporting) as claude:
        claude.trust_folder()
        claude.execute("agentlog", "init", "--agent", "claude")
        claude.run("outer job")
    assert any(isinstance(r, FileChange) and r.file == "tool.txt" for r in sandbox.records())
    changes = (
        "SELECT title, path, op FROM file_change JOIN session ON id = session_id ORDER BY path"
    )
    expected = [("inner job", "shell.txt", "created"), ("inner job", "tool.txt", "created")]
    assert sandbox.sql(changes) == expected
    sandbox.run("doctor", "--rebuild")
    assert sandbox.sql(changes) == expected
