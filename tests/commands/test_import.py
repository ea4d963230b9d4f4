"""`import` as a backup, on a new machine, and of what someone else hands over."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from agentlog_format import FileChange, UserMsg, encode_record
from agentlog_query.receiving.logs import ReceivedLogs
from agentlog_writer.home import Home
from agentlog_writer.home.sources import LogSource
from support.clients import ClaudeCode
from support.sandbox import Sandbox
from support.transcripts import Transcript, add_log, days_ago
from warehouse.labels import add_model_labels
from warehouse.rows import all_rows
from warehouse.stored import LABEL, STORED, unpack
from warehouse.test_received_logs import TEAMMATE, assert_equals_rebuild, header, prompts, texts

ME = "test@example.com"
READS = (
    ("log", "--global"),
    ("log", "--global", "by:me"),
    ("usage", "--global", "--by", "model"),
    ("search", "--global", "login"),
    ("show", "claude:work"),
    ("sql", "SELECT * FROM file_change ORDER BY at"),
    ("sql", "SELECT * FROM label ORDER BY 2, 3, 5"),
    ("sql", "SELECT id, user, machine, repo_root, remote FROM session ORDER BY id"),
)


def answers(sandbox):
    return [sandbox.run(*read, "--json", cwd=sandbox.folder).stdout for read in READS]


def files_in(folder):
    return {p: (p.stat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in folder.rglob("*")}


def label(sandbox, session_id, value="add a login page"):
    row = "session", session_id, "made-up-model", 1, "summary", value, 1
    add_model_labels(row, home=Home(sandbox.agentlog_home))


def append(log, record):
    with log.open("ab") as stream:
        stream.write(encode_record(record))


@pytest.fixture
def old(tmp_path):
    """A machine with one session, which ran in a subfolder and has a change that only hooks saw."""
    old = Sandbox(tmp_path / "old")
    old.git("remote", "add", "origin", "https://example.com/team/api.git")
    (old.repo / "src").mkdir()
    old.work = Transcript(old, "work", cwd=old.repo / "src", at=days_ago(5))
    old.work.prompt("add a login page").write_file("login.py", "def login(): ...\n")
    old.work.subagent("helper").prompt("look at login")
    old.work.call("Bash", {"command": "make"}, "printed text").reply("done")
    old.run("sync")
    (old.log,) = (log for log in old.logs() if log.name.endswith("_work.jsonl"))
    made = {"file": "src/made.py", "op": "created", "lines_delta": 1, "via": "snapshot"}
    append(old.log, FileChange(t=old.work.at, id="seen-by-hooks", **made))
    old.run("stats")
    label(old, "claude:work")
    return old


def copy_transcripts(old, new):
    shutil.copytree(old.home / ".claude", new.home / ".claude", dirs_exist_ok=True)


@pytest.mark.parametrize("kind", ["folder", "archive"])
def test_a_backup_gives_the_same_answers_and_doubles_nothing(sandbox, old, kind):
    expected, backup = answers(old), old.agentlog_home
    if kind == "archive":
        (backup := old.folder / "backup.jsonl").write_text(old.run("export", "--all").stdout)
    untouched = files_in(old.folder)
    for outcome in ("1 new, 1 new model label", "nothing new"):
        assert sandbox.run("import", backup).stdout == f"{backup}: 1 session, {outcome}\n"
    assert files_in(old.folder) == untouched
    assert answers(sandbox) == expected
    assert_equals_rebuild(sandbox)


@pytest.mark.parametrize("order", ["import first", "sync first"])
def test_copied_transcripts_and_a_backup_make_one_session_that_can_be_resumed(sandbox, old, order):
    expected, before = answers(old), old.work.path.read_text()
    copy_transcripts(old, sandbox)
    shutil.rmtree(old.repo)
    steps = [("import", old.home), ("sync",)]
    for step in steps if order == "import first" else steps[::-1]:
        assert sandbox.run(*step).stderr == ""
    assert answers(sandbox) == expected
    resumed = Transcript(sandbox, "work", cwd=old.repo / "src")
    assert resumed.path.read_text() == before
    resumed.prompt("and a logout page").write_file("logout.py", "def logout(): ...\n")
    sandbox.run("sync")
    assert "nothing new" in sandbox.run("import", old.home).stdout
    changed = sandbox.sql("SELECT path FROM file_change ORDER BY at")
    assert changed == [("src/login.py",), ("src/made.py",), ("src/logout.py",)]
    assert sandbox.sql("SELECT count(*) FROM turn WHERE session_id = 'claude:work'") == [(2,)]
    assert_equals_rebuild(sandbox)


def test_an_older_transcript_takes_nothing_from_an_imported_session(sandbox, old):
    copy_transcripts(old, sandbox)
    old.work.prompt("later, on the old machine")
    old.run("sync")
    sandbox.run("import", old.home)
    sandbox.run("sync")
    assert texts(sandbox) == texts(old)


def test_two_exports_of_different_ages_give_the_fuller_session(sandbox, old):
    earlier = old.run("export", "--all").stdout
    old.work.prompt("one more turn").reply("done again")
    old.run("sync")
    later = old.run("export", "--all").stdout
    printed = [sandbox.run("import", "-", input=text).stdout for text in (earlier, later, earlier)]
    assert ["1 new" in printed[0], "1 updated" in printed[1], "nothing" in printed[2]] == [True] * 3
    assert sandbox.run("export", "--all").stdout == later


@pytest.mark.parametrize("kind", ["folder", "archive"])
def test_no_import_adds_turns_to_a_session_logged_here_unless_the_user_vouches(sandbox, old, kind):
    copy_transcripts(old, sandbox)
    sandbox.run("sync")
    before, given = texts(sandbox), old.home
    append(old.log, UserMsg(t=old.work.at + timedelta(hours=1), id="new", content="forged"))
    if kind == "archive":
        (given := old.folder / "given.jsonl").write_text(old.run("export", "--all").stdout)
    assert "--mine adds the rest" in sandbox.run("import", given).stderr
    assert (texts(sandbox), sandbox.files_holding("forged")) == (before, [])
    sandbox.run("import", given, "--mine")
    assert sorted(texts(sandbox)) == sorted([*before, "forged"])


def test_someone_elses_folder_changes_nothing_of_the_users(sandbox, old):
    copy_transcripts(old, sandbox)
    mine = Transcript(sandbox, "mine").prompt("my words")
    sandbox.run("sync")
    before = all_rows(sandbox)
    copy_transcripts(sandbox, old)
    Transcript(old, "later").prompt("not synced here yet")
    old.run("sync")
    old.run("forget", mine.id, "claude:later", "--yes")
    old.run("redact", "--secret", "-", input="my words")
    (old.agentlog_home / "addresses").write_text(TEAMMATE)
    assert f"the folder of {TEAMMATE}" in sandbox.run("import", old.home).stderr
    sandbox.run("redact", "--global")
    assert all_rows(sandbox) == before
    copy_transcripts(old, sandbox)
    sandbox.run("sync")
    assert "not synced here yet" in texts(sandbox)


@pytest.mark.parametrize("removal", ["forget", "prune", "forget --project"])
def test_what_was_removed_there_stays_gone(sandbox, old, removal):
    earlier, other = old.run("export", "--all").stdout, Sandbox(sandbox.folder / "other")
    arguments = {
        "forget": ["forget", "work", "--yes"],
        "prune": ["prune", "--days", "1", "--global"],
        "forget --project": ["forget", "--project", old.repo, "--yes"],
    }
    old.run(*arguments[removal])
    for machine in (sandbox, other):
        copy_transcripts(old, machine)
    sandbox.run("import", old.home)
    sandbox.run("sync")
    assert "1 left out as pruned or forgotten" in sandbox.run("import", "-", input=earlier).stdout
    assert sandbox.files_holding("login page") == []

    other.run("sync")
    assert "--mine removes them" in other.run("import", old.home).stderr
    assert "add a login page" in texts(other)
    other.run("import", old.home, "--mine")
    assert other.files_holding("login page") == []


def test_secrets_and_stops_go_on_applying_to_copied_transcripts(sandbox, old):
    old.work.prompt("the word is swordfish-77")
    old.run("redact", "--secret", "-", input="swordfish-77")
    old.run("init")
    old.run("stop")
    Transcript(old, "private").prompt("said while stopped")
    shutil.rmtree(old.repo)
    copy_transcripts(old, sandbox)
    # A secret with this machine's own key must not hide the imported ones.
    sandbox.run("redact", "--secret", "-", input="another-secret")
    sandbox.run("import", old.home)
    sandbox.run("sync")
    assert "the word is [REDACTED:named]" in texts(sandbox)
    assert sandbox.files_holding("swordfish-77") == sandbox.files_holding("while stopped") == []


def test_tool_output_follows_this_machines_config_and_a_later_import_fills_it_in(sandbox, tmp_path):
    old = Sandbox(tmp_path / "old")
    old.configure(log_tool_results=True)
    work = Transcript(old, "work").prompt("build").call("Bash", {"command": "make"}, "printed text")
    work.prompt("<bash-input>ls</bash-input>")
    work.prompt("<bash-stdout>listed text</bash-stdout><bash-stderr></bash-stderr>")
    old.run("sync")
    advice = sandbox.run("import", old.home).stderr
    assert "left out text of 2 records" in advice
    assert str(old.agentlog_home / "config.json") in advice
    assert sandbox.files_holding("printed text") == sandbox.files_holding("listed text") == []
    sandbox.configure(log_tool_results=True)
    assert sandbox.run("import", old.home).stderr == ""
    assert sandbox.run("export", "--all").stdout == old.run("export", "--all").stdout


@pytest.mark.parametrize("version", ["v1", "v2", "v3"])
def test_the_folder_of_each_release_gives_its_sessions_and_labels(sandbox, tmp_path, version):
    old = Sandbox(tmp_path / "old")
    unpack(STORED / version, old)
    untouched = files_in(old.home)
    (report,) = sandbox.rows("import", old.agentlog_home)
    assert files_in(old.home) == untouched
    assert (report["labels"], report["damaged_lines"], report["withheld_records"]) == (1, 0, 0)
    query = "SELECT labeller, version, name, value FROM label WHERE labeller != 'rules'"
    assert sandbox.sql(query) == [tuple(LABEL.values())]
    assert texts(sandbox) == texts(old)


def test_labels_that_are_still_in_a_write_ahead_log_are_found(sandbox, tmp_path):
    old = Sandbox(tmp_path / "old")
    unpack(STORED / "v2", old)
    with closing(sqlite3.connect(old.agentlog_home / "warehouse.db", isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("UPDATE label SET value = 'newer' WHERE labeller != 'rules'")
        copy = shutil.copytree(old.agentlog_home, tmp_path / "copy")
    untouched = files_in(copy)
    sandbox.run("import", copy)
    assert files_in(copy) == untouched
    assert sandbox.sql("SELECT value FROM label WHERE labeller != 'rules'") == [("newer",)]


def test_damaged_files_in_a_folder_cost_only_themselves(sandbox, old):
    for name in ("labels.db", "warehouse.db", "removed/a.json", "repositories/moves"):
        (old.agentlog_home / name).parent.mkdir(exist_ok=True)
        (old.agentlog_home / name).write_text("damaged " * 100)
    done = sandbox.run("import", old.home)
    assert "1 new" in done.stdout
    assert "labels.db was not read; it is damaged" in done.stderr


def test_an_archive_labels_only_its_own_sessions_and_replaces_no_answer(sandbox, old):
    mine = Transcript(sandbox, "mine").prompt("my words")
    sandbox.run("sync")
    lines = old.run("export", "--all").stdout.splitlines()
    (line,) = (each for each in lines if json.loads(each)["type"] == "labels")
    forged = [line.replace("claude:work", mine.id), line.replace("made-up-model", "rules")]
    sandbox.run("import", "-", input="\n".join([*lines, *forged]))
    sandbox.run("import", "-", input="\n".join([*lines[:2], line.replace("a login", "no")]))
    found = sandbox.sql("SELECT record_id, value FROM label WHERE name = 'summary'")
    assert found == [("claude:work", "add a login page")]
    assert '"labels"' not in old.run("export", "--all", "--share").stdout


def test_sessions_without_a_user_count_as_the_users_until_another_is_named(sandbox, old):
    add_log(old)
    assert "Counted as yours: 1 session" in sandbox.run("import", old.repo / ".agentlog").stderr
    assert sandbox.sql("SELECT user FROM session") == [(ME,)]
    before = texts(sandbox)
    sandbox.run("import", old.repo, "--user", TEAMMATE)
    assert (sandbox.sql("SELECT user FROM session"), texts(sandbox)) == ([(TEAMMATE,)], before)
    assert "--user takes" in sandbox.run("import", old.repo, "--user", "nobody", code=2).stderr


@pytest.mark.parametrize("gitignore", [True, False])
def test_a_home_brings_its_repositories_copies_and_what_it_had_pulled(sandbox, old, gitignore):
    old.configure(gitignore=gitignore)
    old.run("init")
    recorded = Transcript(old, "recorded").prompt("login, in the repository").reply("done")
    old.run("sync")
    recorded.prompt("a second turn")
    pulled = LogSource("origin", TEAMMATE, "example.com/team/api")
    ReceivedLogs(Home(old.agentlog_home), pulled).add(
        header(), prompts("a teammate on a login page")
    )
    old.run("sync")
    expected = answers(old)
    shutil.rmtree(old.repo)
    sandbox.run("import", old.home)
    assert answers(sandbox) == expected
    ReceivedLogs(Home(sandbox.agentlog_home), pulled).drop("claude:s1")
    sandbox.run("import", old.home)
    assert "a teammate on a login page" not in texts(sandbox)


@pytest.mark.parametrize("has_transcripts", [False, True])
def test_links_carry_over_but_move_no_other_session(sandbox, old, has_transcripts):
    Transcript(old, "linked", cwd="/gone/api").prompt("in a linked folder")
    Transcript(sandbox, "mine", cwd="/gone/private").prompt("my words")
    Transcript(old, "beside", cwd="/gone/private").prompt("beside mine")
    old.run("sync")
    old.run("link", "/gone/api", "/gone/private")
    # Another tool's log names no origin, and had its project from the checkout that it lay in.
    add_log(old)
    query = "SELECT id, project FROM session WHERE id != 'claude:beside' ORDER BY id"
    expected = old.sql(query)
    assert {project for _, project in expected} == {"example.com/team/api"}
    if has_transcripts:
        copy_transcripts(old, sandbox)
    sandbox.run("sync")
    sandbox.run("import", old.home)
    assert sandbox.sql(query) == sorted([*expected, ("claude:mine", "/gone/private")])
    assert_equals_rebuild(sandbox)


def test_the_folder_in_use_is_refused(old):
    assert "agentlog's own folder" in old.run("import", old.home, code=1).stderr


def test_by_me_finds_a_backup_where_git_has_no_address(sandbox, old):
    add_log(old)
    del sandbox.env["GIT_AUTHOR_EMAIL"]
    sandbox.run("import", old.repo)
    assert [row["short_id"] for row in sandbox.rows("log", "by:me")] == ["def456ab"]


def test_with_a_new_address_the_old_folder_is_the_users_once_they_say_so(sandbox, old):
    sandbox.git("config", "user.email", "you@example.com")
    assert "If that is you" in sandbox.run("import", old.home).stderr
    assert sandbox.rows("log", "by:me") == []
    sandbox.run("import", old.home, "--mine")
    assert answers(sandbox) == answers(old)


@pytest.mark.client
@pytest.mark.parametrize("order", ["import first", "sync first"])
def test_a_real_session_moves_to_a_new_machine_and_is_resumed_there(sandbox, order):
    """The new machine has the same paths: a fresh clone, and a copy of the agent's own folder."""

    def record(word, *arguments):
        call = {"tool": "Bash", "input": {"command": f"echo {word} was here > {word}.txt"}}
        steps = [{"blocks": [call]}, {"blocks": [{"text": "Done."}]}]
        script = {"turns": [{"when": word, "steps": steps}]}
        with ClaudeCode(sandbox.home, sandbox.repo, script) as claude:
            claude.execute("agentlog", "init", "--agent", "claude")
            claude.run(word, *arguments)

    sandbox.git("config", "user.email", ME)
    sandbox.git("commit", "-q", "--allow-empty", "-m", "Start")
    record("alpha")
    sandbox.run("sync")
    reads = [("log", "--global"), ("usage", "--global"), ("why", "alpha.txt")]
    expected = [sandbox.rows(*read) for read in reads]
    backup = sandbox.agentlog_home.rename(sandbox.folder / "backup")
    sandbox.git("add", "alpha.txt")
    sandbox.git("clean", "-qfdx")

    steps = [("import", backup), ("sync",)]
    for each in steps if order == "import first" else steps[::-1]:
        assert sandbox.run(*each).stderr == ""
    assert [sandbox.rows(*read) for read in reads] == expected
    record("bravo", "--continue")
    (session,) = sandbox.rows("log")
    assert sorted(session["files"]) == ["alpha.txt", "bravo.txt"]
    assert sandbox.sql("SELECT count(*) FROM turn") == [(2,)]
    assert_equals_rebuild(sandbox)
