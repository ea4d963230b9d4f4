"""What is particular to OpenCode's stores, beyond the conformance suite."""

import json
import random
import shutil
import sqlite3

import pytest

from agentlog_format import HarnessMsg, ToolCall, UserMsg, read_log
from agentlog_hooks.agents import find_agent
from agentlog_hooks.agents.opencode import messages
from agentlog_hooks.capture import Capturer
from agentlog_hooks.worktree.timings import Timings
from agentlog_writer.home import default_home
from agents.account import Account
from agents.case_opencode import DATA, TRUTHS, database
from agents.conformance import capture_all, install
from agents.session_writers import OpenCodeV2

store, triggers = find_agent("opencode").store, find_agent("opencode").triggers
FORK, ORIGIN = "ses_d2acfb491ffeOTGs2pKf40Pg8F", "ses_d2acfc4f4ffeh0fuzrT15fuWdf"
PARENT, CHILD = "ses_d2acfee43ffe1DqvkbojqUwXzo", "ses_d2acfe511ffeyuLulvsUAccatG"


def imported(sandbox, fixture=None, *statements):
    if fixture:
        install(f"opencode-{fixture}", sandbox.home)
    for statement in statements:
        change(sandbox, statement)
    capture_all("opencode")
    return Account(sandbox.agentlog_home)


def change(sandbox, statement, *values):
    with database(sandbox.home) as db:
        assert db.execute(statement, values).rowcount
        db.execute("UPDATE event_sequence SET seq = seq + 1")


def outcomes(account):
    return [(c.tool, c.exit_code, c.cause) for c in account.of(ToolCall) if c.status == "error"]


def harness(account, kind):
    return [message.content for message in account.of(HarnessMsg) if message.kind == kind]


def test_failures_have_their_exit_code_or_cause(sandbox):
    assert outcomes(imported(sandbox, "tools")) == [
        ("bash", 3, None),
        ("edit", None, "edit mismatch"),
        ("read", None, "missing target"),
        ("no_such_tool", None, "invalid call"),
    ]


@pytest.mark.parametrize("fixture", ["tui", "v2-tui"])
def test_refusals_interruptions_and_typed_commands_are_told_apart(sandbox, fixture):
    account = imported(sandbox, fixture)
    refused = next(call for call in account.of(ToolCall) if call.cause == "rejected")
    assert [e.data for e in account.events("tool-rejected")] == [{"toolCallId": refused.id}]
    assert len(account.events("interrupted")) == 2
    assert harness(account, "command") == ["!echo typed > typed.txt"]
    assert not next(iter(account.starts.values())).scripted


def test_an_unattended_run_has_no_refusal_by_a_person(sandbox):
    account = imported(sandbox, "failures")
    assert outcomes(account) == [("bash", None, "rejected")]
    assert account.events("tool-rejected") == []
    assert [event.data for event in account.events("error")] == [{"error": "mock error 400"}]
    assert all(start.scripted for start in account.starts.values())


@pytest.mark.parametrize(
    ("fixture", "summary"), [("tui", "Summary of the session."), ("v2-forks", "## Objective\nsum")]
)
def test_a_compaction_is_the_harness_s_and_its_tokens_count(sandbox, fixture, summary):
    account = imported(sandbox, fixture)
    assert harness(account, "compaction") == [summary]
    assert [event.data["reason"] for event in account.events("compaction")] == ["manual"]
    assert [bool(r.tokens_input) for r in account.requests.values() if r.purpose] == [True]


@pytest.mark.parametrize("fixture", ["mcp-skill-command", "v2-tools"])
def test_a_loaded_skill_is_an_event(sandbox, fixture):
    assert [e.data["name"] for e in imported(sandbox, fixture).events("skill-loaded")] == ["tidy"]


