"""`push --auto` pushes when a session ends, and only where the user has agreed to."""

import json
import subprocess
import sys

from remotes.team import Team
from support.transcripts import Transcript
from support.waiting import wait_until


def end_session(member, text):
    session = Transcript(member).prompt(text).reply("Done.")
    payload = {
        "hook_event_name": "SessionEnd",
        "session_id": session.native,
        "transcript_path": str(session.path),
        "cwd": str(member.repo),
    }
    options = {"cwd": member.repo, "env": member.env, "check": True}
    subprocess.run(["agentlog", "hook", "claude"], input=json.dumps(payload).encode(), **options)


def problems(member):
    return " ".join(member.rows("status")[0]["problems"])


def test_a_session_is_pushed_when_it_ends_and_a_failure_shows_in_status(team, you):
    assert "--yes" in you.run("push", "--auto", code=1).stderr
    assert you.rows("status")[0]["auto_push"] is None
    you.run("push", "--auto", "--yes")
    assert "push when a session ends: to origin" in you.run("status").stdout
    end_session(you, "first")
    wait_until(lambda: "first" in team.text())

    other = Team(team.folder / "other")
    you.git("remote", "set-url", "origin", other.remote)
    end_session(you, "second")
    wait_until(lambda: "you have not agreed to push to" in problems(you))
    assert other.refs() == []

    you.git("remote", "set-url", "origin", team.remote)
    you.run("push")
    assert problems(you) == "" and "second" in team.text()


def test_nothing_but_the_users_own_command_switches_it_on(team, you):
    you.run("push", "--auto", "--yes")
    you.run("push", "--no-auto")
    settings = {"auto_push": "origin", "push": True}
    (you.repo / ".agentlog" / "config.json").write_text(json.dumps(settings))
    you.run("init", "--agent", "claude")
    Transcript(you).prompt("stays here")
    you.run("sync")
    command = [sys.executable, "-m", "agentlog_cli.operations.after_session", you.repo]
    subprocess.run(command, cwd=you.agentlog_home, env=you.env, check=True)
    assert team.refs() == [] and problems(you) == ""


def test_it_needs_a_repository_that_records(team):
    newcomer = team.member("newcomer", init=False)
    assert "agentlog init" in newcomer.run("push", "--auto", "--yes", code=1).stderr
