"""Claude Code's reports on commands are judged as our own snapshots are."""

import json
from datetime import timedelta

import pytest

from agentlog_format import FileChange, Withdrawal
from agentlog_format.times import now
from agentlog_hooks.agents.claude import store, triggers
from agentlog_hooks.capture.payload_changes import record_changes
from agentlog_hooks.worktree import reports
from agentlog_hooks.worktree.observations import CandidateChange
from agentlog_writer.home import default_home
from agentlog_writer.home.checkouts import find_checkout
from agents.conformance import capture_all
from support.transcripts import Transcript, days_ago

CHANGES = "SELECT path, lines_added, diff NOTNULL FROM file_change ORDER BY path"
EVENTS = "SELECT kind, data_json FROM event WHERE kind LIKE 'changes-%'"


def report(sandbox, **lines_by_file):
    """A name stands for a text file, which was created unless it is `a` or `b`."""
    files = [
        {
            "filePath": f"{sandbox.repo}/{name}.txt",
            "created": name not in "ab",
            "hunks": [{"oldStart": 1, "newStart": 1, "lines": [f"+{line}"]}],
        }
        for name, line in lines_by_file.items()
    ]
    return {"bashEditDiff": {"files": files}}


def session(sandbox, seconds_from_now=0):
    return Transcript(sandbox, at=now() + timedelta(seconds=seconds_from_now)).prompt("go")


def run_tests(sandbox, transcript):
    detail = report(sandbox, a="by sed", b="users code", note="private words", key="made value")
    command = "sed -i 's/x/y/' a.txt; make-key > key.txt; pytest"
    return transcript.call("Bash", {"command": command}, detail=detail, seconds=9)


def assert_judged(sandbox):
    assert sandbox.sql(CHANGES) == [("a.txt", 1, 1), ("key.txt", 1, 0)]
    ((kind, data),) = sandbox.sql(EVENTS)
    assert (kind, json.loads(data)["files"]) == ("changes-unknown", ["b.txt", "note.txt"])


def test_only_what_the_command_wrote_is_credited_and_its_output_is_not_kept(sandbox, user):
    run_tests(sandbox, session(sandbox))
    sandbox.run("sync")
    assert_judged(sandbox)
    texts = ("users code", "private words", "made value")
    assert [text for text in texts if sandbox.files_holding(text)] == []


def test_a_change_to_our_own_logs_is_not_the_commands(sandbox, user):
    detail = report(sandbox, **{"a": "by sed", ".agentlog/sessions/log": "a record"})
    session(sandbox).call("Bash", {"command": "sed -i 's/x/by sed/' a.txt"}, detail=detail)
    sandbox.run("sync")
    assert (sandbox.sql(CHANGES), sandbox.sql(EVENTS)) == ([("a.txt", 1, 1)], [])


def test_a_file_that_was_committed_only_later_counts_as_untracked(sandbox, user):
    sandbox.env["GIT_COMMITTER_DATE"] = (now() + timedelta(hours=1)).isoformat()
    user("echo later > c.txt; git add .; git commit -qm Later")
    detail = report(sandbox, a="kept", c="made value")
    detail["bashEditDiff"]["files"][1]["created"] = False
    session(sandbox).call("Bash", {"command": "./quick"}, detail=detail)
    sandbox.run("sync")
    assert sandbox.sql(CHANGES) == [("a.txt", 1, 1), ("c.txt", 1, 0)]


@pytest.mark.parametrize("in_steps", [True, False])
def test_a_script_from_earlier_in_the_session_is_evidence(sandbox, user, in_steps):
    transcript = session(sandbox).write_file("job.py", "open('a.txt', 'w').write(work())\n")
    if in_steps:
        sandbox.run("sync")
    detail = report(sandbox, a="computed", b="users code")
    transcript.call("Bash", {"command": "python job.py"}, detail=detail, seconds=9)
    sandbox.run("sync")
    assert sandbox.sql(CHANGES) == [("a.txt", 1, 1), ("job.py", 1, 1)]


def test_an_install_is_one_event(sandbox, user):
    paths = [f"{sandbox.repo}/node_modules/pkg/{n}.js" for n in range(400)]
    detail = {"bashEditDiff": {"changedFiles": paths, "createdFiles": paths}}
    session(sandbox).call("Bash", {"command": "npm ci"}, detail=detail, seconds=9)
    sandbox.run("sync")
    ((kind, data),) = sandbox.sql(EVENTS)
    assert (kind, json.loads(data)["created"], sandbox.sql(CHANGES)) == ("changes-summary", 400, [])


def test_a_report_in_a_hooks_payload_is_judged_before_it_is_spooled(sandbox, user):
    transcript = run_tests(sandbox, session(sandbox))
    *before, call, result = map(json.loads, transcript.path.read_text().splitlines())
    (block,) = call["message"]["content"]
    payload = {
        "tool_use_id": block["id"],
        "tool_name": "Bash",
        "tool_input": block["input"],
        "tool_response": result.pop("toolUseResult"),
        "duration_ms": 9000,
    }
    transcript.path.write_text("".join(json.dumps(x) + "\n" for x in (*before, call, result)))
    record_changes(
        default_home(),
        transcript.id,
        triggers.changes(payload),
        find_checkout(default_home(), sandbox.repo),
    )
    assert sandbox.files_holding("private words") == sandbox.files_holding("made value") == []
    sandbox.run("sync")
    assert_judged(sandbox)


def without_judging(records, *_):
    return [each.as_record() if isinstance(each, CandidateChange) else each for each in records]


