"""A damaged warehouse is set aside, never deleted, and built again from the logs."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from agentlog_query.sqlite.damage import set_aside_files
from agentlog_query.sqlite.database import file_identity
from agentlog_query.sqlite.maintenance import set_aside
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home import default_home
from support.transcripts import Transcript, add_log
from warehouse.labels import add_model_labels

PAGE = 8192
LABELS = "SELECT value FROM label WHERE labeller = 'a-model'"


@pytest.fixture
def session(sandbox):
    session = Transcript(sandbox).prompt("remember me " + "and this " * 20_000)
    sandbox.run("sync")
    add_model_labels(("session", session.id, "a-model", 1, "goal", "paid for", 5))
    return session


def overwrite(offset, content):
    with default_home().warehouse.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def damage_table(name):
    with Warehouse() as warehouse:
        page = warehouse.value("SELECT rootpage FROM sqlite_master WHERE name = ?", (name,))
    overwrite((page - 1) * PAGE, b"\xff" * PAGE)


def truncate():
    default_home().warehouse.write_bytes(default_home().warehouse.read_bytes()[: -3 * PAGE - 100])


def assert_whole(sandbox):
    assert len(sandbox.rows("search", "remember")) == 1
    assert sandbox.sql(LABELS) == [("paid for",)]
    assert "set aside" in sandbox.run("doctor").stdout
    assert len(set_aside_files(default_home())) == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda: overwrite(0, b"\xff" * 100),
        truncate,
        lambda: damage_table("index_state"),
        lambda: damage_table("log_file"),
    ],
    ids=["header", "truncated", "page met on opening", "page met on refresh"],
)
def test_damage_that_is_met_before_the_query_costs_no_answer(sandbox, session, damage):
    damage()
    damaged = default_home().warehouse.read_bytes()
    assert "--rebuild" in sandbox.run("doctor", code=1).stderr
    add_log(sandbox)
    done = sandbox.run("search", "remember")
    assert "remember me" in done.stdout and "damaged" in done.stderr
    assert_whole(sandbox)
    assert len(set_aside_files(default_home())[0].read_bytes()) >= len(damaged)


@pytest.mark.parametrize("command", [["search", "remember"], ["sql", "SELECT text FROM part"]])
def test_damage_that_is_met_mid_query_is_mended_for_the_next(sandbox, session, command):
    damage_table("part_stored")
    assert "run this again" in sandbox.run(*command, code=1).stderr
    assert_whole(sandbox)


def test_a_bad_query_is_not_taken_for_damage(sandbox, session):
    for query in ("SELECT json('{')", "ATTACH 'x' AS x", "SELECT * FROM part_fts('a AND')"):
        sandbox.run("sql", query, code=1)
    assert set_aside_files(default_home()) == []


def test_sync_goes_on_in_the_new_warehouse(sandbox, session):
    damage_table("source_state")
    session.prompt("later")
    sandbox.run("sync")
    assert len(sandbox.rows("search", "later")) == 1
    assert_whole(sandbox)


def test_processes_that_find_damage_at_once_set_aside_one_file(sandbox, session):
    damage_table("index_state")
    damaged = file_identity(default_home().warehouse)
    with ThreadPoolExecutor(4) as pool:
        for done in pool.map(lambda _: sandbox.run("search", "remember"), range(4)):
            assert "remember me" in done.stdout or "may be missing" in done.stderr
    assert set_aside(default_home(), damaged) is None
    assert_whole(sandbox)


@pytest.mark.parametrize("offset", [0, 40, 3 * PAGE])
def test_a_damaged_write_ahead_log_loses_nothing(sandbox, session, tmp_path, offset):
    path, saved = default_home().warehouse, {}
    with closing(sqlite3.connect(path)) as db:
        # While a connection is open, what others commit stays in the WAL.
        db.execute("SELECT 1 FROM session").fetchall()
        session.prompt("later")
        sandbox.run("sync")
        for name in (path, f"{path}-wal"):
            saved[name] = shutil.copy(name, tmp_path)
    for name, copy in saved.items():
        shutil.copy(copy, name)
    with open(f"{path}-wal", "r+b") as wal:
        wal.seek(offset)
        wal.write(b"\xff" * 64)
    assert len(sandbox.rows("search", "later")) == 1
    assert sandbox.sql(LABELS) == [("paid for",)]
    sandbox.run("doctor")


def test_labels_are_carried_over_even_if_the_rebuild_was_killed(sandbox, session):
    set_aside(default_home(), file_identity(default_home().warehouse))
    assert_whole(sandbox)


def test_forget_leaves_no_byte_in_a_warehouse_that_it_finds_damaged(sandbox, session):
    private = Transcript(sandbox).prompt("zqprivate")
    sandbox.run("sync")
    damage_table("harness")
    sandbox.run("forget", private.short, "--yes")
    assert sandbox.files_holding("zqprivate") == []
    assert len(sandbox.rows("search", "remember")) == 1
    assert sandbox.sql(LABELS) == [("paid for",)]
