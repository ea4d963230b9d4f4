"""The real Copilot CLI, recorded by its hooks alone."""

import json

import pytest

from agentlog_format import ToolCall, UserMsg
from agents.live import recorded, turn
from support.clients import Copilot

pytestmark = pytest.mark.client

OWN_HOOK = {"type": "command", "bash": "touch $HOME/own-hook-ran"}
PATCH = "*** Begin Patch\n*** Add File: hello.py\n+print(1)\n*** End Patch\n"


def test_a_session_is_recorded_beside_the_users_own_hooks(sandbox):
    own = sandbox.repo / ".github/hooks/mine.json"
    own.parent.mkdir(parents=True)
    own.write_text(json.dumps({"version": 1, "hooks": {"agentStop": [OWN_HOOK]}}))
    fail = {"tool": "bash", "input": {"command": "exit 3", "description": "Fail"}}
    task = {"agent_type": "general-purpose", "name": "kid", "description": "Write", "mode": "sync"}
    turns = [
        turn(
            "Do it", fail, {"tool": "task", "input": {**task, "prompt": "Child"}}, {"text": "Done."}
        ),
        turn("Child", {"tool": "apply_patch", "input": PATCH}, {"text": "Written."}),
        turn("Once more", {"text": "Again."}),
    ]
    with Copilot(sandbox.home, sandbox.repo, {"turns": turns}) as copilot:
        sandbox.run("init", "--agent", "copilot")
        copilot.trust_folder()
        copilot.run("Do it")
        copilot.run("Once more", "--continue")
        account = recorded(sandbox, ends=2)
    parent, child = account.starts.values()
    assert account.texts(UserMsg, parent.session_id) == ["Do it", "Once more"]
    shell, started = account.of(ToolCall, parent.session_id)
    assert (shell.status, shell.exit_code) == ("error", 3)
    assert (started.child, child.parent_call) == (child.session_id, started.id)
    assert account.truth().changes == (("hello.py", "created", 1, 0),)
    assert sum(account.truth().tokens) == copilot.script.usage.total
    assert (sandbox.home / "own-hook-ran").exists()
    sandbox.run("stop")
    assert list(own.parent.iterdir()) == [own]


def test_a_session_from_a_subfolder_is_not_filed_as_claudes(sandbox):
    """Copilot CLI runs Claude Code's hooks as well as its own."""
    subfolder = sandbox.repo / "src"
    subfolder.mkdir()
    script = {"turns": [turn("Hello", {"text": "Hi."})]}
    with Copilot(sandbox.home, sandbox.repo, script) as copilot:
        sandbox.run("init", "--agent", "claude", "--agent", "copilot", "--shared")
        copilot.trust_folder()
        copilot.run("Hello", cwd=subfolder)
        account = recorded(sandbox, ends=1)
    assert [(s.agent, s.cwd) for s in account.starts.values()] == [("copilot", str(subfolder))]
    assert sandbox.sql("SELECT harness FROM session") == [("copilot",)]
    watched = (json.loads(path.read_text()) for path in sandbox.agentlog_home.glob("open/*.json"))
    assert "claude" not in {session["agent"] for session in watched}
