"""To-do lists as the real clients record them."""

import pytest

from support import clients

TEXT = "Tell the team"
CALLS = {
    "ClaudeCode": ("TaskCreate", {"subject": TEXT, "description": "By mail"}),
    "Codex": ("update_plan", {"plan": [{"step": TEXT, "status": "pending"}]}),
    "Copilot": (
        "sql",
        {"description": "Add", "query": f"INSERT INTO todos (id, title) VALUES ('a', '{TEXT}')"},
    ),
    "OpenCode": (
        "todowrite",
        {"todos": [{"content": TEXT, "status": "pending", "priority": "low"}]},
    ),
}


@pytest.mark.client
@pytest.mark.parametrize("name", CALLS)
def test_a_to_do_reaches_the_brief(sandbox, name):
    tool, given = CALLS[name]
    steps = [{"blocks": [{"tool": tool, "input": given}]}, {"blocks": [{"text": "Noted."}]}]
    script = {"turns": [{"when": "make a note", "steps": steps}]}
    # Claude Code and Codex offer these tools only on request.
    env = {**sandbox.env, "CLAUDE_CODE_ENABLE_TASKS": "1", "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"}
    options = ["-c", "tools.update_plan.enabled=true"] if name == "Codex" else []
    with getattr(clients, name)(sandbox.home, sandbox.repo, script, env=env) as client:
        client.run("make a note", *options)
    sandbox.run("sync")
    assert f"## Open to-dos\n- [ ] {TEXT}\n\n## Last word\n> Noted." in sandbox.run("brief").stdout
