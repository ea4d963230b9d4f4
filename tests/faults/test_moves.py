"""Recording follows a repository that is moved, and never a copy or a clone."""

import json
import os
import shutil
import tempfile
import time
from pathlib import Path

import pytest

from agentlog_writer.home import default_home
from agentlog_writer.home.repositories import all_repositories, find_repository
from faults.agent import Agent, listed, logged_prompts, shown_prompts, status
from support.transcripts import Transcript, days_ago


def move(sandbox, target):
    old, sandbox.repo = sandbox.repo, Path(shutil.move(sandbox.repo, target))
    return old


def test_recording_copies_and_sessions_follow_a_move(sandbox, agent):
    earlier = Transcript(sandbox, cwd=sandbox.repo / "src", at=days_ago(3)).prompt("before init")
    (sandbox.repo / "src").mkdir()
    agent.said("one")
    sandbox.run("sync")
    old = move(sandbox, sandbox.folder / "new name")
    # The client that ran through the move goes on naming the old folder.
    agent.transcript.write_file("a.py", "text\n")
    agent.say("two", cwd=sandbox.repo)
    later = Agent(sandbox).say("three")
    assert logged_prompts(sandbox) == ["one", "two", "three", "before init"]
    found = status(sandbox)
    assert (found["recording"], found["moved_from"], found["problems"]) == (True, str(old), [])
    for upset in (["log"], ["doctor", "--rebuild"]):
        sandbox.run(*upset)
        assert listed(sandbox) == {earlier.id, agent.id, later.id}
        assert sandbox.sql("SELECT DISTINCT repo_root FROM session") == [(str(sandbox.repo),)]
        assert sandbox.sql("SELECT path FROM file_change") == [("a.py",)]
    assert (
        len(list(sandbox.agentlog_home.glob("copies/*")))
        == len(all_repositories(default_home()))
        == 1
    )
    move(sandbox, old)
    assert listed(sandbox) == {earlier.id, agent.id, later.id}
    sandbox.run("forget", agent.short, "--yes")
    assert logged_prompts(sandbox) == ["three", "before init"]


@pytest.mark.parametrize("is_noticed", [True, False])
def test_what_was_stopped_or_switched_off_stays_so_after_a_move(sandbox, agent, is_noticed):
    config = sandbox.repo / ".agentlog" / "config.json"
    config.write_text(json.dumps({"log_assistant_messages": False}))
    sandbox.run("status")
    Transcript(sandbox, cwd=sandbox.repo / "src").prompt("kept").reply("zqprivate")
    sandbox.run("stop")
    Transcript(sandbox, cwd=sandbox.repo / "src").prompt("zqprivate")
    move(sandbox, sandbox.folder / "moved")
    sandbox.run("sync", cwd=sandbox.repo if is_noticed else sandbox.folder)
    assert logged_prompts(sandbox) == ["kept"]
    assert sandbox.files_holding("zqprivate") == []
    assert not status(sandbox)["recording"]
    assert len(listed(sandbox)) == 1


def test_a_link_that_is_left_at_the_old_place_changes_nothing(sandbox, agent):
    agent.said("one")
    move(sandbox, sandbox.folder / "moved").symlink_to(sandbox.repo)
    agent.say("two")
    assert logged_prompts(sandbox) == ["one", "two"]
    assert listed(sandbox) == {agent.id}


def test_a_worktree_that_git_has_lost_track_of_keeps_its_repository(sandbox, agent):
    sandbox.git("commit", "-qm", "first", "--allow-empty")
    sandbox.git("worktree", "add", "-q", "inside")
    kept = Transcript(sandbox, cwd=sandbox.repo / "inside").prompt("kept")
    sandbox.run("stop")
    Transcript(sandbox, cwd=sandbox.repo / "inside").prompt("zqprivate")
    move(sandbox, sandbox.folder / "moved")
    sandbox.run("sync")
    assert listed(sandbox) == {kept.id}
    assert sandbox.files_holding("zqprivate") == []


def test_a_move_to_another_file_system_is_followed(sandbox, agent):
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == sandbox.repo.stat().st_dev:
        pytest.skip("needs a second file system")
    agent.said("one")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other:
        move(sandbox, Path(other).resolve() / "repo")
        assert status(sandbox)["recording"]
        assert listed(sandbox) == {agent.id}