def test_switches_are_events_and_attached_files_are_not_the_users_words(sandbox):
    account = imported(sandbox, "v2-forks")
    assert [event.data["agent"] for event in account.events("agent-switched")] == ["plan", "build"]
    assert account.events("model-switched")[0].data["model"] == "scripted/gpt-5-x"
    assert account.texts(UserMsg)[0] == "first\n(image)"
    assert sandbox.files_holding("<file name") == sandbox.files_holding("iVBOR") == []


@pytest.mark.parametrize(
    ("fixture", "task", "title"),
    [
        ("subagent", "Create child.txt", "Write child file"),
        ("v2-tools", "Create child.txt", "Write child file"),
        ("legacy-json", "Say hi", "Child"),
    ],
)
def test_a_subagent_and_its_call_name_each_other(sandbox, fixture, task, title):
    account = imported(sandbox, fixture)
    parent, child = account.starts.values()
    (call,) = (call for call in account.of(ToolCall) if call.family == "subagent")
    assert (call.child, call.id) == (child.session_id, child.parent_call)
    assert (child.parent, child.agent_name) == (parent.session_id, "general")
    assert account.texts(UserMsg, child.session_id) == [task]
    assert account.titles[child.session_id].content == title


def test_a_fork_read_before_its_origin_has_the_origin_s_ids(sandbox):
    install("opencode-continue-fork", sandbox.home)
    sources = {source.key: source for source in store.sources(None)}
    fork, origin = (Capturer().capture(sources[key]).logs[0] for key in (FORK, ORIGIN))
    copies = {(r.origin, r.id, r.t) for r in read_log(fork) if r.origin}
    own = (record for record in read_log(origin) if record.id.startswith("m"))
    assert copies == {(f"opencode:{ORIGIN}", record.id, record.t) for record in own}


def test_a_fork_of_work_that_was_then_undone_does_not_double_it(sandbox):
    install("opencode-continue-fork", sandbox.home, 0.55)
    assert imported(sandbox).texts(UserMsg) == ["first", "second"]
    undo = f"DELETE FROM message WHERE session_id = '{ORIGIN}' AND time_created >= 1798873039674"
    assert imported(sandbox, "continue-fork", undo).truth() == TRUTHS["opencode-continue-fork"]


def test_a_message_stored_late_before_others_is_not_missed(sandbox):
    second = "time_created = 1798873033370"
    hide = f"UPDATE message SET session_id = 'x' || session_id WHERE {second}"
    assert len(imported(sandbox, "mcp-skill-command", hide).of(UserMsg)) == 2
    change(sandbox, f"UPDATE message SET session_id = substr(session_id, 2) WHERE {second}")
    assert imported(sandbox).truth() == TRUTHS["opencode-mcp-skill-command"]


def test_calls_that_share_an_id_are_all_kept(sandbox):
    same_id = "UPDATE part SET data = json_set(data, '$.callID', 'call_0')"
    assert len(imported(sandbox, "tools", same_id).of(ToolCall)) == 13


def test_a_session_without_snapshots_says_once_that_its_shell_changes_are_unknown(sandbox):
    no_snapshots = "UPDATE session_message SET data = json_remove(data, '$.snapshot')"
    assert len(imported(sandbox, "v2-tools", no_snapshots).events("changes-unknown")) == 1
    assert sum(record.id == "no-snapshot" for record in sandbox.records()) == 1


def test_reasoning_is_taken_out_of_an_output_that_includes_it(sandbox):
    reasoning = "UPDATE message SET data = json_set(data, '$.tokens.reasoning', 5)"
    tokens = imported(sandbox, "no-git", reasoning).truth().tokens
    assert (tokens.output, tokens.reasoning) == (43 - 10, 10)


def test_2x_parts_in_their_own_table_are_read(sandbox):
    move = """INSERT INTO session_part
        SELECT m.id, session_id, p.key, 'part', NULL, 1, 1, p.value
        FROM session_message AS m, json_each(m.data, '$.content') AS p"""
    empty = "UPDATE session_message SET data = json_replace(data, '$.content', json('[]'))"
    assert imported(sandbox, "v2-tools", move, empty).truth()[:7] == TRUTHS["opencode-v2-tools"][:7]


