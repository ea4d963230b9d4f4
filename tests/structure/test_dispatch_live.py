"""Real clients, started as an agent would start them."""

import shlex
from datetime import datetime

import pytest

from agentlog_format import ToolCall
from agentlog_writer.privacy.outcomes import summarise_result
from support.clients import ClaudeCode, Codex, Copilot, Gemini, OpenCode

pytestmark = pytest.mark.client


def says(when, *commands):
    calls = [{"blocks": [{"tool": "Bash", "input": {"command": c}}]} for c in commands]
    return {"when": when, "steps": [*calls, {"blocks": [{"text": "Finished."}]}]}


def test_claude_code_starts_agents_through_the_shell(sandbox):
    (sandbox.repo / "task.md").write_text("list the risks")
    commands = (
        "claude -p 'summarise the readme' </dev/null",
        "claude -p --output-format json < task.md",
        "opencode run name three colours </dev/null",
    )
    tasks = ("summarise the readme", "list the risks", "name three colours")
    script = {"turns": [says("hand out the work", *commands), *map(says, tasks)]}
    with ClaudeCode(sandbox.home, sandbox.repo, script) as claude:
        # Both speak one API, so OpenCode can use this model too.
        opencode = OpenCode(sandbox.home, sandbox.repo, {})
        opencode.url, opencode.env = claude.url, claude.env
        opencode.configure()
        claude.env = opencode.env
        (claude.scratch / "bin" / "opencode").symlink_to(opencode.install())
        opencode.stub_npm()
        claude.run("hand out the work")
        assert claude.script.unplayed == []
    sandbox.run("sync")
    (top,) = sandbox.sql("SELECT id FROM session ORDER BY started_at LIMIT 1")[0]
    assert [(row["agent"], row["confidence"]) for row in sandbox.rows("tree", top)] == [
        ("claude", None),
        ("claude", "reconstructed"),
        ("claude", "exact"),
        ("opencode", "reconstructed"),
    ]
    nested = sandbox.sql(
        "SELECT subject FROM turn t JOIN labelled_call c ON c.id = parent_tool_call_id"
        " ORDER BY t.started_at"
    )
    assert nested == [(command,) for command in commands]


@pytest.mark.parametrize(
    ("client_type", "options"),
    [
        (Codex, ()),
        (OpenCode, ("--format", "json")),
        (Gemini, ("--output-format", "json")),
        (Copilot, ("--output-format", "json")),
    ],
)
def test_the_id_that_a_client_reports_is_found_in_its_output(sandbox, client_type, options):
    with client_type(sandbox.home, sandbox.repo, {"turns": [says("greet me")]}) as client:
        client.trust_folder()
        if client_type is OpenCode:
            client.stub_npm()
        done = client.run("greet me", *options)
    given, output = {"command": shlex.join(done.args)}, done.stdout + done.stderr
    call = ToolCall(t=datetime.now(), tool="Bash", family="shell", input=given, result=output)
    summarise_result(call)
    sandbox.run("sync")
    assert [(native,) for native in call.sessions] == sandbox.sql("SELECT source_id FROM session")
