"""The real Codex CLI, recorded by its hooks alone."""

import json
import signal

import pytest

from agentlog_format import ToolCall, UserMsg
from agentlog_hooks.agents.codex.installer import INSTALLER
from agentlog_writer.home import default_home
from agentlog_writer.home.checkouts import find_checkout
from agents.live import recorded
from support.clients import Codex
from support.waiting import wait_until

USAGE = {"input": 100, "output": 20, "cache_read": 1000, "reasoning": 5}
PATCH = "*** Begin Patch\n*** Add File: hello.py\n+print(1)\n+print(2)\n*** End Patch\n"
OWN_HOOKS = """{
    "description": "Mine",
    "hooks": {
        "Stop": [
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


def turn(when, *blocks):
    return {"when": when, "steps": [{"blocks": [block], "usage": USAGE} for block in blocks]}


def direct(tool, given):
    return {"tool": tool, "input": given}


def scripted(tool, given):
    return {"tool": "exec", "input": f"text(await tools.{tool}({json.dumps(given)}));"}


def client(sandbox, *turns, **options):
    return Codex(sandbox.home, sandbox.repo, {"turns": turns}, **options)


def start_recording(sandbox, codex):
    sandbox.run("init", "--agent", "codex")
    codex.trust_folder()
    codex.approve_hooks()


def advice(folder):
    return " ".join(INSTALLER.advice(find_checkout(default_home(), folder), str(folder)))


@pytest.mark.client
@pytest.mark.parametrize(("model", "use"), [("gpt-5.5", direct), ("gpt-6.3-astra", scripted)])
def test_a_session_is_recorded_beside_the_users_own_hooks(sandbox, model, use):
    settings = sandbox.repo / ".codex/hooks.json"
    settings.parent.mkdir()
    settings.write_text(OWN_HOOKS)
    work = (use("apply_patch", PATCH), use("exec_command", {"cmd": "exit 3"}), {"text": "Done."})
    turns = turn("Write it", *work), turn("Once more", {"text": "Again."})
    with client(sandbox, *turns, model=model) as codex:
        start_recording(sandbox, codex)
        codex.run("Write it")
        codex.run("Once more", "resume", "--last")
        account = recorded(sandbox, ends=2)
    assert account.texts(UserMsg) == ["Write it", "Once more"]
    assert [(c.family, c.exit_code) for c in account.of(ToolCall)] == [("edit", None), ("shell", 3)]
    assert account.truth().changes == (("hello.py", "created", 2, 0),)
    assert sum(account.truth().tokens) == codex.script.usage.total
    assert sandbox.sql("SELECT harness FROM session") == [("codex",)]
    assert (sandbox.home / "own-hook-ran").exists()
    sandbox.run("stop")
    assert settings.read_text() == OWN_HOOKS


@pytest.mark.client
def test_a_subagent_is_recorded_from_a_sub_folder(sandbox):
    (sandbox.repo / "src").mkdir()
    task = {"task_name": "helper", "message": "Child work", "fork_turns": "all"}
    spawn, wait = direct("spawn_agent", task), direct("wait_agent", {"timeout_ms": 15000})
    delegate = [{**block, "namespace": "collaboration"} for block in (spawn, wait)]
    parent = turn("Delegate", *delegate, {"text": "Done."})
    child = turn("Child work", scripted("apply_patch", PATCH), {"text": "Written."})
    with client(sandbox, parent, child, model="gpt-6.3-astra") as codex:
        start_recording(sandbox, codex)
        codex.run("Delegate", cwd=sandbox.repo / "src")
        wait_until(
            lambda: sum(recorded(sandbox, ends=1).truth().tokens) == codex.script.usage.total
        )
    account = recorded(sandbox, ends=1)
    root, helper = sorted(account.starts)
    assert account.of(ToolCall, root)[0].child == helper
    assert account.truth().changes == (("src/hello.py", "created", 2, 0),)


@pytest.mark.client
def test_an_interrupted_command_is_recorded_as_aborted(sandbox):
    slow = direct("exec_command", {"cmd": "touch $HOME/began; sleep 30"})
    with client(sandbox, turn("Take long", slow)) as codex:
        start_recording(sandbox, codex)
        process = codex.start("Take long")
        wait_until((sandbox.home / "began").exists)
        process.send_signal(signal.SIGINT)
        process.wait(30)
        account = recorded(sandbox, ends=1)
    assert [call.cause for call in account.of(ToolCall)] == ["aborted"]
    assert len(account.events("interrupted")) == 1


@pytest.mark.client
def test_advice_agrees_with_what_the_client_loads(sandbox):
    def all_run(folder):
        return {hook["trustStatus"] for hook in codex.list_hooks(folder)} == {"trusted"}

    repo, worktree = sandbox.repo, sandbox.folder / "worktree"
    sandbox.git("commit", "--allow-empty", "-m", "Begin")
    sandbox.git("worktree", "add", "-q", worktree)
    with client(sandbox) as codex:
        assert "approval" in sandbox.run("init", "--agent", "codex").stdout
        assert not (sandbox.home / ".codex/config.toml").exists()
        assert "until you trust" in advice(repo)
        codex.trust_folder()
        assert "until you trust" not in advice(repo)
        assert "approval" in sandbox.run("status").stdout
        codex.approve_hooks()
        sandbox.run("init", "--agent", "codex")
        assert all_run(repo) and advice(repo) == ""
        assert not all_run(worktree) and "worktree" in advice(worktree)
        (worktree / ".codex").mkdir()
        assert all_run(worktree) and advice(worktree) == ""
        settings = repo / ".codex/hooks.json"
        settings.write_text(settings.read_text().replace("apply_patch", "other"))
        assert not all_run(repo) and "approval" in advice(repo)


@pytest.mark.parametrize(
    ("file", "content", "said"),
    [
        ("home/.codex/config.toml", "[features]\nhooks = false", "hooks = false"),
        ("home/.codex/config.toml", "[features", "cannot be read"),
        ("repo/.codex/hooks.json", '{"version": 1}', '"version"'),
        ("repo/.codex/hooks.json", '{"hooks": {"Stop": [1, {"hooks": [2]}]}}', "approval"),
    ],
)
def test_advice_names_a_setting_that_stops_hooks(sandbox, file, content, said):
    (sandbox.folder / file).parent.mkdir()
    (sandbox.folder / file).write_text(content)
    INSTALLER.install(str(sandbox.repo), False)
    assert said in advice(sandbox.repo)


def test_the_hook_definition_never_changes(sandbox):
    """Codex revokes its user's approval of a hook that differs in anything."""
    INSTALLER.install(str(sandbox.repo), False)
    line = 'PATH="${AGENTLOG_HOME:-$HOME/.agentlog}/bin:$PATH" agentlog hook codex >/dev/null 2>&1'

    def group(**options):
        commands = {"command": f"{line} || true", "commandWindows": "agentlog hook codex"}
        return {"hooks": [{"type": "command", **commands, **options}]}

    background = group(**{"async": True})
    gated = line.replace('PATH="', 'PATH="${AGENTLOG_HOME:-$HOME/.agentlog}/bin/gate:')
    per_call = group(command=f"{gated} || true", **{"async": True})
    assert json.loads((sandbox.repo / ".codex/hooks.json").read_text())["hooks"] == {
        **{name: [background] for name in ("SessionStart", "SubagentStart", "Stop", "Interrupt")},
        "PostToolUse": [{"matcher": "Bash|apply_patch", **per_call}],
        "PermissionRequest": [background],
        "UserPromptSubmit": [group(timeout=10)],
        "SubagentStop": [group(timeout=3)],
        "SessionEnd": [group(timeout=3)],
    }
