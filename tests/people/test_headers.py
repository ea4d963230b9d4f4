"""What a header records of the person, the machine and the commits."""

import os
import random
import shutil
import socket
from datetime import datetime, timezone

import pytest

from agentlog_format import SessionStart
from agentlog_hooks.agents import find_agent
from agentlog_writer import Session
from agents.conformance import capture_all
from agents.session_writers import Codex, Copilot
from support.transcripts import Transcript, days_ago

YOU, WORK = "you@example.com", "you@work.example.com"
COMMIT = "1a2b3c4d" * 5


def set_user(sandbox, address, name="You", where="--global"):
    sandbox.git("config", where, "user.email", address)
    sandbox.git("config", where, "user.name", name)


def git_at(sandbox, moment, *arguments):
    sandbox.env["GIT_COMMITTER_DATE"] = moment.replace(microsecond=0).isoformat()
    sandbox.git(*arguments)
    del sandbox.env["GIT_COMMITTER_DATE"]
    return sandbox.git("rev-parse", "HEAD").strip()


def commit(sandbox, days):
    return git_at(sandbox, days_ago(days), "commit", "-q", "--allow-empty", "-m", f"{days} ago")


def headers(sandbox):
    """Return the last header of each session, by the agent's id for it."""
    starts = (record for record in sandbox.records() if isinstance(record, SessionStart))
    return {start.session_id.partition(":")[2]: start for start in starts}


def test_the_user_is_gits_in_the_sessions_folder(sandbox):
    set_user(sandbox, YOU)
    (sandbox.home / "work.config").write_text(f"[user]\nemail = {WORK}\n")
    sandbox.git("config", "--global", "includeIf.gitdir:~/work/.path", "~/work.config")
    sandbox.git("init", "-q", sandbox.home / "work/api")
    set_user(sandbox, "Local@Example.com", "Üser 名", "--local")
    folders = {"own": sandbox.repo, "work": sandbox.home / "work/api", "gone": "/gone/away"}
    for name, folder in folders.items():
        Transcript(sandbox, name, cwd=folder).prompt("hello")
    sandbox.run("sync")
    host = socket.gethostname()
    assert sandbox.sql("SELECT source_id, user, user_name, machine FROM session ORDER BY 1") == [
        ("gone", YOU, "You", host),
        ("own", "local@example.com", "Üser 名", host),
        ("work", WORK, "You", host),
    ]


def test_with_no_config_the_user_is_the_author_that_the_variables_name(sandbox):
    Transcript(sandbox, "ci").prompt("hello")
    sandbox.run("sync", env={"GIT_AUTHOR_EMAIL": "ci@example.com", "GIT_AUTHOR_NAME": "CI"})
    Transcript(sandbox, "nobody").prompt("hello")
    sandbox.run("sync", env={"GIT_AUTHOR_EMAIL": "", "GIT_AUTHOR_NAME": ""})
    users = {key: (start.user, start.user_name) for key, start in headers(sandbox).items()}
    assert users == {"ci": ("ci@example.com", "CI"), "nobody": (None, None)}


@pytest.mark.parametrize("cause", ["lost cursor", "new parser", "git clean", "init"])
def test_reading_a_transcript_again_never_changes_its_header(sandbox, monkeypatch, cause):
    set_user(sandbox, YOU)
    first = commit(sandbox, 3)
    if cause != "init":
        sandbox.run("init", "--agent", "claude")
    session = Transcript(sandbox).prompt("one")
    sandbox.run("sync")
    set_user(sandbox, WORK, "Changed")
    sandbox.git("commit", "-q", "--amend", "--allow-empty", "-m", "Another root")
    if cause == "lost cursor":
        shutil.rmtree(sandbox.agentlog_home / "cursors")
    elif cause == "new parser":
        monkeypatch.setattr(find_agent("claude").store, "PARSER_VERSION", 1000)
    elif cause == "git clean":
        shutil.rmtree(sandbox.repo / ".agentlog/sessions")
    else:
        sandbox.run("init", "--agent", "claude")
    session.prompt("two")
    assert capture_all("claude")[0].records
    starts = [record for record in sandbox.records() if isinstance(record, SessionStart)]
    assert len(starts) == (2 if cause == "init" else 1)
    facts = {(s.user, s.user_name, s.commit, s.root_commit) for s in starts}
    assert facts == {(YOU, "You", first, first)}


@pytest.mark.parametrize("seed", range(2))
def test_an_imported_session_starts_from_the_commit_of_its_time(sandbox, seed):
    chance, expected = random.Random(seed), {"before": (None, None)}
    Transcript(sandbox, "before", at=days_ago(41)).prompt("hello")
    commits = [commit(sandbox, 40)]
    for days in range(38, 18, -2):
        if chance.random() < 0.6:
            commits.append(head := commit(sandbox, days))
        else:
            head = git_at(sandbox, days_ago(days), "checkout", "-q", "-d", chance.choice(commits))
        Transcript(sandbox, f"s{days}", at=days_ago(days - 1)).prompt("hello")
        expected[f"s{days}"] = head, commits[0]
    sandbox.run("sync")
    assert {key: (s.commit, s.root_commit) for key, s in headers(sandbox).items()} == expected