def test_a_damaged_row_costs_only_itself(sandbox):
    install("opencode-tools", sandbox.home)
    change(sandbox, "UPDATE part SET data = '{\"type\":' WHERE data LIKE '%Editing now%'")
    change(sandbox, r"UPDATE part SET data = replace(data, 'Two at', 'Two \ud83d at')")
    assert [outcome.damaged for outcome in capture_all("opencode")] == [1]
    assert Account(sandbox.agentlog_home).truth()[:4] == (1, 1, 4, 9)


def garbled(value, chance):
    if chance.random() < 0.04:
        return chance.choice([None, -1, 1e300, 2**70, "", "\ud83d", [], [None], {}, {"a": 1}, True])
    if isinstance(value, dict):
        return {name: garbled(inner, chance) for name, inner in value.items()}
    return [garbled(inner, chance) for inner in value] if isinstance(value, list) else value


@pytest.mark.parametrize("fixture", ["tools", "tui", "apply-patch", "v2-tools", "v2-forks"])
def test_values_of_any_shape_never_stop_an_import_or_spoil_a_log(sandbox, fixture):
    tables = ["session_message"] if fixture.startswith("v2") else ["message", "part"]
    for seed in range(25):
        chance = random.Random(seed)
        install(f"opencode-{fixture}", sandbox.home)
        with database(sandbox.home) as db:
            db.execute("PRAGMA synchronous = OFF")
            db.create_function(
                "garbled", 1, lambda t, c=chance: json.dumps(garbled(json.loads(t), c))
            )
            for table in tables:
                db.execute(f"UPDATE {table} SET data = garbled(data)")
        shutil.rmtree(sandbox.agentlog_home, ignore_errors=True)
        assert any(outcome.records for outcome in capture_all("opencode"))
        for path in sandbox.logs():
            assert len(list(read_log(path))) == path.read_bytes().count(b"\n")


