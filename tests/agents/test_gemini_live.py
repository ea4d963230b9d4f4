"""The real Gemini CLI, recorded by its hooks alone."""

import json

import pytest

from agentlog_format import AssistantMsg, HarnessMsg, ToolCall, UserMsg
from agents.live import recorded, turn
from support.clients import Gemini
from support.clients.client import edit_json

pytestmark = pytest.mark.client

OWN_SETTINGS = """{
    // Mine.
    "ui": {"theme": "GitHub"},
    "hooks": {
        "AfterAgent": [
            {
                "hooks": [
                    {
                        "type": "command",
                        "command": "touch $HOME/own-hook-ran"
                    }
                ]
            }
        ]
    }
}
"""
WRITE = {"tool": "write_file", "input": {"file_path": "hello.py", "content": "print(1)\n"}}


def test_a_session_is_recorded_beside_the_users_own_hooks(sandbox):
    settings = sandbox.repo / ".gemini/settings.json"
    settings.parent.mkdir()
    settings.write_text(OWN_SETTINGS)
    fail = {"tool": "run_shell_command", "input": {"command": "exit 3"}}
    delegate = {"tool": "invoke_agent", "input": {"agent_name": "generalist", "prompt": "Child"}}
    finish = {"tool": "complete_task", "input": {"result": {"response": "Written."}}}
    turns = [
        turn("Write it", fail, delegate, {"text": "Done."}),
        turn("Child", WRITE, finish),
        turn("Once more", {"text": "Again."}),
    ]
    with Gemini(sandbox.home, sandbox.repo, {"turns": turns}) as gemini:
        sandbox.run("init", "--agent", "gemini")
        gemini.trust_folder()
        gemini.run("Write it")
        gemini.env["PATH"] += ":/another"
        resumed = gemini.run("Once more", "--resume", "latest")
        account = recorded(sandbox, ends=2)
    assert "agentlog" not in resumed.stdout + resumed.stderr
    parent, child = account.starts.values()
    assert account.texts(UserMsg, parent.session_id) == ["Write it", "Once more"]
    shell, task = account.of(ToolCall, parent.session_id)
    assert (shell.status, shell.exit_code) == ("error", 3)
    assert (task.child, child.parent_call) == (child.session_id, task.id)
    assert account.truth().changes == (("hello.py", "created", 1, 0),)
    assert sum(account.truth().tokens) == gemini.script.usage.total
    assert (sandbox.home / "own-hook-ran").exists()
    sandbox.run("stop")
    assert settings.read_text() == OWN_SETTINGS


def test_automatic_compaction_neither_loses_nor_doubles_a_prompt(sandbox):
    long_reply = {"text": json.dumps(list(range(2000)))}
    turns = [turn("First", long_reply), turn("Second", {"text": "Two."})]
    turns.append(turn("Third", {"text": "Three."}))
    summary = "<state_snapshot>Short.</state_snapshot>"
    script = {"turns": turns, "side": [{"when": "state_snapshot", "blocks": [{"text": summary}]}]}
    with Gemini(sandbox.home, sandbox.repo, script) as gemini:
        sandbox.run("init", "--agent", "gemini")
        gemini.trust_folder()
        gemini.run("First")
        gemini.run("Second", "--resume", "latest")
        with edit_json(sandbox.home / ".gemini/settings.json") as settings:
            settings["model"] = {"compressionThreshold": 0.0001}
        gemini.run("Third", "--resume", "latest")
        account = recorded(sandbox, ends=3)
    assert account.texts(UserMsg) == ["First", "Second", "Third"]
    assert account.texts(AssistantMsg)[1:] == ["Two.", "Three."]
    assert [m.content for m in account.of(HarnessMsg) if m.kind == "compaction"] == [summary]
    assert sum(account.truth().tokens) == gemini.script.usage.total
