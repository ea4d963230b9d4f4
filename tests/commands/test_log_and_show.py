import pytest

from support.transcripts import SIMPLEST_LOG, Transcript, add_log, days_ago

SHOWN = """\
Session def456ab -- 2025-03-10 14:30 -- agent: claude
────────────────────────────────────────────────────────────────────────

[14:30:45] USER
  refactor the auth module to use JWT

[14:30:52] ASSISTANT
  I'll refactor the auth module to use JWT. Let me start by reading the current implementation.

[14:31:02] TOOL  write_file  src/auth.ts  modified  +42 lines
[14:31:10] TOOL  write_file  src/auth.test.ts  created  +80 lines

[14:34:58] ASSISTANT
"""


def test_another_tools_log_is_listed_and_shown(sandbox):
    add_log(sandbox)
    listed = sandbox.run("log").stdout
    assert listed == (
        "refactor the auth module to use JWT  def456ab  2025-03-10 14:30  claude  2 tools"
        "  src/auth.ts src/auth.test.ts\n"
    )
    assert sandbox.run("show", "def456ab").stdout.startswith(SHOWN)


def test_times_are_local(sandbox):
    add_log(sandbox)
    tokyo = {"TZ": "JST-9"}
    assert "[23:30:45] USER" in sandbox.run("show", "def4", env=tokyo).stdout
    assert sandbox.rows("log", env=tokyo)[0]["started_at"] == "2025-03-10T23:30:45.000+09:00"


def test_log_filters_by_time_and_file_and_says_what_it_left_out(sandbox):
    old = Transcript(sandbox, at=days_ago(10)).prompt("old").write_file("a.py", "x\n")
    recent = Transcript(sandbox, at=days_ago(2)).prompt("recent")
    recent.call("Read", {"file_path": f"{sandbox.repo}/a.py"})
    recent.subagent("a1234567890").prompt("task").write_file("b.py", "x\n")
    today = Transcript(sandbox).prompt("today")
    sandbox.run("sync")

    def listed(*options):
        return [row["session"] for row in sandbox.rows("log", *options)]

    assert listed() == listed("--limit", 0) == [today.id, recent.id, old.id]
    assert listed("--days", 3) == [today.id, recent.id]
    assert listed("--today") == [today.id]
    assert listed("--file", "a.py") == [old.id]
    assert listed("--file", sandbox.repo / "b.py") == [recent.id]
    assert "--limit 0" in sandbox.run("log", "--limit", 2).stderr
    assert "--limit" not in sandbox.run("log", "--limit", 3).stderr


def test_commands_cover_the_repository_they_run_in(sandbox):
    sandbox.run("init")
    here = Transcript(sandbox).prompt("walrus here")
    elsewhere = Transcript(sandbox, cwd=sandbox.folder / "other").prompt("walrus there")
    sandbox.run("sync")
    for command in (["log"], ["search", "walrus"]):
        assert {row["session"] for row in sandbox.rows(*command)} == {here.id}
        assert (
            len(sandbox.rows(*command, "--global"))
            == len(sandbox.rows(*command, cwd=sandbox.home))
            == 2
        )
    assert [sandbox.rows("stats", *scope)[0]["sessions"] for scope in ([], ["--global"])] == [1, 2]
    assert "walrus there" in sandbox.run("show", elsewhere.short).stdout


@pytest.fixture
def twins(sandbox):
    first = Transcript(sandbox, "abcd1234-0000-4000-8000-000000000001").prompt("first")
    first.subagent("a0011223344556677").prompt("child")
    Transcript(sandbox, "abcd1234-ffff-4000-8000-000000000002").prompt("second")
    sandbox.run("sync")
    return first


def test_any_form_of_id_names_a_session(sandbox, twins):
    for typed in (twins.id, twins.native, "abcd1234-0", "claude:abcd1234-0"):
        assert sandbox.rows("show", typed)[0]["text"] == "first"
    for typed in ("44556677", "4455", f"{twins.id}/agent-a0011223344556677"):
        assert sandbox.rows("show", typed)[0]["text"] == "child"


def test_an_ambiguous_id_is_refused_with_the_candidates(sandbox, twins):
    error = sandbox.run("show", "abcd1234", code=1).stderr
    assert error.count("\n") == 1 and twins.id in error and "abcd1234-ffff" in error


def test_a_mistyped_id_gets_a_suggestion(sandbox):
    add_log(sandbox)
    assert "did you mean def456ab" in sandbox.run("show", "def465ab", code=1).stderr


def test_logged_text_sends_no_control_sequence_to_a_terminal(sandbox):
    hostile = "x\x1b]0;title\x07\x1b[2J\x9b1m\r\u202e [/bold] walrus"
    add_log(
        sandbox,
        [
            {
                "type": "session_start",
                "agent": hostile,
                "session": "evil" + hostile,
                "root": hostile,
            },
            {"type": "user_msg", "content": hostile},
            {
                "type": "tool_call",
                "tool": hostile,
                "file": hostile,
                "op": "created",
                "lines_delta": 1,
            },
            {"type": "event", "kind": "error", "data": {hostile: hostile}},
        ],
        SIMPLEST_LOG.name,
    )
    commands = [
        ["log"],
        ["show", "evil"],
        ["search", "walrus"],
        ["stats"],
        ["sql", "SELECT * FROM part"],
    ]
    commands += [[*command, "--json"] for command in commands]
    commands += [["export", "evil", "--format", form] for form in ("json", "markdown", "text")]
    for command in [*commands, ["prune", "--preview"]]:
        printed = sandbox.run(*command).stdout
        assert printed and not set(printed) & set("\x1b\x07\x9b\u202e"), command


def test_a_session_from_outside_is_found_by_the_file_and_commit_it_changed(sandbox):
    sandbox.run("init")
    source = "retry_budget = 3\n"
    outsider = (
        Transcript(sandbox, cwd=sandbox.folder).prompt("work").write_file("repo/p.py", source)
    )
    Transcript(sandbox, cwd=sandbox.folder / "other").prompt("work").write_file("p.py", source)
    (sandbox.repo / "p.py").write_text(source)
    sandbox.git("add", ".")
    sandbox.git("commit", "-qm", "Add a budget")
    sandbox.run("sync")
    assert sandbox.rows("log") == sandbox.rows("log", "-file:p.py") == []
    for selection in (["--file", "p.py"], ["--commit", "HEAD"]):
        assert [row["session"] for row in sandbox.rows("log", *selection)] == [outsider.id]
