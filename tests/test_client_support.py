"""The support code drives each real client through a script, with its hooks running."""

import json
import subprocess
import sys

import pytest

from support.clients import (
    ClaudeCode,
    Codex,
    Copilot,
    Gemini,
    OldClaudeCode,
    OpenCode,
    OpenCodeV2,
)
from support.models import Usage

pytestmark = pytest.mark.client

GREET = "echo hello > hello.txt"
MARK = "touch hooked.txt"
USAGE = {"input": 100, "output": 20, "cache_read": 1000, "reasoning": 5}
PLUGIN = """
import { writeFileSync } from "node:fs"
const mark = async () => writeFileSync("hooked.txt", "")
export default { id: "mark", server: async () => (await mark(), {}), setup: mark }
"""


@pytest.fixture
def folders(tmp_path):
    project = tmp_path / "project"
    subprocess.run(["git", "init", "-q", project], check=True)
    return tmp_path / "client-home", project


def greeting(tool, **arguments):
    blocks = [{"thinking": "One line."}, {"text": "Writing."}, {"tool": tool, "input": arguments}]
    steps = [{"blocks": blocks, "usage": USAGE}, {"blocks": [{"text": "All written."}]}]
    again = [{"blocks": [{"text": "Still here."}]}]
    return {"turns": [{"when": "greet me", "steps": steps}, {"when": "once more", "steps": again}]}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def hook_settings(event):
    return json.dumps({"hooks": {event: [{"hooks": [{"type": "command", "command": MARK}]}]}})


def assert_played(client):
    assert (client.cwd / "hello.txt").read_text() == "hello\n"
    assert (client.cwd / "hooked.txt").exists()
    assert client.script.unplayed == []
    assert client.script.usage == Usage(**USAGE)


def assert_greets_and_resumes(client, *resume):
    assert "All written." in client.run("greet me").stdout
    assert "Still here." in client.run("once more", *resume).stdout
    resumed = next(reply for reply in client.script.served if reply.when == "once more")
    assert "greet me" in resumed.request.conversation
    assert_played(client)


@pytest.mark.parametrize("release", [ClaudeCode, OldClaudeCode])
def test_claude_code_plays_a_script(folders, release):
    with release(*folders, greeting("Bash", command=GREET)) as claude:
        write(claude.cwd / ".claude/settings.local.json", hook_settings("Stop"))
        assert_greets_and_resumes(claude, "--continue")


def test_claude_code_plays_a_script_in_its_terminal_ui(folders):
    with ClaudeCode(*folders, greeting("Bash", command=GREET)) as claude:
        write(claude.cwd / ".claude/settings.local.json", hook_settings("Stop"))
        claude.trust_folder()
        with claude.terminal() as terminal:
            terminal.submit("greet me")
            terminal.wait_for("All written.")
            terminal.submit("once more")
            terminal.wait_for("Still here.")
            terminal.exit()
        assert_played(claude)


@pytest.mark.parametrize(("line", "shell"), [(OpenCode, "bash"), (OpenCodeV2, "shell")])
def test_opencode_plays_a_script(folders, line, shell):
    with line(*folders, greeting(shell, command=GREET, description="Greet")) as opencode:
        write(opencode.cwd / ".opencode/plugins/mark.js", PLUGIN)
        opencode.stub_npm()
        assert_greets_and_resumes(opencode, "--continue")


def test_codex_plays_a_script(folders):
    with Codex(*folders, greeting("exec_command", cmd=GREET)) as codex:
        write(codex.cwd / ".codex/hooks.json", hook_settings("Stop"))
        codex.trust_folder()
        codex.approve_hooks()
        assert_greets_and_resumes(codex, "resume", "--last")


def test_gemini_plays_a_script(folders):
    with Gemini(*folders, greeting("run_shell_command", command=GREET)) as gemini:
        write(gemini.cwd / ".gemini/settings.json", hook_settings("AfterAgent"))
        gemini.trust_folder()
        assert_greets_and_resumes(gemini, "--resume", "latest")


def test_copilot_plays_a_script(folders):
    hooks = {"version": 1, "hooks": {"agentStop": [{"type": "command", "bash": MARK}]}}
    with Copilot(*folders, greeting("bash", command=GREET, description="Greet")) as copilot:
        write(copilot.cwd / ".github/hooks/mark.json", json.dumps(hooks))
        copilot.trust_folder()
        assert_greets_and_resumes(copilot, "--continue")


def test_a_client_inherits_no_variable(folders, monkeypatch):
    monkeypatch.setenv("DEVELOPER_SETTING", "private")
    with ClaudeCode(*folders, {}, env={"GIVEN": "yes"}) as claude:
        dump = "import json, os; print(json.dumps(dict(os.environ)))"
        seen = json.loads(claude.execute(sys.executable, "-c", dump).stdout)
    assert "DEVELOPER_SETTING" not in seen
    assert (seen["GIVEN"], seen["HOME"]) == ("yes", str(claude.home))
