"""Cursor and VS Code, through the payloads that their hooks get. Neither can run in a test."""

import json

import pytest

from agentlog_format import Request, UserMsg
from agentlog_format.times import now_ms
from agentlog_hooks.agents.cursor import store
from agents.account import Account
from agents.conformance import capture_all
from support.clients.hooks import wait_for_hooks

SESSION = "abcdef12-0000-4000-8000-000000000001"
TOKENS = {"input_tokens": 1500, "cache_read_tokens": 1000, "cache_write_tokens": 100}


def send(sandbox, hooked, payload):
    done = sandbox.run("hook", hooked, input=json.dumps(payload))
    wait_for_hooks(sandbox.home)
    assert done.stdout + done.stderr == ""


def cursor_turn(sandbox, number, event="stop"):
    """Write a turn as Cursor does, over the last closing line, and return the hook's payload."""
    project = sandbox.home / ".cursor/projects" / store.project_name(str(sandbox.repo))
    path = project / "agent-transcripts" / SESSION / f"{SESSION}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = path.read_text().splitlines()[:-1] if path.exists() else []
    for role, text in (("user", f"<user_query>\nJob {number}\n</user_query>"), ("assistant", "OK")):
        content = [{"type": "text", "text": text}]
        lines.append(json.dumps({"role": role, "message": {"content": content}}))
    path.write_text("\n".join([*lines, '{"type":"turn_ended","status":"success"}', ""]))
    return {
        "hook_event_name": event,
        "cursor_version": "2026.10.01",
        "conversation_id": SESSION,
        "session_id": SESSION,
        "generation_id": f"g{number}",
        "model": "gpt-5.2",
        "workspace_roots": [str(sandbox.repo)],
        "transcript_path": None,
        "output_tokens": 50,
        **TOKENS,
    }


def vscode_turn(sandbox, number, event="Stop"):
    storage = sandbox.home / ".config/Code/User/workspaceStorage/0a1b"
    (storage / "chatSessions").mkdir(parents=True, exist_ok=True)
    (storage / "workspace.json").write_text(json.dumps({"folder": sandbox.repo.as_uri()}))
    request = {"requestId": f"r{number}", "timestamp": now_ms()}
    request.update(message={"text": f"Job {number}"}, response=[{"value": "OK"}], result={})
    chat = {"version": 3, "sessionId": SESSION, "creationDate": now_ms() - 5}
    line = {"kind": 0, "v": {**chat, "requests": [request]}}
    (storage / "chatSessions" / f"{SESSION}.jsonl").write_text(json.dumps(line) + "\n")
    log = storage / "GitHub.copilot-chat/transcripts" / f"{SESSION}.jsonl"
    names = {"hook_event_name": event, "session_id": SESSION}
    return {**names, "cwd": str(sandbox.repo), "transcript_path": str(log)}


def logged(sandbox):
    return Account(sandbox.repo / ".agentlog")


def test_cursors_tokens_come_from_its_hook_and_outlast_reading_again(sandbox, monkeypatch):
    sandbox.run("init", "--agent", "cursor")
    for number in (1, 2):
        payload = cursor_turn(sandbox, number)
        send(sandbox, "cursor", payload)
    send(sandbox, "cursor", payload)
    assert logged(sandbox).texts(UserMsg) == ["Job 1", "Job 2"]
    assert logged(sandbox).truth().tokens == (800, 100, 0, 2000, 200)
    before = sandbox.records()
    monkeypatch.setattr(store, "PARSER_VERSION", store.PARSER_VERSION + 1)
    capture_all("cursor")
    assert sandbox.records() == before
    assert sandbox.rows("log")[0]["cost"] > 0


def test_an_imported_cursor_session_has_no_tokens_rather_than_none_used(sandbox):
    cursor_turn(sandbox, 1)
    sandbox.run("sync")
    assert not any(isinstance(record, Request) for record in sandbox.records())
    (row,) = sandbox.rows("log")
    assert row["cost"] is None


@pytest.mark.parametrize(
    ("sender", "write_turn", "hooked"),
    [
        ("cursor", cursor_turn, "claude"),
        ("vscode", vscode_turn, "claude"),
        ("vscode", vscode_turn, "copilot"),
    ],
)
def test_an_event_at_another_agents_hook_is_handed_to_its_sender(
    sandbox, sender, write_turn, hooked
):
    sandbox.run("init", "--agent", hooked)
    send(sandbox, hooked, write_turn(sandbox, 1, "Stop"))
    assert list(logged(sandbox).starts) == [f"{sender}:{SESSION}"]
    assert logged(sandbox).texts(UserMsg) == ["Job 1"]
    assert hooked not in agents_heard_from(sandbox)


@pytest.mark.parametrize(
    ("sender", "write_turn"), [("cursor", cursor_turn), ("vscode", vscode_turn)]
)
def test_with_hooks_of_its_own_only_those_handle_an_event(sandbox, sender, write_turn):
    sandbox.run("init", "--agent", "claude", "--agent", sender)
    payload = write_turn(sandbox, 1, "Stop")
    send(sandbox, "claude", payload)
    assert (sandbox.logs(), agents_heard_from(sandbox)) == ([], [])
    send(sandbox, sender, payload)
    assert logged(sandbox).texts(UserMsg) == ["Job 1"]


def agents_heard_from(sandbox):
    (status,) = sandbox.rows("status")
    return [agent["agent"] for agent in status["hooks"] if agent["last_event"]]


def test_stop_leaves_nothing_of_ours(sandbox):
    pytest.importorskip("mcp", reason="the MCP SDK needs Python 3.10")
    sandbox.run("init", "--agent", "cursor", "--agent", "vscode", "--mcp")
    sandbox.run("stop")
    left = {path.name for path in sandbox.repo.iterdir()}
    assert left == {".git", ".gitignore", ".agentlog"}
