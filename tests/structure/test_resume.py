import os
import subprocess

import pytest

from support.timed_log import TimedLog

pytestmark = pytest.mark.skipif(os.name != "posix", reason="prints for a POSIX shell")


@pytest.mark.parametrize(
    ("agent", "command"),
    [
        ("claude", "claude --resume abc-123"),
        ("codex", "codex resume abc-123"),
        ("opencode", "opencode --session abc-123"),
        ("gemini", "gemini --resume abc-123"),
        ("copilot", "copilot --resume=abc-123"),
    ],
)
def test_each_agent_has_its_own_command(sandbox, agent, command):
    TimedLog(sandbox, "abc-123", agent).prompt(0)
    assert sandbox.run("resume", "abc").stdout == f"cd {sandbox.repo} && {command}\n"


def test_a_shell_runs_it_in_the_folder_whatever_that_is_called(sandbox):
    folder = sandbox.repo / "it's $(touch made) é"
    folder.mkdir()
    TimedLog(sandbox, "abc", cwd=str(folder)).prompt(0)
    script = f'claude() {{ echo "$PWD $*"; }}; {sandbox.run("resume", "abc").stdout}'
    printed = subprocess.check_output(["sh", "-c", script], env=sandbox.env, encoding="utf-8")
    assert printed == f"{folder} --resume abc\n"


@pytest.mark.parametrize("parent_is_logged", [True, False])
def test_a_subagent_resolves_to_its_parent(sandbox, parent_is_logged):
    if parent_is_logged:
        TimedLog(sandbox, "abc").prompt(0)
    child = TimedLog(sandbox, "abc/agent-1234567890", parent="claude:abc").prompt(1)
    (row,) = sandbox.rows("resume", child.id)
    assert (row["session"], row["arguments"]) == ("claude:abc", ["claude", "--resume", "abc"])


@pytest.mark.parametrize("native", ["--yolo", "a;touch b", "a\nb", "../../x"])
def test_an_id_that_no_agent_gives_is_refused(sandbox, native):
    done = sandbox.run("resume", TimedLog(sandbox, native).prompt(0).id, code=1)
    assert done.stdout == "" and "cannot be resumed" in done.stderr


@pytest.mark.parametrize("name", ["gone", "new\nline", "back\\slash"])
def test_a_folder_that_cannot_be_entered_gives_way_to_the_repository(sandbox, name):
    if name != "gone":
        (sandbox.repo / name).mkdir()
    TimedLog(sandbox, "abc", cwd=str(sandbox.repo / name)).prompt(0)
    done = sandbox.run("resume", "abc")
    assert done.stdout == f"cd {sandbox.repo} && claude --resume abc\n"
    assert "cannot be entered" in done.stderr


def test_an_unknown_agent_is_refused(sandbox):
    TimedLog(sandbox, "abc", "other").prompt(0)
    assert "'other' is not an agent" in sandbox.run("resume", "abc", code=1).stderr
