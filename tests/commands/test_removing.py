"""prune, forget and redact: the only commands that remove anything, from every copy."""

import json
import shutil

import pytest

from support.transcripts import Transcript, add_log, days_ago


def sessions(sandbox):
    return {row[0] for row in sandbox.sql("SELECT id FROM session")}


def test_prune_deletes_old_sessions_but_keeps_one_that_was_active_since(sandbox):
    sandbox.run("init")
    old = Transcript(sandbox, at=days_ago(100)).prompt("zqancient")
    old.subagent("a1234567890").prompt("zqchild")
    resumed = Transcript(sandbox, at=days_ago(100)).prompt("long-lived")
    resumed.at = None
    resumed.prompt("still going")
    elsewhere = Transcript(sandbox, cwd=sandbox.folder / "other", at=days_ago(100)).prompt("other")
    sandbox.run("sync")
    assert f"Would delete {old.short}" in sandbox.run("prune", "--preview").stdout
    assert old.id in sessions(sandbox)
    printed = sandbox.run("prune", "--days", 90).stdout
    assert f"Deleted {old.short}" in printed and f"Kept {resumed.short}" in printed
    assert sessions(sandbox) == {resumed.id, elsewhere.id}
    assert sandbox.files_holding("zqancient") == sandbox.files_holding("zqchild") == []


def test_what_was_pruned_stays_away_and_what_follows_is_logged(sandbox):
    old = Transcript(sandbox, at=days_ago(100)).prompt("zqancient")
    sandbox.run("sync")
    sandbox.run("prune", "--days", 90, "--global")
    shutil.rmtree(sandbox.agentlog_home / "cursors")
    (sandbox.agentlog_home / "warehouse.db").unlink()
    old.at = None
    old.prompt("back again")
    sandbox.run("sync")
    assert [entry["text"] for entry in sandbox.rows("show", old.short)] == ["back again"]
    assert sandbox.files_holding("zqancient") == []


def test_a_pruned_log_that_git_brings_back_stays_out_of_the_warehouse(sandbox):
    log = add_log(sandbox)
    sandbox.run("prune", "--before", "2025-03-10")
    assert log.exists()
    sandbox.run("prune", "--before", "2025-03-11")
    assert not log.exists()
    add_log(sandbox)
    assert sessions(sandbox) == set()
    assert sandbox.files_holding("RS256") == [log]


@pytest.mark.parametrize(
    "arguments",
    [[], ["--days", 1, "--before", "2025-01-01"], ["--before", "someday"], ["--days", 1]],
)
def test_prune_asks_for_a_threshold_and_a_scope(sandbox, arguments):
    assert sandbox.run("prune", *arguments, code=2).stderr.count("\n") == 1


def test_forget_asks_first(sandbox):
    add_log(sandbox)
    for answer in ("", "n\n"):
        assert "--yes" in sandbox.run("forget", "def456ab", input=answer, code=1).stderr
    sandbox.run("forget", "def456ab", "unknown", "--yes", code=1)
    assert sessions(sandbox) == {"claude:def456ab"}
    sandbox.run("forget", "def456ab", input="y\n")
    assert sessions(sandbox) == set()


def test_a_forgotten_session_leaves_no_byte_even_if_it_goes_on(sandbox):
    sandbox.run("init")
    session = Transcript(sandbox).prompt("zqsecretplan").write_file("a.py", "zqsecretplan\n")
    child = session.subagent("a1234567890").prompt("zqsecretplan")
    other = Transcript(sandbox).prompt("unrelated")
    sandbox.run("sync")
    sandbox.run("doctor", "--rebuild")
    sandbox.run("forget", session.short, "--yes")
    assert sandbox.files_holding("zqsecretplan") == []
    assert {row[0] for row in sandbox.sql("SELECT session_id FROM forgotten")} == {
        session.id,
        child.id,
    }
    session.prompt("zqsecretplan again").subagent("a0987654321").prompt("zqsecretplan")
    sandbox.run("sync")
    assert sessions(sandbox) == {other.id}
    assert sandbox.files_holding("zqsecretplan") == []
    sandbox.run("doctor")


def test_forget_reaches_what_a_fork_copied(sandbox):
    origin = Transcript(sandbox).prompt("zqsecretplan").reply("understood")
    fork = Transcript(sandbox)
    copied = [json.loads(line) for line in origin.path.read_text().splitlines()]
    copied[1]["requestSessionId"] = origin.native
    fork.path.write_text("".join(json.dumps(line) + "\n" for line in copied))
    fork.prompt("the fork's own")
    hidden = origin.path.rename(sandbox.folder / "hidden")
    sandbox.run("sync")
    hidden.rename(origin.path)
    sandbox.run("sync")
    assert [hit["session"] for hit in sandbox.rows("search", "zqsecretplan")] == [origin.id]
    sandbox.run("forget", origin.short, "--yes")
    assert sandbox.files_holding("zqsecretplan") == []
    assert [entry["text"] for entry in sandbox.rows("show", fork.short)] == ["the fork's own"]


def test_forgetting_a_project_covers_its_sub_folders_and_not_its_neighbours(sandbox):
    for folder in ("client", "client/api"):
        Transcript(sandbox, cwd=sandbox.folder / folder).prompt("work")
    neighbour = Transcript(sandbox, cwd=sandbox.folder / "client-2").prompt("work")
    sandbox.run("sync")
    sandbox.run("forget", "--project", sandbox.folder / "client", "--yes")
    assert sessions(sandbox) == {neighbour.id}
    sandbox.run("forget", "--project", sandbox.folder / "client", "--yes", code=1)


def test_redact_removes_a_given_secret_from_every_copy_and_from_what_follows(sandbox):
    sandbox.run("init")
    session = Transcript(sandbox).prompt("log in with zqopensesame please")
    session.write_file("a.py", "x = 'zqopensesame'\n")
    sandbox.run("sync")
    assert (
        "2 records in 1 session"
        in sandbox.run("redact", "--secret", "-", input="zqopensesame\n").stdout
    )
    session.reply("I used zqopensesame")
    sandbox.run("sync")
    assert sandbox.files_holding("zqopensesame") == []
    assert [entry["kind"] for entry in sandbox.rows("show", session.short)] == [
        "user",
        "tool",
        "assistant",
    ]
    assert len(sandbox.rows("search", "please")) == 1
    sandbox.run("doctor")


@pytest.mark.parametrize("log_survives", [True, False])
def test_redact_applies_a_new_pattern_to_old_sessions(sandbox, log_survives):
    Transcript(sandbox).prompt("the ticket is zqcorp12345678")
    sandbox.run("sync")
    if not log_survives:
        sandbox.logs()[0].unlink()
    sandbox.configure(redact_patterns=[r"zqcorp\d{8}"])
    sandbox.run("redact")
    assert sandbox.files_holding("zqcorp12345678") == []
    assert len(sandbox.rows("search", "ticket")) == 1
    sandbox.run("doctor")
