"""What a push sends, and what a pull makes of it."""

import json

import pytest

from remotes.team import Team, prompts, push
from support.timed_log import TimedLog
from support.transcripts import Transcript, days_ago

SOURCE = "def login(user):\n    return check_password(user, '/home/settings')\n"


def test_a_teammate_can_ask_why_of_your_lines(team, you, teammate):
    session = Transcript(you).prompt("add a login").write_file("login.py", SOURCE).reply("Done.")
    session.subagent("a1b2c3d4").prompt("look around").reply("Nothing here.")
    (you.repo / "login.py").write_text(SOURCE)
    you.git("add", "login.py")
    you.git("commit", "-qm", "Add a login")
    you.git("push", "-q")
    before = [
        member.git("for-each-ref") + member.git("count-objects") for member in (you, teammate)
    ]

    assert "in 1 session to origin" in push(you).stdout
    assert "in 1 session of you@example.com" in teammate.run("pull").stdout

    assert before == [m.git("for-each-ref") + m.git("count-objects") for m in (you, teammate)]
    teammate.git("pull", "-q")
    (row,) = teammate.rows("why", "login.py:2")
    assert (row["session"], row["prompt"]) == (session.id, "add a login")
    assert [row["session"] for row in teammate.rows("log")] == [session.id]
    assert teammate.rows("usage") == you.rows("usage")
    assert teammate.sql("SELECT DISTINCT user, user_name FROM session") == [
        ("you@example.com", "You")
    ]
    (ref,) = team.refs()
    assert ref.startswith("refs/agentlog/you@example.com/")


def test_only_what_is_new_travels(team, you, teammate):
    session = Transcript(you).prompt("first").reply("One.")
    Transcript(you).prompt("other").reply("Two.")
    push(you)
    teammate.run("pull")
    assert "Nothing new" in push(you).stdout
    assert "Nothing new" in teammate.run("pull").stdout
    session.prompt("second")
    you.run("sync")

    (pushed,), (pulled,) = you.rows("push"), teammate.rows("pull")

    assert (
        (pushed["sessions"], pushed["records"]) == (pulled["sessions"], pulled["records"]) == (1, 1)
    )
    assert team.text().count('"content":"first"') == 1
    assert prompts(teammate) == ["first", "other", "second"]


def test_the_first_push_and_a_wider_one_list_what_goes_and_need_consent(team, you):
    Transcript(you).prompt("since init").reply("Done.")
    old = Transcript(you, at=days_ago(3)).prompt("before init").reply("Done.")
    (elsewhere := you.folder / "elsewhere").mkdir()
    Transcript(you, cwd=elsewhere).prompt("another project").reply("Done.")
    you.run("sync")

    refused = you.run("push", code=1, input="y\n").stderr
    assert "since init" in refused and "before init" not in refused and "--yes" in refused
    assert team.refs() == []
    assert "Left out 1 session from before" in you.run("push", "--yes").stdout
    assert "before init" not in team.text()

    refused = you.run("push", "--all", code=1).stderr
    assert "before init" in refused and "since init" not in refused
    you.run("push", "--all", "--yes")
    old.at = None
    old.prompt("resumed")
    you.run("sync")
    you.run("push")
    assert "before init" in team.text() and "resumed" in team.text()
    assert "another project" not in team.text()

    assert "another project" in you.run("push", "--all", "--global", code=1).stderr
    you.run("push", "--all", "--global", "--yes")
    assert "another project" in team.text()


def test_another_projects_sessions_are_not_pulled_into_this_one(tmp_path, team, you, teammate):
    other = Team(tmp_path / "other").member("third")
    Transcript(other).prompt("of the other project")
    Transcript(you).prompt("of this project")
    Transcript(you, cwd=you.home).prompt("of no project")
    you.git("init", "-q", "--bare", shared := tmp_path / "sessions.git")
    push(other, shared)
    push(you, shared, "--all", "--global")

    assert "Left out 2 sessions of other projects" in teammate.run("pull", shared).stdout
    assert prompts(teammate) == ["of this project"]


def test_home_folders_are_masked_and_code_is_not(team, you):
    text = f"compare {you.home}/notes.md with /Users/someone/x and C:\\Users\\someone\\x"
    session = Transcript(you).prompt(text).write_file("pages/home/a.py", SOURCE)
    session.write_file("run.sh", f"cd {you.home}/bin\n").call("Bash", {"command": f"ls {you.home}"})
    push(you)
    sent = team.text()
    assert str(you.home) not in sent and "someone" not in sent
    assert "compare ~/notes.md with ~/x and ~\\\\x" in sent and "+cd ~/bin" in sent
    assert (
        '"file":"pages/home/a.py"' in sent and "+    return check_password(user, '/home/s" in sent
    )


