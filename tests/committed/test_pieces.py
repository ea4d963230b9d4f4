"""Logs that git may track are written in pieces, and never stand in git's way."""

import random
import shutil
import subprocess
import sys
from collections import Counter

import pytest

from agentlog_format import SessionStart, UserMsg, read_log, validate_log
from agentlog_format.layout import is_piece
from agentlog_writer import Session, append_record
from agentlog_writer.home import default_home
from agentlog_writer.home.pieces import Pieces, finish_pieces
from agents.conformance import capture_all
from support.clients import ClaudeCode
from support.sandbox import Sandbox
from support.transcripts import Transcript
from warehouse.rows import all_rows
from warehouse.test_corrections import make_outdated
from warehouse.test_power_cuts import lose

NAME = "2025-03-11_090000000000_mine_0a1b2c3d.jsonl"


def commit(sandbox, *options):
    sandbox.git("add", "-A", *options)
    sandbox.git("commit", "-qm", "Work", "--allow-empty")


def share(sandbox):
    """Commit the logs from now on. The branch `older` is from before agentlog."""
    commit(sandbox)
    sandbox.git("branch", "older")
    sandbox.configure(gitignore=False)
    sandbox.run("init", "--agent", "claude", "--shared")
    commit(sandbox)


def end_turn(sandbox):
    capture_all("claude")
    finish_pieces(default_home())


def changed_files(sandbox):
    return sandbox.git("status", "--porcelain", "--untracked-files=no")


def texts(sandbox, session):
    return [row["text"] for row in sandbox.rows("show", session) if row.get("text")]


def clone(sandbox):
    teammate = Sandbox(sandbox.folder / "teammate")
    teammate.git("pull", "-q", sandbox.repo, "main")
    return teammate


def doubled(sandbox):
    records = (record for record in sandbox.records() if not isinstance(record, SessionStart))
    return [key for key, times in Counter(record.id for record in records).items() if times > 1]


def test_a_commit_holds_the_prompt_and_the_edit_and_is_never_dirty_again(sandbox):
    share(sandbox)
    transcript = Transcript(sandbox).prompt("double the timeout")
    capture_all("claude")
    (sandbox.repo / "a.py").write_text("timeout = budget * 2\n")
    transcript.write_file("a.py", "timeout = budget * 2\n")
    capture_all("claude")
    commit(sandbox)
    transcript.call("Bash", {"command": "git commit"}).reply("Done.")
    capture_all("claude")
    assert sandbox.git("status", "--porcelain") == ""
    assert texts(sandbox, transcript.id)[-1] == "Done."
    assert [row["prompt"] for row in clone(sandbox).rows("why", "a.py:1")] == ["double the timeout"]
    end_turn(sandbox)
    assert changed_files(sandbox) == ""
    assert [validate_log(piece) for piece in sandbox.logs()] == [[], [], []]
    assert "1 updated" in (transcript.prompt("more") and sandbox.run("sync").stdout)


def test_an_older_branch_gets_no_file_that_blocks_the_way_back(sandbox):
    share(sandbox)
    transcript = Transcript(sandbox).prompt("one")
    end_turn(sandbox)
    commit(sandbox)
    sandbox.git("checkout", "-q", "older")
    transcript.prompt("two")
    end_turn(sandbox)
    commit(sandbox)
    (committed,) = sandbox.git("ls-files").split()
    assert is_piece(committed)
    sandbox.git("checkout", "-q", "main")
    transcript.prompt("three")
    end_turn(sandbox)
    commit(sandbox)
    teammate = clone(sandbox)
    assert texts(teammate, transcript.id) == ["one", "three"]
    sandbox.git("merge", "-q", "--no-edit", "older")
    teammate.git("pull", "-q", sandbox.repo, "main")
    for each in (sandbox, teammate):
        assert texts(each, transcript.id) == ["one", "two", "three"]
    assert doubled(sandbox) == []


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_git_commands_and_hooks_loses_and_doubles_nothing(sandbox, seed):
    share(sandbox)
    chance, said = random.Random(seed), []
    transcript = Transcript(sandbox)

    def say(how):
        said.append(f"text {len(said)}")
        how(said[-1])
        capture_all("claude")

    def stash():
        sandbox.git("stash", "-qu")
        say(transcript.prompt)
        if sandbox.git("stash", "list"):
            sandbox.git("stash", "pop", "-q")

    def other_branch():
        return "older" if sandbox.git("branch", "--show-current") == "main\n" else "main"

    steps = [
        lambda: say(transcript.prompt),
        lambda: say(transcript.reply),
        lambda: end_turn(sandbox),
        lambda: commit(sandbox),
        lambda: sandbox.git("checkout", "-q", other_branch()),
        lambda: sandbox.git("rebase", "-q", other_branch()),
        lambda: sandbox.git("merge", "-q", "--no-edit", other_branch()),
        lambda: shutil.rmtree(sandbox.agentlog_home / "cursors", ignore_errors=True),
        lambda: sandbox.run("stats"),
        stash,
    ]
    for step in chance.choices(steps, [4, 4, 2, 4, 4, 1, 1, 1, 1, 1], k=50):
        step()
        assert changed_files(sandbox) == ""
    end_turn(sandbox)
    commit(sandbox)
    sandbox.git("checkout", "-q", "main")
    sandbox.git("merge", "-q", "--no-edit", "older")
    assert texts(sandbox, transcript.id) == texts(clone(sandbox), transcript.id) == said
    assert doubled(sandbox) == []
    rows = all_rows(sandbox)
    sandbox.run("doctor", "--rebuild")
    assert all_rows(sandbox) == rows


