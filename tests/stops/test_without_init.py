"""`stop` holds in a repository where `init` never ran."""

import json

import pytest

from stops.scene import PRIVATE, new_repository, synced_prompts
from support.transcripts import Transcript, days_ago


@pytest.mark.parametrize("is_git", [True, False])
def test_nothing_is_imported_until_init_which_brings_back_the_time_before(sandbox, is_git):
    top = sandbox.repo if is_git else sandbox.folder / "plain"
    (top / "src").mkdir(parents=True)
    Transcript(sandbox, cwd=top / "src", at=days_ago(3)).prompt("before the stop")
    assert "imports no more sessions" in sandbox.run("stop", cwd=top).stdout
    assert not (top / ".agentlog").exists()
    session = Transcript(sandbox, cwd=top / "src").prompt(PRIVATE)
    Transcript(sandbox, cwd=new_repository(sandbox, "other")).prompt("other")
    assert synced_prompts(sandbox) == ["other"]
    sandbox.run("stop", cwd=top)
    sandbox.run("init", cwd=top)
    session.prompt("recording")
    assert synced_prompts(sandbox) == ["before the stop", "other", "recording"]
    (log,) = top.glob(".agentlog/sessions/*.jsonl")
    assert "recording" in log.read_text()


def test_what_was_imported_before_the_stop_stays(sandbox):
    session = Transcript(sandbox).prompt("imported")
    sandbox.run("sync")
    sandbox.run("stop")
    session.prompt(PRIVATE)
    assert synced_prompts(sandbox) == ["imported"]


def test_the_stop_follows_a_move(sandbox):
    sandbox.run("stop")
    Transcript(sandbox, cwd=sandbox.repo.rename(sandbox.folder / "moved")).prompt(PRIVATE)
    assert synced_prompts(sandbox) == []


def test_status_tells_of_the_stop_there_and_in_a_clone(sandbox):
    assert sandbox.rows("status")[0]["stopped_in"] is None
    sandbox.run("stop")
    sandbox.git("clone", "-q", sandbox.repo, copy := sandbox.folder / "copy")
    assert "no, and stopped" in sandbox.run("status").stdout
    assert f"`agentlog stop` ran in {sandbox.repo}" in sandbox.run("status", cwd=copy).stdout
    sandbox.run("init")
    assert sandbox.rows("status")[0]["stopped_in"] is None


def test_stop_in_the_home_folder_is_refused(sandbox):
    assert "in a project" in sandbox.run("stop", cwd=sandbox.home, code=1).stderr


def test_a_stop_that_release_0_1_stored_covers_sessions_from_outside(sandbox):
    sandbox.run("init")
    (entry,) = sandbox.agentlog_home.glob("repositories/*.json")
    fields = json.loads(entry.read_text())
    del fields["first_stop"]
    assert set(fields) == {"root", "periods", "config", "key", "marks", "since", "is_displaced"}
    entry.write_text(json.dumps({**fields, "periods": [[1000, 2000]]}))
    Transcript(sandbox, cwd=sandbox.folder).prompt(PRIVATE).write_file("repo/a.py", PRIVATE)
    assert synced_prompts(sandbox) == []
