"""The hooks that `init` writes for Gemini CLI and Copilot CLI, and its advice about them."""

import json
import os
import subprocess

import pytest

from agentlog_hooks.agents import find_agent
from agentlog_writer.home import default_home
from agentlog_writer.home.checkouts import find_checkout
from support.needs import find_program

FILES = {"gemini": ".gemini/settings.json", "copilot": ".github/hooks/agentlog.json"}
each_agent = pytest.mark.parametrize("agent", FILES)


def advice(agent, folder):
    return " ".join(
        find_agent(agent).installer.advice(find_checkout(default_home(), folder), str(folder))
    )


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("// A comment, as the clients allow.\n" + json.dumps(value))


def trust(sandbox, folder):
    write(sandbox.home / ".gemini/trustedFolders.json", {str(folder): "TRUST_FOLDER"})
    write(sandbox.home / ".copilot/config.json", {"trustedFolders": [str(folder)]})


def commands(sandbox, agent, shell):
    hooks = json.loads((sandbox.repo / FILES[agent]).read_text())["hooks"]
    entries = [entry for [entry] in hooks.values()]
    return {e["hooks"][0]["command"] if agent == "gemini" else e[shell] for e in entries}


@each_agent
def test_init_twice_changes_nothing_and_stop_leaves_nothing(sandbox, agent):
    sandbox.run("init", "--agent", agent)
    path = sandbox.repo / FILES[agent]
    written = path.read_bytes()
    sandbox.run("init", "--agent", agent)
    assert path.read_bytes() == written
    assert FILES[agent] not in sandbox.git("status", "--porcelain", "-uall")
    sandbox.run("init", "--agent", agent, "--shared")
    assert FILES[agent] in sandbox.git("status", "--porcelain", "-uall")
    sandbox.run("stop")
    assert not (sandbox.repo / FILES[agent].partition("/")[0]).exists()


def test_stop_removes_our_copilot_file_even_if_it_is_committed(sandbox):
    sandbox.run("init", "--agent", "copilot", "--shared")
    sandbox.git("add", FILES["copilot"])
    sandbox.run("stop")
    assert not (sandbox.repo / FILES["copilot"]).exists()


def test_a_broken_copilot_file_fails_init_but_not_stop(sandbox):
    sandbox.run("init", "--agent", "copilot")
    path = sandbox.repo / FILES["copilot"]
    path.write_text(path.read_text()[:-10])
    assert "agentlog.json" in sandbox.run("init", "--agent", "copilot", code=1).stderr
    sandbox.run("stop")


def test_a_hook_added_to_our_copilot_file_survives(sandbox):
    sandbox.run("init", "--agent", "copilot")
    path, own = sandbox.repo / FILES["copilot"], {"type": "command", "bash": "true"}
    content = json.loads(path.read_text())
    content["hooks"]["agentStop"].append(own)
    path.write_text(json.dumps(content))
    sandbox.run("init", "--agent", "copilot")
    sandbox.run("stop")
    assert json.loads(path.read_text())["hooks"] == {"agentStop": [own]}


@each_agent
@pytest.mark.skipif(os.name != "posix", reason="the stand-in for agentlog is a shell script")
@pytest.mark.parametrize("shell", ["bash", "powershell"])
def test_hooks_pass_the_payload_and_never_disturb_the_client(sandbox, agent, shell):
    """Any output is shown to the user, and most exit codes block the prompt."""
    program = find_program({"bash": "bash", "powershell": "pwsh"}[shell])
    if not program:
        pytest.skip(f"{shell} is not installed")
    sandbox.run("init", "--agent", agent)
    programs, seen = sandbox.folder / "bin", sandbox.folder / "seen"
    programs.mkdir()
    env = {**sandbox.env, "PATH": f"{programs}:/usr/bin:/bin", "AGENTLOG_HOME": "/missing"}
    env.update(POWERSHELL_TELEMETRY_OPTOUT="1", POWERSHELL_UPDATECHECK="Off")
    command = min(commands(sandbox, agent, shell), key=len)

    def run():
        line = [program, "-c", command]
        done = subprocess.run(line, env=env, input='{"é": 1}'.encode(), capture_output=True)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")

    run()
    (programs / "agentlog").write_text(f"#!/bin/sh\ncat >> {seen}; echo a; echo b >&2; exit 2\n")
    (programs / "agentlog").chmod(0o755)
    run()
    assert seen.read_text(encoding="utf-8") == '{"é": 1}'


@each_agent
def test_an_untrusted_folder_is_pointed_out(sandbox, agent):
    assert f"until you trust {sandbox.repo}" in sandbox.run("init", "--agent", agent).stdout
    trust(sandbox, f"{sandbox.repo}-other")
    assert "until you trust" in sandbox.run("status").stdout
    trust(sandbox, sandbox.folder)
    assert advice(agent, sandbox.repo) == ""


def test_geminis_nearest_trust_rule_decides(sandbox):
    sandbox.run("init", "--agent", "gemini")
    rules, path = {str(sandbox.home): "TRUST_PARENT"}, sandbox.home / ".gemini/trustedFolders.json"
    write(path, rules)
    assert advice("gemini", sandbox.repo) == ""
    write(path, {str(sandbox.folder): "TRUST_FOLDER", str(sandbox.repo): "DO_NOT_TRUST"})
    assert "until you trust" in advice("gemini", sandbox.repo)


@each_agent
def test_a_folder_that_loads_no_hooks_is_pointed_out(sandbox, agent):
    sandbox.run("init", "--agent", agent)
    trust(sandbox, sandbox.folder)
    sandbox.git("commit", "-q", "--allow-empty", "-m", "Start")
    sandbox.git("worktree", "add", "-q", sandbox.folder / "linked")
    (sandbox.repo / "src").mkdir()
    assert f"start it in {sandbox.repo}" in advice(agent, sandbox.folder / "linked")
    assert ("loads no hooks" in advice(agent, sandbox.repo / "src")) == (agent == "gemini")


@pytest.mark.parametrize(
    ("agent", "settings", "named"),
    [
        ("gemini", {"hooksConfig": {"enabled": False}}, "hooksConfig"),
        ("gemini", {"hooksConfig": {"disabled": ["agentlog"]}}, "/hooks enable agentlog"),
        ("copilot", {"disableAllHooks": True}, "disableAllHooks"),
    ],
)
def test_hooks_that_are_switched_off_are_pointed_out(sandbox, agent, settings, named):
    write(sandbox.home / f".{agent}/settings.json", settings)
    assert named in advice(agent, sandbox.repo)