def test_git_never_fails_while_another_process_is_logging(sandbox):
    share(sandbox)
    program = """if True:
        import select, sys
        from agentlog_writer import Session
        log, count = Session("mine", "busy"), 0
        while not (count and select.select([sys.stdin], [], [], 0.002)[0]):
            log.user(f"prompt {count}")
            log.reasoning("thinking")
            count += 1
            print(count, flush=True)
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, cwd=sandbox.repo, env=sandbox.env, **pipes) as writer:
        writer.stdout.readline()
        for _ in range(5):
            for here, there in (("older", "main"), ("main", "older")):
                commit(sandbox)
                sandbox.git("checkout", "-q", here)
                commit(sandbox)
                sandbox.git("rebase", "-q", there)
        writer.stdin.close()
        prompts = [f"prompt {number}" for number in range(int(writer.stdout.read().split()[-1]))]
    commit(sandbox)
    assert [r.content for r in sandbox.records() if isinstance(r, UserMsg)] == prompts
    assert len(sandbox.records()) - len(sandbox.logs()) == 2 * len(prompts)


@pytest.mark.parametrize("how", ["setting", "by force"])
def test_a_whole_log_that_git_has_goes_on_in_pieces(sandbox, how):
    commit(sandbox)
    sandbox.git("branch", "older")
    sandbox.run("init", "--agent", "claude")
    transcript = Transcript(sandbox).prompt("one")
    end_turn(sandbox)
    (log,) = sandbox.logs()
    if how == "setting":
        (sandbox.repo / ".agentlog/config.json").write_text('{"gitignore": false}')
        sandbox.run("init", "--agent", "claude")
    sandbox.git("add", "-f", log)
    transcript.prompt("two")
    end_turn(sandbox)
    assert sandbox.git("diff", "--name-only") == ""
    commit(sandbox)
    sandbox.run("log")
    sandbox.git("checkout", "-q", "older")
    transcript.prompt("three")
    end_turn(sandbox)
    assert not log.exists()
    sandbox.git("checkout", "-q", "main")
    assert texts(sandbox, transcript.id) == ["one", "two", "three"]
    assert doubled(sandbox) == []


def test_corrections_and_repairs_change_no_tracked_file(sandbox):
    sandbox.run("init", "--agent", "claude")
    transcript = Transcript(sandbox).prompt("my words").reply("my answer")
    end_turn(sandbox)
    (log,) = sandbox.logs()
    log.write_text(log.read_text().replace("my words", "misread"))
    sandbox.git("add", "-f", log)
    commit(sandbox)
    sandbox.run("log")
    make_outdated(sandbox)
    sandbox.run("sync")
    assert texts(sandbox, transcript.id) == ["my words", "my answer"]
    assert changed_files(sandbox) == ""
    sandbox.git("add", "-f", *sandbox.logs())
    commit(sandbox)
    assert texts(clone(sandbox), transcript.id) == ["my words", "my answer"]

    lose(sandbox, 0.55, 1)
    damaged = {path: path.read_bytes() for path in sandbox.logs()}
    sandbox.run("doctor")
    sandbox.run("sync")
    assert {path: path.read_bytes() for path in damaged} == damaged
    assert texts(sandbox, transcript.id) == ["my words", "my answer"]


def test_the_writer_logs_in_pieces_too(sandbox):
    share(sandbox)
    path = sandbox.repo / ".agentlog/sessions" / NAME
    append_record(path, {"type": "session_start", "agent": "mine", "session": "0a1b2c3d"})
    with Session("mine", "second", cwd=sandbox.repo) as log:
        for _ in range(3):
            append_record(path, {"type": "user_msg", "content": "yes", "t": "2025-03-11T09:00:00Z"})
            log.user("yes")
            log.reasoning("so")
            assert changed_files(sandbox) == ""
            commit(sandbox)
    last = "{'type': 'assistant_msg', 'content': 'bye'}"
    program = f"from agentlog_writer import append_record; append_record({str(path)!r}, {last})"
    subprocess.run([sys.executable, "-c", program], env=sandbox.env, check=True)
    commit(sandbox)
    assert all(isinstance(next(read_log(piece)), SessionStart) for piece in sandbox.logs())
    teammate = clone(sandbox)
    assert texts(teammate, "mine:0a1b2c3d") == ["yes", "yes", "yes", "bye"]
    assert texts(teammate, "mine:second") == ["yes", "so"] * 3

    sandbox.run("forget", "mine:0a1b2c3d", "--yes")
    subprocess.run([sys.executable, "-c", program], env=sandbox.env, check=True)
    assert sandbox.files_holding("bye") == []


def test_forget_and_redact_reach_finished_and_open_pieces(sandbox):
    share(sandbox)
    secret = "walrus-in-the-bathtub"
    transcript = Transcript(sandbox).prompt(f"use {secret}")
    end_turn(sandbox)
    commit(sandbox)
    transcript.reply(f"using {secret}")
    capture_all("claude")
    sandbox.run("redact", "--secret", "-", input=secret)
    end_turn(sandbox)
    assert sandbox.files_holding(secret) == []
    sandbox.git("checkout", "-q", ".")
    assert secret not in " ".join(texts(sandbox, transcript.id))

    transcript.reply("still open")
    capture_all("claude")
    sandbox.run("forget", transcript.id, "--yes")
    end_turn(sandbox)
    assert sandbox.logs() == sandbox.files_holding("still open") == []
    assert list(sandbox.agentlog_home.rglob(f"*{transcript.short}*")) == []


def test_a_new_home_folder_does_not_log_committed_pieces_again(sandbox):
    share(sandbox)
    transcript = Transcript(sandbox).prompt("one")
    end_turn(sandbox)
    transcript.prompt("two")
    end_turn(sandbox)
    shutil.rmtree(sandbox.agentlog_home)
    sandbox.run("init", "--agent", "claude")
    transcript.prompt("three")
    sandbox.run("sync")
    assert texts(sandbox, transcript.id) == ["one", "two", "three"]
    assert doubled(sandbox) == []


@pytest.mark.parametrize("was_copied", [False, True])
def test_a_piece_whose_hook_was_killed_is_put_in_the_repository_once(
    sandbox, monkeypatch, was_copied
):
    share(sandbox)
    copy_to_repository = Pieces._copy_to_repository

    def killed(pieces, name):
        if was_copied:
            copy_to_repository(pieces, name)
        raise KeyboardInterrupt

    transcript = Transcript(sandbox).prompt("one")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Pieces, "_copy_to_repository", killed)
        capture_all("claude")
    commit(sandbox)
    sandbox.git("checkout", "-q", "older")
    transcript.prompt("two")
    end_turn(sandbox)
    sandbox.git("checkout", "-q", "main")
    assert [r.content for r in sandbox.records() if isinstance(r, UserMsg)] == ["one", "two"]


@pytest.mark.client
def test_the_real_claude_code_commits_rebases_and_switches_branches(sandbox):
    share(sandbox)
    remote, worktree = sandbox.folder / "remote.git", sandbox.folder / "linked"
    sandbox.git("clone", "-q", "--bare", ".", remote)
    sandbox.git("remote", "add", "origin", remote)
    teammate = clone(sandbox)
    (teammate.repo / "theirs.txt").write_text("theirs\n")
    commit(teammate)
    teammate.git("push", "-q", remote, "main")
    save = "git add -A && git commit -qm Work"
    commands = [
        save,
        "git pull --rebase origin main",
        "git checkout older",
        f"echo old > old.txt && {save}",
        "git checkout main",
        "echo draft >> a.py && git stash",
        "git stash pop",
        save,
        "git merge --no-edit older",
        f"git worktree add {worktree} older",
        "git checkout -b feature HEAD~1",
        f"echo new > new.txt && {save}",
        "git rebase main",
        "git checkout main && git merge --ff-only feature",
    ]
    write = {"file_path": f"{sandbox.repo}/a.py", "content": "timeout = budget * 2\n"}
    blocks = [{"tool": "Write", "input": write}]
    blocks += [{"tool": "Bash", "input": {"command": command}} for command in commands]
    # Hooks finish before every other command, and are still at work during the rest.
    steps = [{"blocks": [b], "delay": 0.1 * (i % 2)} for i, b in enumerate(blocks)]
    script = {"turns": [{"when": "ship", "steps": [*steps, {"blocks": [{"text": "Shipped."}]}]}]}
    with ClaudeCode(sandbox.home, sandbox.repo, script, env=sandbox.env) as claude:
        claude.trust_folder()
        claude.run("ship the timeout")
        assert claude.script.unplayed == []
    calls = "SELECT json_extract(input_json, '$.command'), status FROM tool_call ORDER BY rowid"
    assert sandbox.sql(calls) == [(command, "completed") for command in (None, *commands)]
    assert changed_files(sandbox) == "" and doubled(sandbox) == []
    commit(sandbox)
    teammate.git("pull", "-q", sandbox.repo, "main")
    assert teammate.sql(calls) == sandbox.sql(calls)
    assert [row["prompt"] for row in teammate.rows("why", "a.py:1")] == ["ship the timeout"]
    assert sorted(teammate.rows("log")[0]["files"]) == sorted(sandbox.rows("log")[0]["files"])
    assert {"a.py", "old.txt"} <= set(sandbox.rows("log")[0]["files"])
