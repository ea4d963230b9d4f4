import os

import pytest

from support.transcripts import Transcript, add_log, days_ago


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_init_detects_an_agent_by_its_folder_and_changes_nothing_the_second_time(sandbox):
    (sandbox.home / ".claude").mkdir()
    printed = sandbox.run("init").stdout
    assert "Detected: claude\n" in printed and "Added .agentlog/ to .gitignore" in printed
    assert {"README.md", "config.json", "sessions"} < set(os.listdir(sandbox.repo / ".agentlog"))
    assert sandbox.git("status", "--porcelain") == "?? .gitignore\n"
    before = snapshot(sandbox.folder)
    sandbox.run("init")
    assert snapshot(sandbox.folder) == before


def test_init_in_a_sub_folder_or_worktree_is_of_the_main_checkout(sandbox):
    sandbox.git("commit", "-q", "--allow-empty", "-m", "first")
    sandbox.git("worktree", "add", "-q", sandbox.folder / "linked")
    (deep := sandbox.folder / "linked" / "src").mkdir()
    sandbox.run("init", cwd=deep)
    Transcript(sandbox, cwd=deep).prompt("work").write_file("a.py", "x\n")
    sandbox.run("sync")
    assert [path.parents[2] for path in sandbox.logs()] == [sandbox.repo]
    assert [row["files"] for row in sandbox.rows("log", cwd=deep)] == [["src/a.py"]]


def test_init_refuses_the_home_folder(sandbox):
    assert "in a project" in sandbox.run("init", cwd=sandbox.home, code=1).stderr


def test_a_folder_without_git_can_be_recorded(sandbox):
    (plain := sandbox.home / "plain").mkdir()
    sandbox.run("init", cwd=plain)
    Transcript(sandbox, cwd=plain).prompt("hello")
    sandbox.run("sync")
    assert len(list(plain.glob(".agentlog/sessions/*.jsonl"))) == 1


def test_records_go_where_recording_stood_at_their_time(sandbox):
    transcript = Transcript(sandbox, at=days_ago(2)).prompt("before init")
    sandbox.run("init")
    transcript.at = None
    transcript.prompt("while recording")
    sandbox.run("stop")
    transcript.prompt("while stopped")
    sandbox.run("init")
    transcript.prompt("started again")
    sandbox.run("sync")
    own, home = (path.read_text() for path in sandbox.logs())
    assert "before init" in home and "before init" not in own
    assert not sandbox.files_holding("while stopped")
    shown = [entry["text"] for entry in sandbox.rows("show", transcript.short)]
    assert shown == ["before init", "while recording", "started again"]


def test_only_logs_and_config_can_be_committed(sandbox):
    sandbox.configure(gitignore=False)
    sandbox.run("init", "--agent", "claude")
    Transcript(sandbox).prompt("hello")
    sandbox.run("sync")
    sandbox.git("add", "-A")
    names = {os.path.basename(name) for name in sandbox.git("ls-files").split()}
    assert names == {
        ".gitattributes",
        ".gitignore",
        "README.md",
        "config.json",
        sandbox.logs()[0].name,
    }
    assert "gitignore: no" in sandbox.run("status").stdout


def test_a_clone_can_read_committed_logs_before_init_and_records_nothing(sandbox):
    add_log(sandbox)
    Transcript(sandbox).prompt("hello")
    sandbox.run("sync")
    assert len(sandbox.rows("log")) == 2
    assert len(list(sandbox.repo.glob(".agentlog/sessions/*.jsonl"))) == 1
    assert "initialized: no" in sandbox.run("status").stdout


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_a_committed_link_leads_no_read_or_write_elsewhere(sandbox):
    outside = add_log(sandbox).parent.rename(sandbox.folder / "outside")
    (sandbox.repo / ".agentlog" / "sessions").symlink_to(outside)
    assert "link" in sandbox.run("init", code=1).stderr
    assert sandbox.rows("log") == []
    assert len(list(outside.iterdir())) == 1


def test_status_tells_what_is_set_up(sandbox):
    sandbox.run("init", "--agent", "claude")
    add_log(sandbox)
    printed = sandbox.run("status").stdout
    for line in (
        "agentlog initialized: yes\nhooks active:\n  claude (.claude/settings.local.json)\n",
        "last event: none yet",
        "showThinkingSummaries",
        "sessions: 1  (",
        "config: .agentlog/config.json\ngitignore: yes\n",
    ):
        assert line in printed
    sandbox.run("stop")
    (status,) = sandbox.rows("status")
    assert (status["recording"], status["hooks"], status["stats"]["sessions"]) == (False, [], 1)
