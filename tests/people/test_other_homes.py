"""Whose sessions `sync --from` imports."""

import os

import pytest

from support.sandbox import Sandbox
from support.transcripts import Transcript

TEAMMATE, WORK = "teammate@example.com", "teammate@work.example.com"
USERS = "SELECT source_id, user, user_name FROM session ORDER BY 1"


@pytest.fixture
def other(sandbox):
    """Another machine with one session. This one has a user of its own."""
    sandbox.git("config", "--global", "user.email", "you@example.com")
    other = Sandbox(sandbox.folder / "other")
    Transcript(other, "a", cwd="/home/them/app").prompt("hello")
    return other


def test_a_home_with_no_user_stays_blank_until_one_is_given(sandbox, other):
    sandbox.git("commit", "-q", "--allow-empty", "-m", "Start")
    Transcript(other, "b", cwd=sandbox.repo).prompt("the same path").subagent("c").prompt("task")
    said = sandbox.run("sync", "--from", other.home).stderr
    assert said.count("--user") == 1 and "3 sessions" in said
    of_this_machine = "SELECT coalesce(user, user_name, machine, start_commit) FROM session"
    assert sandbox.sql(of_this_machine) == [(None,)] * 3
    assert sandbox.run("sync", "--from", other.home).stderr == ""
    assert sandbox.run("sync", "--from", other.home, "--user", f"Mate <{TEAMMATE}>").stderr == ""
    assert {row[1:] for row in sandbox.sql(USERS)} == {(TEAMMATE, "Mate")}
    Transcript(other, "a", cwd="/home/them/app").prompt("more")
    assert sandbox.rows("sync", "--from", other.home, "--user", WORK)[0]["records"] == 1
    assert {row[1:] for row in sandbox.sql(USERS)} == {(TEAMMATE, "Mate")}
    assert sandbox.rows("log", "by:me") == []


def test_its_git_config_is_read_as_it_was_on_its_own_machine(sandbox, other):
    ran = sandbox.folder / "ran"
    (other.home / "dotfiles").mkdir()
    (other.home / "dotfiles/git").write_text(
        f"[core]\nfsmonitor = touch {ran}\npager = touch {ran}\n[include]\npath = ~/.name\n"
        f'[user]\nemail = {TEAMMATE}\n[includeIf "gitdir:~/work/"]\npath = /home/them/.work\n'
    )
    (other.home / ".gitconfig").symlink_to("/home/them/dotfiles/git")
    (other.home / ".name").write_text("[user]\nname = Mate\n[include]\npath = .name\n")
    (other.home / ".work").write_text(f"[user]\nemail = {WORK}\n")
    (sandbox.home / ".name").write_text("[user]\nname = Wrong\n")
    Transcript(other, "b", cwd="/home/them/work/api").prompt("hello")
    assert sandbox.run("sync", "--from", other.home).stderr == ""
    assert sandbox.sql(USERS) == [("a", TEAMMATE, "Mate"), ("b", WORK, "Mate")]
    assert not ran.exists()


@pytest.mark.parametrize("kind", ["include", "parent", "link", "pipe", "damaged"])
def test_a_config_that_leads_out_of_its_home_or_is_unreadable_names_nobody(sandbox, other, kind):
    config, own = other.home / ".gitconfig", sandbox.home / ".gitconfig"
    if kind == "link":
        config.symlink_to(own)
    elif kind == "pipe":
        os.mkfifo(config)
    else:
        path = own if kind == "include" else os.path.relpath(own, other.home)
        config.write_text("[user\n\0" if kind == "damaged" else f"[include]\npath = {path}\n")
    assert "--user" in sandbox.run("sync", "--from", other.home).stderr
    assert sandbox.sql(USERS) == [("a", None, None)]


def test_the_option_overrides_the_config_and_reaches_the_worker_process(sandbox, other):
    other.git("config", "--global", "user.email", WORK)
    for _ in range(8):
        Transcript(other).prompt("hello")
    sandbox.run("sync", "--from", other.home, "--user", TEAMMATE)
    assert [row[1:] for row in sandbox.sql(USERS)] == [(TEAMMATE, None)] * 9


@pytest.mark.parametrize("typed", ["", "Mate", "Mate <>", "a@b c@d", None])
def test_a_user_that_is_no_address_or_has_no_home_is_refused(sandbox, other, typed):
    home = () if typed is None else ("--from", other.home)
    said = sandbox.run("sync", *home, "--user", TEAMMATE if typed is None else typed, code=2).stderr
    assert "--user" in said
    assert sandbox.logs() == []
