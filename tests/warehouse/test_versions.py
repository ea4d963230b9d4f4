"""What earlier releases stored still opens, and a migration is all or nothing."""

import sqlite3
from contextlib import closing

import pytest

from agentlog_query.sqlite import database
from agentlog_query.sqlite.index.indexer import SESSION_TABLES
from agentlog_query.sqlite.schema import TABLES
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home import default_home
from warehouse.stored import LABEL, STORED, unpack

each_version = pytest.mark.parametrize("version", [path.name for path in sorted(STORED.glob("v*"))])
COUNTS = """
    SELECT count(*), count(DISTINCT harness), (SELECT count(*) FROM tool_call),
        (SELECT sum(tokens_output) FROM message) FROM session
"""
LABELS = "SELECT labeller, version, name, value FROM label WHERE labeller != 'rules'"


def schema():
    with Warehouse() as opened:
        return {
            name: [row[1:] for row in opened.db.execute(f"PRAGMA table_info({name})")]
            for (name,) in opened.db.execute("SELECT name FROM sqlite_master").fetchall()
        }


@each_version
def test_a_stored_warehouse_and_its_logs_give_the_same_answers(sandbox, version):
    unpack(STORED / version, sandbox)
    with closing(sqlite3.connect(default_home().warehouse)) as db:
        counts = db.execute(COUNTS).fetchall()
    assert counts[0][1] == 5
    for command in (["doctor"], ["doctor", "--rebuild"]):
        assert "0 damaged lines, 0 unknown records" in sandbox.run(*command).stdout
        assert sandbox.sql(COUNTS) == counts
        assert sandbox.sql(LABELS) == [tuple(LABEL.values())]
        assert sandbox.rows("search", "exercise the tools")


@each_version
def test_a_stored_warehouse_migrates_to_the_schema_of_a_new_one(sandbox, version):
    unpack(STORED / version, sandbox)
    migrated = schema()
    default_home().warehouse.unlink()
    assert migrated == schema(), "a released step in migrations/ must not change"


def test_the_migrations_build_the_tables_that_the_docs_describe(sandbox):
    built = {name: {column[0] for column in columns} for name, columns in schema().items()}
    internal = {name for name in built if name.startswith(("part_", "passage_fts_"))} - {"part_fts"}
    tables = {name for name, columns in built.items() if columns} - internal
    assert tables == TABLES.keys() - {"request_cost"}
    for name in tables:
        assert TABLES[name].notes.keys() <= built[name]


def test_deleting_a_session_covers_every_table_of_its_rows(sandbox):
    keyed = {name for name, columns in schema().items() if "session_id" in (c[0] for c in columns)}
    assert keyed - set(SESSION_TABLES) == {
        "labelled_call",
        "label_input",
        "forgotten",
        "part",
        "passage_session",
    }


def test_a_step_that_fails_changes_nothing_and_one_that_works_runs_once(sandbox, monkeypatch):
    unpack(STORED / "v1", sandbox)
    step = ["UPDATE label SET version = version + 1", "ALTER TABLE label ADD COLUMN added", "oops"]
    steps = [*database.read_steps(), step]
    monkeypatch.setattr(database, "read_steps", lambda: steps)
    monkeypatch.setattr(database, "SCHEMA_VERSION", len(steps))
    with pytest.raises(sqlite3.OperationalError):
        Warehouse()
    step.pop()
    for _ in range(2):
        with Warehouse() as opened:
            assert opened.db.execute(LABELS).fetchone()[1] == LABEL["version"] + 1
            assert opened.db.execute("SELECT added FROM label").fetchone() == (None,)