@pytest.mark.parametrize("original_stays", [True, False])
def test_a_copy_and_a_clone_do_not_record(sandbox, agent, original_stays):
    agent.said("one")
    # Even if all that could be committed is.
    sandbox.git("add", "--force", ".")
    sandbox.git("commit", "-qm", "everything")
    copy, clone = sandbox.folder / "copy", sandbox.folder / "clone"
    shutil.copytree(sandbox.repo, copy)
    sandbox.git("clone", "-q", sandbox.repo, clone)
    if not original_stays:
        shutil.rmtree(sandbox.repo)
    for folder in (copy, clone):
        Agent(sandbox, folder).say("zqelsewhere")
        assert not status(sandbox, cwd=folder)["recording"]
        assert len(list(folder.glob(".agentlog/sessions/*.jsonl"))) == 1
    assert sandbox.files_holding("zqelsewhere") == []
    if original_stays:
        sandbox.run("prune", "--before", "2100-01-01", cwd=clone)
        assert status(sandbox)["recording"]
        assert listed(sandbox) == listed(sandbox, cwd=clone) == {agent.id}


def test_pruning_in_a_clone_spares_a_session_that_is_not_indexed_yet(sandbox, agent):
    agent.said("one")
    sandbox.git("add", "--force", ".")
    sandbox.git("commit", "-qm", "everything")
    sandbox.git("clone", "-q", sandbox.repo, clone := sandbox.folder / "clone")
    sandbox.run("prune", "--before", "2100-01-01", cwd=clone)
    assert listed(sandbox) == {agent.id}


def test_a_clone_that_takes_the_old_place_does_not_record(sandbox, agent):
    agent.said("one")
    sandbox.git("commit", "-qm", "first", "--allow-empty")
    old = move(sandbox, sandbox.folder / "moved")
    sandbox.git("clone", "-q", sandbox.repo, old)
    time.sleep(0.02)
    in_clone = Agent(sandbox, old).say("in the clone")
    assert "not the checkout" in status(sandbox, cwd=old)["problems"][0]
    assert status(sandbox)["recording"] and not status(sandbox, cwd=old)["recording"]
    sandbox.run("init", "--agent", "claude", cwd=old)
    shutil.rmtree(sandbox.agentlog_home / "cursors")
    sandbox.run("sync")
    assert listed(sandbox) == listed(sandbox, cwd=old) == {agent.id, in_clone.id}
    roots = dict(sandbox.sql("SELECT id, repo_root FROM session"))
    assert roots == {agent.id: str(sandbox.repo), in_clone.id: str(old)}
    assert logged_prompts(sandbox) == ["one", "in the clone"]
    assert not list(old.glob(".agentlog/sessions/*.jsonl"))


def test_a_repository_that_moves_onto_a_deleted_one_loses_neither_history(sandbox, agent):
    other = sandbox.folder / "other"
    sandbox.git("init", "-q", other)
    sandbox.run("init", "--agent", "claude", cwd=other)
    deleted = Agent(sandbox, other).said("deleted")
    agent.said("moved")
    sandbox.run("log", "--global")
    shutil.rmtree(other)
    move(sandbox, other)
    assert status(sandbox)["recording"]
    sandbox.run("doctor", "--rebuild")
    assert shown_prompts(sandbox, deleted) + shown_prompts(sandbox, agent) == ["deleted", "moved"]


def test_what_was_forgotten_while_it_was_away_goes_once_it_is_found(sandbox, agent):
    agent.said("zqprivate")
    sandbox.run("log")
    move(sandbox, sandbox.folder / "moved")
    sandbox.run("forget", agent.short, "--yes", cwd=sandbox.folder)
    assert listed(sandbox) == set()
    assert sandbox.files_holding("zqprivate") == []


def test_a_new_git_folder_or_none_does_not_end_recording(sandbox, agent):
    shutil.rmtree(sandbox.repo / ".git")
    move(sandbox, sandbox.folder / "moved")
    assert find_repository(default_home(), str(sandbox.repo)).is_recording
    sandbox.git("init", "-q")
    assert find_repository(default_home(), str(sandbox.repo)).is_recording
