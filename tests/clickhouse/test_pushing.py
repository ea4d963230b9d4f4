"""What a push changes in ClickHouse, and what a pull brings home."""

import shutil

import pytest

from agentlog_query.clickhouse import connection, tables
from agentlog_query.clickhouse.connection import RefusedError
from agentlog_query.sqlite.sql_parts import Sql
from clickhouse.addresses import connected
from hard_input.commands import agentlog
from remotes.team import holds, prompts, push
from support.transcripts import Transcript

COUNTED = ("session", "message", "part", "tool_call", "turn", "request_cost", "file_change")


def counts(member, *remote):
    selects = ", ".join(f"(SELECT count(*) FROM {table}) AS of_{table}" for table in COUNTED)
    return member.rows("sql", f"SELECT {selects}", *remote)


def stored(address):
    """Return all that the tables hold, replaced rows included."""
    with connected(address) as db:
        return str([db.execute(f"SELECT * FROM _{table}") for table in tables.TABLES])


def work(member, prompt="Feed the walrus"):
    return Transcript(member).prompt(prompt).write_file("a.py", "x = 1\n").reply("Fed.")


def test_only_new_rows_are_sent_and_nothing_counts_twice_before_a_merge(you, team, address):
    session = work(you)
    assert "Pushed 5 new records in 1 session" in push(you, address).stdout
    with connected(address) as db:
        first = db.execute("SELECT _version FROM _part WHERE _number = 0")
    assert "Nothing new" in push(you, address).stdout
    session.prompt("And the seal").reply("Fed too.")
    assert "Pushed 3 new records" in push(you, address).stdout
    laptop = team.member("laptop", address="you@example.com")
    shutil.copytree(you.home / ".claude", laptop.home / ".claude")
    assert "Nothing new" in push(laptop, address, "--all", "--global").stdout
    assert counts(laptop, "--remote", address) == counts(you)
    with connected(address) as db:
        assert db.execute("SELECT _version FROM _part WHERE _number = 0") == first


@pytest.mark.parametrize("last_table", ["_message", "_record"])
def test_the_next_push_finishes_one_that_was_killed(you, address, monkeypatch, last_table):
    work(you)
    you.run("sync")
    insert = connection.Connection.insert

    def until_killed(self, table, columns, lines):
        insert(self, table, columns, lines)
        if table == last_table:
            raise KeyboardInterrupt

    monkeypatch.setattr(connection.Connection, "insert", until_killed)
    monkeypatch.setenv("HOME", str(you.home))
    monkeypatch.chdir(you.repo)
    assert agentlog("push", address, "--yes")[0] == 130
    push(you, address)
    assert counts(you, "--remote", address) == counts(you)


def test_a_correction_replaces_what_it_corrects(you, address):
    work(you, "Feed the wlarus")
    push(you, address)
    (log,) = you.logs()
    wrong = next(line for line in log.read_text().splitlines() if "wlarus" in line)
    with log.open("a") as stream:
        print(
            wrong.replace("wlarus", "walrus").replace('"v":1,', '"v":1,"revision":1,'), file=stream
        )
    push(you, address)
    assert [row["title"] for row in you.rows("log", "--remote", address)] == ["Feed the walrus"]
    assert counts(you, "--remote", address) == counts(you)


def test_forget_and_redact_follow_to_clickhouse_and_to_a_teammate(you, team, address):
    teammate = team.member("teammate")
    forgotten = work(you, "About the narwhal")
    forgotten.subagent("a1b2c3d4").prompt("More on the narwhal")
    work(you, "The door code is plum-tree-7731")
    push(you, address)
    assert "2 sessions of you@example.com" in teammate.run("pull", address).stdout
    you.run("forget", forgotten.short, "--yes")
    you.run("redact", "--secret", "-", input="plum-tree-7731\n")
    printed = push(you, address).stdout
    assert "Removed 2 forgotten sessions" in printed and "Removed text from 1 session" in printed
    held = stored(address)
    assert "door code" in held and not any(word in held for word in ("narwhal", "plum", "7731"))
    assert counts(you, "--remote", address) == counts(you)
    teammate.run("pull", address, "nothing-matches-this")
    assert prompts(teammate) == prompts(you)
    assert not (holds(teammate, "narwhal") or holds(teammate, "plum-tree"))


def test_forgetting_a_pulled_session_leaves_it_in_clickhouse(you, team, address):
    teammate, session = team.member("teammate"), work(you)
    work(you, "Another")
    push(you, address)
    teammate.run("pull", address, "walrus")
    assert prompts(teammate) == ["Feed the walrus"]
    teammate.run("forget", session.short, "--yes")
    push(teammate, address)
    assert len(you.rows("log", "--remote", address)) == 2


def test_rows_follow_todays_config_and_have_no_home_folder(you, address):
    you.configure(log_tool_results=True)
    Transcript(you).prompt(f"Look in {you.home}/notes").call("Bash", {"command": "ls"}, "a-listing")
    you.run("sync")
    you.configure(log_tool_results=False)
    push(you, address)
    held = stored(address)
    assert "~/notes" in held and "a-listing" not in held and str(you.home) not in held


def test_rows_are_refused_for_a_session_that_another_account_pushed_first(you, address):
    session = work(you)
    push(you, address)
    forged = Sql("INSERT INTO _message (_session_id, pushed_by) SELECT ?, ?", (session.id, "other"))
    unclaimed = Sql("INSERT INTO _message (_session_id) SELECT ?", ("claude:unclaimed",))
    reassigned = Sql(
        "ALTER TABLE _claim UPDATE pushed_by = 'other' WHERE 1 SETTINGS mutations_sync = 1"
    )
    added = Sql("INSERT INTO _message (_session_id) SELECT ?", (session.id,))
    with connected(address) as db:
        db.command(reassigned)
        for statement in (forged, unclaimed, added):
            with pytest.raises(RefusedError, match="VIOLATED_CONSTRAINT"):
                db.command(statement)
    session.prompt("More")
    assert "Left out 1 session that another account pushed first" in push(you, address).stdout


def test_a_newer_schema_is_refused_untouched(you, address):
    session = work(you)
    push(you, address)
    with connected(address) as db:
        db.command(Sql("CREATE OR REPLACE VIEW _schema AS SELECT 99 AS version"))
    before = stored(address)
    session.prompt("More")
    for done in (push(you, address, code=1), you.run("log", "--remote", address, code=1)):
        assert "is from a newer agentlog" in done.stderr
    assert stored(address) == before
