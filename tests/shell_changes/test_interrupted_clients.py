"""The real Claude Code's changes are told from the user's when a turn does not run straight."""

import os
import signal
import time
from contextlib import contextmanager

import pytest

from agentlog_format import FileChange
from support.clients import ClaudeCode, wait_until

pytestmark = pytest.mark.client


@contextmanager
def claude_running(sandbox, *commands, **options):
    calls = [{"tool": "Bash", "input": {"command": command}} for command in commands]
    steps = [{"blocks": [block]} for block in (*calls, {"text": "All finished."})]
    again = {"when": "carry on", "steps": [{"blocks": [{"text": "Carried on."}]}]}
    script = {"turns": [{"when": "tidy up", "steps": steps}, again]}
    with ClaudeCode(sandbox.home, sandbox.repo, script, **options) as claude:
        claude.trust_folder()
        claude.execute("agentlog", "init", "--agent", "claude")
        yield claude


def changes(sandbox):
    found = (each for each in sandbox.records() if isinstance(each, FileChange))
    return [(change.file, change.lines_delta) for change in found]


def wait_for_end(sandbox):
    wait_until(lambda: not any((sandbox.agentlog_home / "snapshots").iterdir()))


def test_what_the_user_edits_before_approving_a_command_is_the_users(sandbox, user):
    with claude_running(sandbox, "seq 2 >> a.txt", approve_tools=False) as claude:
        with claude.terminal() as terminal:
            terminal.submit("tidy up")
            terminal.wait_for("Do you want to proceed?")
            user("echo mine >> b.txt")
            time.sleep(1.5)
            terminal.press("Enter")
            terminal.wait_for("All finished.")
            terminal.exit()
        wait_for_end(sandbox)
    assert changes(sandbox) == [("a.txt", 2)]


def test_an_interrupted_command_keeps_its_changes_and_the_user_theirs(sandbox, user):
    with claude_running(sandbox, "seq 2 > new.txt; tail -f new.txt") as claude:
        with claude.terminal() as terminal:
            terminal.submit("tidy up")
            wait_until((sandbox.repo / "new.txt").exists)
            terminal.press("Escape")
            terminal.wait_for("Interrupted")
            user("sleep 0.5; echo mine >> b.txt; rm src/c.txt")
            terminal.submit("carry on")
            terminal.wait_for("Carried on.")
            terminal.exit()
        wait_for_end(sandbox)
    assert changes(sandbox) == [("new.txt", 2)]


def test_after_a_kill_finished_commands_are_credited_and_the_user_is_not(sandbox, user):
    waits = "sleep 1; touch ../waiting; until [ -e ../killed ]; do sleep 0.1; done"
    with claude_running(sandbox, "seq 2 >> a.txt", waits) as claude:
        process = claude.start("tidy up")
        wait_until((sandbox.folder / "waiting").exists)
        claude.wait_for_hooks()
        os.killpg(process.pid, signal.SIGKILL)
        user("touch ../killed; echo mine >> b.txt")
        claude.run("carry on", "--continue")
        wait_for_end(sandbox)
    assert changes(sandbox) == [("a.txt", 2)]


def test_a_session_in_a_linked_worktree_is_compared_there(sandbox, user):
    user("git worktree add -q ../linked")
    with claude_running(sandbox, "seq 2 >> src/c.txt") as claude:
        claude.run("tidy up", cwd=sandbox.folder / "linked")
        wait_for_end(sandbox)
    assert changes(sandbox) == [("src/c.txt", 2)]
