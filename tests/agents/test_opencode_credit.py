"""The real OpenCode is not credited with what the user or another session changed in its step."""

import time
from threading import Event

import pytest

from agents.test_opencode_live import (
    Steps,
    account_once,
    client,
    each_line,
    has_ended,
    project,  # noqa: F401
    turn,
)
from support.clients import ClaudeCode, OpenCodeV2, wait_until

pytestmark = [pytest.mark.client, pytest.mark.usefixtures("project")]

# It may write files, for all that its words tell.
BUILD = "touch ../running; until [ -e ../go ]; do sleep 0.05; done"


def thinking_until(event):
    return {"text": "Let me think about that.", "pause": event.is_set}


def credited(sandbox):
    return sandbox.sql(
        "SELECT harness, path FROM file_change JOIN session ON id = session_id ORDER BY path"
    )


def save(sandbox, name):
    with open(sandbox.repo / name, "a") as file:
        file.write("the user's line\n")


def await_file(sandbox, name):
    wait_until((sandbox.folder / name).exists, 60)


def await_step(agent, number):
    wait_until(lambda: sum(reply.kind == "turn" for reply in agent.script.served) >= number, 60)


@each_line
def test_what_the_user_saves_while_the_model_answers_is_not_a_commands(sandbox, line):
    do, saved = Steps(line), Event()
    work = turn(
        "work",
        [do.shell("touch .git/begun")],
        [thinking_until(saved), do.shell("echo a > docs/made.txt; mv lib moved")],
        [do.shell("ls; sleep 3")],
    )
    for name in ("docs/kept.txt", "lib/code.txt", "notes/gone.txt"):
        (sandbox.repo / name).parent.mkdir()
        (sandbox.repo / name).write_text(f"{name}\n")
    with client(line, sandbox, work, turn("again")) as opencode:
        opencode.execute("agentlog", "init")
        process = opencode.start("work")
        await_step(opencode, 2)
        time.sleep(1.5)
        save(sandbox, "app.py")
        save(sandbox, "new.txt")
        (sandbox.repo / "notes/gone.txt").unlink()
        # The user's saves must lie clearly before the command.
        time.sleep(1.5)
        saved.set()
        await_step(opencode, 3)
        time.sleep(2)
        save(sandbox, "old.txt")
        process.wait()
        account_once(sandbox, has_ended(1))
        expected = [("opencode", p) for p in ("docs/made.txt", "lib/code.txt", "moved/code.txt")]
        assert credited(sandbox) == expected

        # A fork has the step read again, and by then the file has another time.
        save(sandbox, "app.py")
        opencode.run("again", "--continue", "--fork")
        account_once(sandbox, has_ended(2))
    assert credited(sandbox) == expected
    sandbox.run("doctor", "--rebuild")
    assert credited(sandbox) == expected


@each_line
def test_what_the_user_saves_before_approving_a_command_is_not_the_commands(sandbox, line):
    # The pause lets a spare Enter, pressed to submit the prompt, pass before the question comes.
    submitted = Event()
    work = turn("work", [thinking_until(submitted), Steps(line).shell("echo a > made.txt")])
    with client(line, sandbox, work, approve_tools=False) as opencode:
        opencode.execute("agentlog", "init")
        with opencode.terminal() as terminal:
            terminal.submit("work")
            wait_until(lambda: opencode.script.served or terminal.press("Enter"), 60)
            time.sleep(2)
            submitted.set()
            terminal.wait_for("Allow once")
            save(sandbox, "app.py")
            time.sleep(1)
            terminal.press("Enter")
            terminal.wait_for("Did WORK")
            account_once(sandbox, lambda account: len(account.requests) == 2)
    assert credited(sandbox) == [("opencode", "made.txt")]


def test_another_sessions_edit_while_the_model_answers_stays_its_own(sandbox):
    """The command then rewrites the file, so its time does not tell."""
    do, helped = Steps(OpenCodeV2), Event()
    rewrite = do.shell("touch *.txt")
    work = turn("work", [do.shell("touch ../begun")], [thinking_until(helped), rewrite])
    write = {"tool": "Write", "input": {"file_path": f"{sandbox.repo}/tool.txt", "content": "t\n"}}
    with (
        client(OpenCodeV2, sandbox, work) as opencode,
        ClaudeCode(sandbox.home, sandbox.repo, {"turns": [turn("help", [write])]}) as claude,
    ):
        claude.trust_folder()
        opencode.execute("agentlog", "init", "--agent", "opencode", "--agent", "claude")
        process = opencode.start("work")
        await_step(opencode, 2)
        claude.run("help")
        helped.set()
        process.wait()
        account_once(sandbox, has_ended(2))
    assert credited(sandbox) == [("claude", "tool.txt")]


@pytest.mark.parametrize(("calls", "reports"), [(1, "1"), (2, "1"), (1, "0")])
def test_another_sessions_work_during_a_command_stays_its_own(sandbox, calls, reports):
    """Each client may report the other's commands. With two calls, a change is the turn's."""
    commands = [f"echo o > ours.txt; {BUILD}", "touch ../other"][:calls]
    work = turn("work", [Steps(OpenCodeV2).shell(command) for command in commands])
    theirs = turn(
        "help",
        [{"tool": "Write", "input": {"file_path": f"{sandbox.repo}/tool.txt", "content": "t\n"}}],
        [{"tool": "Bash", "input": {"command": "echo s > shell.txt; touch ../go; sleep 2"}}],
    )
    reporting = {"CLAUDE_CODE_BASH_EDIT_DIFF": reports}
    with (
        client(OpenCodeV2, sandbox, work) as opencode,
        ClaudeCode(sandbox.home, sandbox.repo, {"turns": [theirs]}, env=reporting) as claude,
    ):
        claude.trust_folder()
        opencode.execute("agentlog", "init", "--agent", "opencode", "--agent", "claude")
        process = opencode.start("work")
        await_file(sandbox, "running")
        claude.run("help")
        process.wait()
        account_once(sandbox, has_ended(2))
    expected = [("opencode", "ours.txt"), ("claude", "shell.txt"), ("claude", "tool.txt")]
    assert credited(sandbox) == expected
    sandbox.run("doctor", "--rebuild")
    assert credited(sandbox) == expected


@each_line
def test_a_commands_output_an_install_and_a_save_during_tests_are_not_stored(sandbox, line):
    (sandbox.repo / ".git/value").write_text("plum walrus ninety\n")
    install = "mkdir node_modules; for n in $(seq 30); do seq 99 > node_modules/$n.js; done"
    commands = ("cat .git/value > .token", install, "touch .git/running; sleep 4")
    work = turn("work", *([Steps(line).shell(command)] for command in commands))
    with client(line, sandbox, work) as opencode:
        opencode.execute("agentlog", "init")
        process = opencode.start("work")
        await_file(sandbox, "repo/.git/running")
        save(sandbox, "app.py")
        save(sandbox, "note.md")
        process.wait()
        account = account_once(sandbox, has_ended(1))
    assert credited(sandbox) == [("opencode", ".token")]
    assert [event.data["created"] for event in account.events("changes-summary")] == [30]
    assert [e.data["files"] for e in account.events("changes-unknown")] == [["app.py", "note.md"]]
    assert sandbox.files_holding("walrus") == sandbox.files_holding("the user's line") == []