def test_an_upgrade_corrects_reports_and_keeps_what_snapshots_saw(sandbox, user, monkeypatch):
    run_tests(sandbox, session(sandbox))
    with monkeypatch.context() as patch:
        patch.setattr(store, "PARSER_VERSION", store.PARSER_VERSION - 1)
        patch.setattr(reports, "judge_reports", without_judging)
        capture_all("claude")
    assert len(sandbox.sql(CHANGES)) == 4
    call = next(record.call for record in sandbox.records() if type(record) is FileChange)
    seen = {"file": "z", "op": "created", "lines_delta": 0, "call": call, "via": "snapshot"}
    with sandbox.logs()[0].open("a") as log:
        line = {"v": 1, "type": "file_change", "t": now().isoformat(), "id": "snapshot:1:2", **seen}
        log.write(json.dumps(line) + "\n")
    sandbox.run("sync")
    assert sandbox.sql(CHANGES) == [("a.txt", 1, 1), ("key.txt", 1, 0), ("z", None, 0)]
    assert sum(type(record) is Withdrawal for record in sandbox.records()) == 2
    sandbox.run("redact", "--global")
    assert sandbox.files_holding("private words") == sandbox.files_holding("made value") == []


@pytest.mark.parametrize("in_steps", [True, False])
@pytest.mark.parametrize(
    ("tool", "given", "added", "diff"),
    [
        ("Write", {"content": "user=app\n"}, "user=app", "@@ -1,0 +1,1 @@\n+user=app"),
        ("Edit", {"old_string": "root", "new_string": "app"}, "app plum walrus", None),
    ],
)
def test_an_editing_tools_diff_does_not_quote_a_commands_output(
    sandbox, user, in_steps, tool, given, added, diff
):
    command = "make-login > login.txt; seq 9 > a.txt"
    transcript = session(sandbox).call("Bash", {"command": command})
    if in_steps:
        sandbox.run("sync")
    for name, lines in (("login.txt", ["-root plum walrus", f"+{added}"]), ("a.txt", ["-1", "+2"])):
        detail = {"structuredPatch": [{"oldStart": 1, "newStart": 1, "lines": lines}]}
        transcript.call(tool, {"file_path": f"{sandbox.repo}/{name}", **given}, detail=detail)
    (sandbox.repo / "login.txt").write_text(f"{added}\n")
    sandbox.run("sync")
    assert sandbox.sql("SELECT lines_added, lines_removed, diff FROM file_change ORDER BY at") == [
        (1, 1, diff),
        (1, 1, "@@ -1,1 +1,1 @@\n-1\n+2"),
    ]
    assert sandbox.files_holding("walrus") == []
    assert [row["session"] for row in sandbox.rows("blame", "login.txt")] == [transcript.id]


def test_pruning_a_session_erases_anothers_report_of_its_change(sandbox, user):
    first = Transcript(sandbox, at=days_ago(40)).prompt("go")
    edit = {"file_path": f"{sandbox.repo}/a.txt", "old_string": "1", "new_string": "their words"}
    Transcript(sandbox, at=first.at + timedelta(seconds=2)).prompt("go").call("Edit", edit)
    detail = report(sandbox, a="their words")
    first.call("Bash", {"command": "./job a.txt"}, detail=detail, seconds=9)
    first.at = None
    first.prompt("resumed today")
    sandbox.run("sync")
    assert sandbox.sql("SELECT session_id FROM echoed_change") == [(first.id,)]
    sandbox.run("prune", "--days", "30", "--global")
    for command in (["sync"], ["doctor", "--rebuild"]):
        sandbox.run(*command)
        assert sandbox.sql("SELECT id FROM session") == [(first.id,)]
        assert (sandbox.sql(CHANGES), sandbox.files_holding("their words")) == ([], [])


@pytest.fixture
def overlapping(sandbox, user):
    """The first session's script runs while the second one edits a.txt."""
    detail = report(sandbox, a="their words")
    first = session(sandbox).call("Bash", {"command": "./job a.txt"}, detail=detail, seconds=9)
    edit = {"file_path": f"{sandbox.repo}/a.txt", "old_string": "1", "new_string": "their words"}
    second = session(sandbox, 3).call("Edit", edit)
    sandbox.run("sync")
    assert sandbox.sql("SELECT session_id FROM file_change") == [(second.id,)]
    return first, second


def test_forgetting_a_session_erases_anothers_report_of_its_change(
    sandbox, overlapping, monkeypatch
):
    sandbox.run("forget", overlapping[1].short, "--yes")
    assert (sandbox.sql(CHANGES), sandbox.files_holding("their words")) == ([], [])
    sandbox.run("doctor", "--rebuild")
    assert sandbox.sql(CHANGES) == []
    monkeypatch.setattr(store, "PARSER_VERSION", store.PARSER_VERSION + 1)
    capture_all("claude")
    assert (sandbox.sql(CHANGES), sandbox.files_holding("their words")) == ([], [])


def test_a_report_counts_again_once_the_change_that_it_repeats_is_withdrawn(sandbox, overlapping):
    first, second = overlapping
    ((call,),) = sandbox.sql("SELECT tool_call_id FROM file_change")
    (path,) = (path for path in sandbox.logs() if second.short in path.name)
    line = {"v": 1, "type": "withdrawal", "t": now().isoformat(), "revision": 1}
    with path.open("a") as log:
        log.write(json.dumps({**line, "id": call.rpartition("/")[2]}) + "\n")
    assert sandbox.sql("SELECT session_id FROM file_change") == [(first.id,)]
    sandbox.run("doctor", "--rebuild")
    assert sandbox.sql("SELECT session_id FROM file_change") == [(first.id,)]