def test_the_starting_commit_is_blank_where_the_reflog_has_a_gap(sandbox):
    commits = [commit(sandbox, days) for days in (30, 20, 10)]
    sandbox.git("reflog", "delete", "HEAD@{1}")
    Transcript(sandbox, "in-gap", at=days_ago(15)).prompt("hello")
    Transcript(sandbox, "after", at=days_ago(5)).prompt("hello")
    Transcript(sandbox, "gone", cwd=sandbox.repo / "trees/x", at=days_ago(5)).prompt("hello")
    sandbox.run("sync")
    sandbox.git("reflog", "expire", "--expire=now", "--all")
    Transcript(sandbox, "expired", at=days_ago(5)).prompt("hello")
    Transcript(sandbox, "since").prompt("hello")
    sandbox.run("sync")
    known = {key: start.commit for key, start in headers(sandbox).items() if start.commit}
    assert known == {"after": commits[2], "since": commits[2]}


def test_a_commit_in_the_sessions_first_second_is_not_its_start(sandbox):
    first = commit(sandbox, 2)
    began = datetime.now(timezone.utc).replace(microsecond=0)
    git_at(sandbox, began, "commit", "-q", "--allow-empty", "-m", "By the agent")
    os.utime(sandbox.repo / ".git/logs/HEAD", (began.timestamp() + 0.9,) * 2)
    Transcript(sandbox, "quick").line(
        "user", message={"content": "go"}, timestamp=began.isoformat()
    )
    sandbox.run("sync")
    assert headers(sandbox)["quick"].commit == first


def test_a_worktree_has_its_own_head_and_a_shallow_clone_no_root(sandbox):
    first, second = commit(sandbox, 3), commit(sandbox, 2)
    tree, clone = sandbox.folder / "tree", sandbox.folder / "clone"
    sandbox.git("worktree", "add", "-q", "-d", tree, first)
    sandbox.git("clone", "-q", "--depth", "1", sandbox.repo.as_uri(), clone)
    Transcript(sandbox, "tree", cwd=tree).prompt("hello")
    Transcript(sandbox, "clone", cwd=clone).prompt("hello")
    sandbox.run("sync")
    found = {key: (start.commit, start.root_commit) for key, start in headers(sandbox).items()}
    assert found == {"tree": (first, first), "clone": (second, None)}


@pytest.mark.parametrize(
    ("origin", "remote", "is_same"),
    [
        ("git@work-alias:Team/App.git", "work-alias/Team/App", True),
        ("https://github.com/team/unrelated", "github.com/team/app", False),
    ],
)
def test_what_a_client_recorded_comes_before_what_the_folder_holds_now(
    sandbox, origin, remote, is_same
):
    root = commit(sandbox, 5000)
    sandbox.git("remote", "add", "origin", origin)

    class CodexWithGit(Codex):
        def line(self, kind, **payload):
            url = "https://user:hunter2hunter2@github.com/team/app.git"
            git = {"repository_url": url, "commit_hash": COMMIT}
            super().line(kind, **{**payload, "cwd": str(sandbox.repo), "git": git})

    class CopilotWithGit(Copilot):
        def begin(self):
            context = {"repository": "team/app", "hostType": "github", "headCommit": COMMIT}
            self.line("session.start", context={"cwd": str(sandbox.repo), **context})

    for writer in (CodexWithGit, CopilotWithGit):
        writer(sandbox.home, is_live=True).prompt("hello")
    found = [(s.remote, s.commit, s.root_commit) for s in headers(sandbox).values()]
    assert found == [(remote, COMMIT, root if is_same else None)] * 2
    assert not sandbox.files_holding("hunter2")


def test_the_writer_records_the_same_unless_it_is_told_otherwise(sandbox):
    set_user(sandbox, YOU)
    root, head = commit(sandbox, 3), commit(sandbox, 2)
    for name, fields in {"own": {}, "theirs": {"user": "teammate@example.com"}}.items():
        with Session("bot", name, cwd=sandbox.repo, **fields) as log:
            log.user("hello")
    found = {k: (s.user, s.user_name, s.commit, s.root_commit) for k, s in headers(sandbox).items()}
    assert found == {
        "own": (YOU, "You", head, root),
        "theirs": ("teammate@example.com", None, head, root),
    }
    assert [row["session"] for row in sandbox.rows("log", "by:me")] == ["bot:own"]


def test_git_is_asked_once_for_a_folder_however_many_sessions_it_has(sandbox):
    commit(sandbox, 9)
    for days in range(1, 7):
        Transcript(sandbox, at=days_ago(days)).prompt("hello")
    trace = sandbox.folder / "trace"
    sandbox.git("config", "--global", "trace2.normalTarget", trace)
    sandbox.run("sync")
    started = [line for line in trace.read_text().splitlines() if " start " in line]
    # The first commit is asked for by the headers, and again by the list of projects.
    assert [sum(word in line for line in started) for word in ("get-regexp", "rev-list")] == [1, 2]


def test_a_secret_that_equals_the_users_address_does_not_mangle_it(sandbox):
    set_user(sandbox, address := "deploy-4821@example.com")
    session = Transcript(sandbox, "first").prompt(f"export SMTP_PASSWORD={address}")
    sandbox.run("sync")
    sandbox.run("redact")
    Transcript(sandbox, "second").prompt(f"mail {address} now")
    sandbox.run("sync")
    assert address not in sandbox.run("show", session.id).stdout
    assert sandbox.sql("SELECT user FROM session") == [(address,)] * 2
