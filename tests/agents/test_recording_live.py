"""What every real client must show: recorded by hooks alone, priced, traced, and stopped."""

import pytest

from agentlog_format import AssistantMsg, ToolCall, UserMsg
from agentlog_hooks.agents import find_agent
from agents.account import Account
from agents.live import turn
from support.clients import (
    ClaudeCode,
    Cline,
    Codex,
    Copilot,
    Gemini,
    Kilo,
    OpenCode,
    OpenCodeV2,
    Pi,
    Qwen,
    wait_until,
)

pytestmark = pytest.mark.client

GREETING = "print('a greeting for the walrus')\n"
# By client: its tool and arguments to write a file.
TOOLS = {
    Pi: ("write", "path", "content"),
    Cline: ("editor", "path", "new_text"),
    Qwen: ("write_file", "file_path", "content"),
    Kilo: ("write", "filePath", "content"),
}


def write(client_class, path, text):
    tool, path_argument, text_argument = TOOLS[client_class]
    return {"tool": tool, "input": {path_argument: str(path), text_argument: text}}


def wait_for_reply(client, folder, text):
    wait_until(lambda: any(text in log.read_text() for log in folder.glob("sessions/*.jsonl")))
    client.wait_for_hooks()
    return Account(folder)


@pytest.mark.parametrize("client_class", TOOLS)
@pytest.mark.parametrize("scope", [(), ("--global",)], ids=["here", "everywhere"])
def test_a_session_is_recorded_priced_and_traced_until_stop(sandbox, client_class, scope):
    steps = (
        write(client_class, sandbox.repo / "hello.py", GREETING),
        client_class.shell_call("echo 'a line that a command wrote' > made.txt"),
        client_class.shell_call("exit 3"),
        {"text": "All done."},
    )
    script = {"turns": [turn("Say hi", *steps), turn("Say more", {"text": "Not logged."})]}
    folder = sandbox.agentlog_home if scope else sandbox.repo / ".agentlog"
    sandbox.git("commit", "--allow-empty", "-qm", "Start")
    # For a GPT model, Cline offers another tool for edits.
    with client_class(sandbox.home, sandbox.repo, script, model="claude-sonnet-4-5") as client:
        if not scope:
            client.trust_folder()
        if client_class is Kilo:
            client.stub_npm()
        client.execute("agentlog", "init", "--agent", client.command, *scope)
        done = client.run("Say hi")
        account = wait_for_reply(client, folder, "All done.")
        assert "agentlog" not in done.stdout + done.stderr
        # `kilo run` adds quotes to an argument that has a space.
        prompt = '"Say hi"' if client_class is Kilo else "Say hi"
        assert (account.texts(UserMsg), account.texts(AssistantMsg)) == ([prompt], ["All done."])
        assert [call.exit_code or 0 for call in account.of(ToolCall)] == [0, 0, 3]
        changes = (("hello.py", "created", 1, 0), ("made.txt", "created", 1, 0))
        assert account.truth().changes == changes
        turns = [reply.usage for reply in client.script.served if reply.kind == "turn"]
        tokens = account.truth().tokens
        assert tokens.input >= sum(usage.input for usage in turns) == 400
        assert (tokens.cache_read, tokens.output >= 80) == (4000, True)
        assert sum(tokens) <= client.script.usage.total

        (session,) = sandbox.rows("log")
        assert session["agent"] == client.command and session["cost"] > 0
        for file in ("hello.py", "made.txt"):
            assert {row["session"] for row in sandbox.rows("why", f"{file}:1")} == {
                session["session"]
            }
        assert (sandbox.repo / ".agentlog").exists() == (not scope)

        client.execute("agentlog", "stop", *scope)
        client.run("Say more")
        client.wait_for_hooks()
    assert sandbox.files_holding("Not logged.") == []
    agent = find_agent(client.command)
    assert agent.installer.installed(str(sandbox.repo)) + agent.user_hook_files() == []


@pytest.mark.parametrize("client_class", [ClaudeCode, Codex, Copilot, Gemini, OpenCode, OpenCodeV2])
def test_init_global_records_a_repository_and_not_a_stopped_one(sandbox, client_class):
    stopped = sandbox.folder / "stopped"
    sandbox.git("init", "-q", stopped)
    script = {"turns": [turn("Hello", {"text": "Heard."}), turn("Hush", {"text": "Not logged."})]}
    with client_class(sandbox.home, sandbox.repo, script) as client:
        for repository in (sandbox.repo, stopped):
            client.trust_folder(repository)
            if isinstance(client, OpenCode):
                client.stub_npm(repository)
        client.execute("agentlog", "init", "--global", "--agent", client.command)
        if client_class is Codex:
            client.approve_hooks()
        client.execute("agentlog", "stop", cwd=stopped)
        client.run("Hush", cwd=stopped)
        client.run("Hello")
        account = wait_for_reply(client, sandbox.agentlog_home, "Heard.")
    assert account.texts(UserMsg) == ["Hello"]
    assert sandbox.files_holding("Not logged.") == []
    assert not (sandbox.repo / ".agentlog").exists()


def test_copilot_is_recorded_once_beside_the_hooks_for_vs_code(sandbox):
    with Copilot(sandbox.home, sandbox.repo, {"turns": [turn("Hi", {"text": "Heard."})]}) as client:
        client.trust_folder()
        client.execute("agentlog", "init", "--agent", "copilot", "--agent", "vscode")
        done = client.run("Hi")
        account = wait_for_reply(client, sandbox.repo / ".agentlog", "Heard.")
    assert "agentlog" not in done.stdout + done.stderr
    assert [session.partition(":")[0] for session in account.starts] == ["copilot"]
    assert "error" not in sandbox.run("status").stdout.lower()
