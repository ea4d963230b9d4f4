"""What a new user is told by `init` and `resume`, and how often."""

import os
import subprocess

import pytest

from support.transcripts import Transcript, days_ago

INIT = ("init", "--agent", "claude")


def init_in_a_terminal(sandbox, typed):
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed)
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    subprocess.run(["agentlog", *INIT], cwd=sandbox.repo, env=sandbox.env, check=True, **streams)
    shown = os.read(keyboard, 100_000).decode()
    os.close(keyboard)
    os.close(terminal)
    return shown


def test_without_a_terminal_init_names_the_history_once_and_imports_nothing(sandbox):
    Transcript(sandbox, at=days_ago(3)).prompt("hello")
    first, second = (sandbox.run(*INIT).stdout for _ in range(2))
    assert "Found 1 earlier session" in first and "`agentlog sync` imports" in first
    assert "earlier session" not in second and sandbox.logs() == []
    assert "not imported: 1 session" in sandbox.run("status").stdout
    sandbox.run("sync")
    assert "not imported" not in sandbox.run("status").stdout


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("typed", "imported"), [(b"\n", 1), (b"n\n", 0), (b"\x04", 0)])
def test_in_a_terminal_init_offers_the_import_once(sandbox, typed, imported):
    Transcript(sandbox, at=days_ago(3)).prompt("hello")
    assert "Import them now?" in init_in_a_terminal(sandbox, typed)
    assert len(sandbox.rows("log")) == imported
    assert "Import them now?" not in init_in_a_terminal(sandbox, b"")


def test_a_hint_is_shown_once_and_status_keeps_it(sandbox):
    hint = "showThinkingSummaries"
    assert [hint in sandbox.run(*INIT).stdout for _ in range(2)] == [True, False]
    assert hint in sandbox.run("status").stdout


def test_init_shared_says_what_git_still_ignores(sandbox):
    (sandbox.repo / ".gitignore").write_text("build/\n.claude/\n")
    said = sandbox.run(*INIT, "--shared").stdout
    assert "Still ignored: .agentlog/" in said
    assert 'settings.json. To commit it, change the rule ".claude/" in .gitignore, line 2' in said
    (sandbox.repo / ".gitignore").write_text("")
    (sandbox.repo / ".agentlog" / "config.json").write_text('{"gitignore": false}')
    assert "Still ignored" not in sandbox.run(*INIT, "--shared").stdout


def test_resume_says_when_the_transcript_is_not_on_this_machine(sandbox):
    session = Transcript(sandbox).prompt("hello").reply("hi")
    sandbox.run("sync")
    assert sandbox.run("resume", session.short).stderr == ""
    session.path.unlink()
    assert "has no transcript" in sandbox.run("resume", session.short).stderr
    assert sandbox.rows("resume", session.short)[0]["has_transcript"] is False
