"""Model labels have a file of their own, so that nothing done to the warehouse can lose them."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from agentlog_query.labelling import store
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home import default_home
from support.transcripts import Transcript
from warehouse.labels import add_model_labels
from warehouse.stored import LABEL, STORED, unpack

LABELS = "SELECT value FROM label WHERE labeller != 'rules' ORDER BY 1"
PAID = [("paid for zqgoal",)]


@pytest.fixture
def session(sandbox):
    session = Transcript(sandbox).prompt("remember me")
    sandbox.run("sync")
    add_model_labels(("session", session.id, "a-model", 1, "goal", "paid for zqgoal", 5))
    return session


def test_labels_outlive_a_deleted_warehouse(sandbox, session):
    default_home().warehouse.unlink()
    assert sandbox.sql(LABELS) == PAID


@pytest.mark.parametrize("version", [path.name for path in sorted(STORED.glob("v*"))])
@pytest.mark.parametrize("first_command", [["log"], ["doctor", "--rebuild"]])
def test_an_upgrade_moves_labels_into_the_file(sandbox, version, first_command):
    unpack(STORED / version, sandbox)
    sandbox.run(*first_command)
    default_home().warehouse.unlink()
    assert sandbox.sql(LABELS) == [(LABEL["value"],)]


@pytest.mark.parametrize(
    "content", [None, b"", b"not a database" * 1000], ids=["gone", "0", "junk"]
)
@pytest.mark.parametrize("first_command", [["log"], ["doctor", "--rebuild"]])
def test_a_lost_file_is_written_again_from_the_warehouse(sandbox, session, content, first_command):
    default_home().labels.unlink()
    if content is not None:
        default_home().labels.write_bytes(content)
    sandbox.run(*first_command)
    default_home().warehouse.unlink()
    assert sandbox.sql(LABELS) == PAID


def test_a_change_that_reached_only_the_file_is_copied(sandbox, session):
    with Warehouse() as warehouse, pytest.raises(KeyboardInterrupt), warehouse.writing():
        with store.changing_labels(warehouse) as execute:
            execute("UPDATE label SET value = 'newer' WHERE labeller = 'a-model'", ())
        raise KeyboardInterrupt
    assert sandbox.sql(LABELS) == [("newer",)]


@pytest.mark.parametrize(
    "command",
    [["forget", "--project", ".", "--yes"], ["prune", "--before", "2100-01-01", "--global"]],
)
def test_a_removal_leaves_no_byte_of_a_label(sandbox, session, command):
    sandbox.run(*command)
    assert sandbox.files_holding("zqgoal") == []


def test_redaction_leaves_no_byte_of_a_secret_in_a_label(sandbox):
    session = Transcript(sandbox).prompt("use zq-hidden-words-81")
    sandbox.run("sync")
    add_model_labels(("session", session.id, "a-model", 1, "goal", "use zq-hidden-words-81", 5))
    sandbox.run("redact", "--secret", "zq-hidden-words-81")
    assert sandbox.files_holding("zq-hidden-words-81") == []
    default_home().warehouse.unlink()
    ((value,),) = sandbox.sql(LABELS)
    assert value.startswith("use [")


def test_a_file_from_a_backup_does_not_bring_back_a_forgotten_session(sandbox, session, tmp_path):
    backup = shutil.copy(default_home().labels, tmp_path)
    sandbox.run("forget", session.short, "--yes")
    shutil.copy(backup, default_home().labels)
    assert sandbox.sql(LABELS) == []
    with closing(sqlite3.connect(default_home().labels)) as file:
        assert file.execute(LABELS).fetchall() == []


def test_a_user_without_labels_gets_no_file(sandbox):
    session = Transcript(sandbox).prompt("remember me")
    sandbox.run("sync")
    sandbox.run("forget", session.short, "--yes")
    assert not default_home().labels.exists()