def test_todays_config_and_secret_rules_apply_to_what_is_sent(team, you):
    config, token = you.repo / ".agentlog" / "config.json", "ghp_" + "aB3dE5gH7j" * 3 + "K9mN1p"
    you.configure(redact=False)
    config.write_text('{"log_tool_results": true}')
    Transcript(you).prompt(f"use {token}").call("Bash", {"command": "ls"}, "some output")
    you.run("sync")
    assert you.files_holding(token) and you.files_holding("some output")
    config.write_text('{"log_tool_results": false}')
    you.run("push", "--yes")
    assert "[REDACTED" in team.text() and token not in team.text()
    assert "some output" not in team.text()


def test_a_stopped_project_stays_here_even_with_global(team, you):
    you.git("init", "-q", stopped := you.folder / "stopped")
    Transcript(you, cwd=stopped, at=days_ago(1)).prompt("imported, then stopped")
    Transcript(you).prompt("recorded")
    you.run("sync")
    you.run("stop", cwd=stopped)
    push(you, "--all", "--global")
    assert "recorded" in team.text() and "then stopped" not in team.text()


def test_an_older_log_gets_a_user_and_ids_and_loses_what_was_corrected(team, you, teammate):
    log = TimedLog(you, "older-log").prompt(1, "misread")
    log.add("user_msg", 1, id=f"{log.id}-2", content="corrected", revision=1)
    for _ in range(2):
        log.add("user_msg", 2, id=None, content="again")
    push(you, "--all")
    log.add("user_msg", 2, id=None, content="again")
    push(you)
    teammate.run("pull")
    assert prompts(teammate) == prompts(you) == ["again"] * 3 + ["corrected"]
    assert "misread" not in team.text()
    assert json.loads(team.text().split("\n")[0])["user"] == "you@example.com"


def test_paths_of_a_tied_folder_are_sent_relative_to_the_checkout(team, you):
    gone = "/old/laptop/app"
    Transcript(you, cwd=gone, at=days_ago(1)).prompt("start")
    Transcript(you, cwd=f"{gone}/src", at=days_ago(1)).prompt("edit").write_file("a.py", SOURCE)
    you.run("sync")
    (you.repo / "src").mkdir()
    (you.repo / "src" / "a.py").write_text(SOURCE)
    you.git("add", "src")
    you.git("commit", "-qm", "Add a login")
    you.run("link", gone)
    push(you, "--all")
    assert '"file":"src/a.py"' in team.text()


def test_nobody_elses_sessions_are_passed_on(tmp_path, team, you, teammate):
    Transcript(you).prompt("yours")
    Transcript(teammate).prompt("the teammate's")
    TimedLog(teammate, "found-on-a-disk", user="third@example.com").prompt(1, "a third's")
    push(you)
    teammate.run("pull")
    second = Team(tmp_path / "second")
    push(teammate, second.remote, "--all", "--global")
    assert "the teammate's" in second.text()
    assert "yours" not in second.text() and "a third's" not in second.text()


def test_your_own_sessions_come_from_another_machine_but_never_twice(team, you):
    laptop = team.member("laptop", address="you@example.com")
    Transcript(you).prompt("at the desk")
    Transcript(laptop).prompt("on the train")
    for machine in (you, laptop):
        push(machine)
    you.run("pull")
    assert prompts(you) == ["at the desk", "on the train"]
    assert len(you.rows("log", "by:me")) == 2
    assert len(list(you.agentlog_home.glob("received/*/*.jsonl"))) == 1


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["push", "clickhouse://user:hunter2@db.invalid/logs"], "must not hold a password"),
        (["pull", "chdb:///folder"], "nobody has pushed to chdb:///folder"),
        (["pull", "orign"], "no git remote 'orign' here; give one of origin"),
        (["pull", "../missing.git"], "cannot reach"),
    ],
)
def test_a_remote_that_cannot_be_used_gets_one_line(you, arguments, said):
    (line,) = you.run(*arguments, code=1).stderr.splitlines()
    assert said in line and "hunter2" not in line


def test_a_push_needs_a_repository_and_a_user(you):
    assert "not in a git repository" in you.run("push", cwd=you.home, code=1).stderr
    you.git("config", "--global", "--unset", "user.email")
    assert "user.email" in you.run("push", env={"GIT_AUTHOR_EMAIL": ""}, code=1).stderr