def test_a_prompt_that_opens_like_a_command_file_names_the_command(sandbox):
    opening = "Review the staged changes, and list every risk in"
    files = {
        sandbox.home / ".config/opencode/commands/shorter.md": opening[:42],
        sandbox.home / ".config/opencode/commands/git/review.md": f"{opening} them all",
        sandbox.repo / ".opencode/command/git/review.md": f"---\nagent: plan\n---\n{opening}\n$1",
        sandbox.repo / ".opencode/commands/hello.md": "Say hello to $ARGUMENTS politely.",
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    install("opencode-mcp-skill-command", sandbox.home)
    change(sandbox, "UPDATE session SET directory = ?", str(sandbox.repo))
    change(sandbox, "UPDATE part SET data = replace(data, 'use-tools', ?)", f"{opening}  them all")
    commands = [message.command for message in imported(sandbox).of(UserMsg)]
    assert [c and (c.name, c.source) for c in commands] == [("git/review", "template"), None, None]


def test_json_files_that_outlived_their_migration_add_nothing(sandbox):
    install("opencode-legacy-json", sandbox.home)
    install("opencode-no-git", sandbox.home)
    with database(sandbox.home) as db:
        for path in (sandbox.home / DATA / "storage/message").glob("*/*"):
            created = json.loads(path.read_text())["time"]["created"]
            row = (path.stem, path.parent.name, created, created, path.read_text())
            db.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", row)
            db.execute(
                "INSERT OR IGNORE INTO session (id, project_id, slug, directory, title, version,"
                " time_created, time_updated) VALUES (?, '', '', '', '', '', 0, 0)",
                [path.parent.name],
            )
    assert imported(sandbox).truth().tokens.input == 410 + 203


def test_a_live_trigger_finds_the_same_source_as_a_sync_and_no_other(sandbox):
    install("opencode-subagent", sandbox.home)
    assert store.find(store.locator(CHILD)) == list(store.sources(None))
    assert [source.key for source in store.find(store.locator(CHILD))] == [PARENT]
    assert store.find(store.locator("ses_unknown")) == []


def test_only_the_changed_session_has_a_new_fingerprint(sandbox):
    install("opencode-continue-fork", sandbox.home)
    before = set(store.sources(None))
    with database(sandbox.home) as db:
        db.execute("UPDATE event_sequence SET seq = 0 WHERE aggregate_id = ?", [FORK])
    assert [source.key for source in set(store.sources(None)) - before] == [FORK]


def test_a_running_client_s_store_is_read_without_touching_its_credentials(sandbox, monkeypatch):
    install("opencode-tools", sandbox.home)
    read, connect = set(), sqlite3.connect

    def watched(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_authorizer(lambda action, table, *rest: read.add((action, table)) or 0)
        return connection

    with database(sandbox.home) as client:
        client.execute("PRAGMA journal_mode = WAL")
        client.execute("CREATE TABLE credential AS SELECT 'private' AS value")
        client.execute("UPDATE session SET title = 'Still in the log'")
        client.execute("BEGIN IMMEDIATE")
        monkeypatch.setattr(sqlite3, "connect", watched)
        account = imported(sandbox)
    assert [title.content for title in account.titles.values()] == ["Still in the log"]
    tables = {table for action, table in read if action == sqlite3.SQLITE_READ}
    assert tables == {"sqlite_master", "session", "message", "part", "event_sequence"}


@pytest.mark.parametrize("table", [None, "conversation (id)", "session (name)"])
def test_sync_reports_a_store_that_it_cannot_read_and_imports_the_rest(sandbox, table):
    install("opencode-no-git", sandbox.home)
    path = sandbox.home / DATA / "opencode-beta.db"
    if table:
        db = sqlite3.connect(path)
        db.execute(f"CREATE TABLE {table}")
        db.close()
    else:
        path.write_text("not a database, whatever its name says")
    done = sandbox.run("sync", code=1)
    assert "opencode-beta.db" in done.stdout + done.stderr
    assert sandbox.sql("SELECT count(*) FROM session") == [(1,)]


def test_an_upgrade_withdraws_what_was_misread_but_keeps_what_was_undone(sandbox, monkeypatch):
    session = OpenCodeV2(sandbox.home)
    session.run_typed("ls", "a.py")
    session.prompt("Undone later")
    with monkeypatch.context() as earlier:
        earlier.setattr(store, "PARSER_VERSION", store.PARSER_VERSION - 1)
        earlier.setattr(messages, "_SHELL_REPEAT", "an opening that the earlier adapter missed")
        capture_all("opencode")
    with database(sandbox.home) as db:
        db.execute("DELETE FROM session_message WHERE type = 'user'")
    kinds = "SELECT coalesce(kind, actor) FROM message ORDER BY seq"
    assert sandbox.sql(kinds) == [("command",), ("output",), ("output",), ("user",)]
    sandbox.run("sync")
    assert sandbox.sql(kinds) == [("command",), ("output",), ("user",)]


def test_an_approval_is_noted_by_the_hook_and_not_by_parsing_its_arguments(sandbox):
    install("opencode-subagent", sandbox.home)
    with database(sandbox.home) as db:
        db.execute("UPDATE session SET directory = ?", (str(sandbox.repo),))
    arguments = ["approval", str(sandbox.repo), CHILD, "5000"]
    assert triggers.parse({}, arguments).approval == (CHILD, 5000)
    assert not sandbox.agentlog_home.exists()
    sandbox.run("init", "--agent", "opencode")
    sandbox.run("hook", "opencode", *arguments)
    timings = Timings(default_home(), f"opencode:{PARENT}", CHILD)
    assert timings.start_after_wait(None, 0, 9000) == 4750
