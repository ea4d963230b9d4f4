"""Commands that run at the same time."""

import os
import sqlite3
from contextlib import closing

import pytest

from agentlog_hooks.agents.claude import store
from agentlog_hooks.capture import Capturer
from agentlog_query.sqlite.maintenance import integrity_faults
from agentlog_query.warehouse import Warehouse
from agentlog_writer.appending.recorder import Recorder
from agentlog_writer.home import default_home
from agentlog_writer.home.locks import FileLock
from agentlog_writer.home.removals import Removal
from benchmarks.corpus import write_history
from faults.agent import finish, listed, start
from faults.world import World, differences
from support.transcripts import Transcript, add_log


def connection():
    return closing(sqlite3.connect(default_home().warehouse, isolation_level=None))


def test_syncs_at_once_do_no_harm_and_reads_go_on(sandbox, is_long):
    sandbox.run("init", "--agent", "claude")
    write_history(sandbox.home, megabytes=40 if is_long else 2, seed=1)
    world = World(sandbox)
    world.write_stores(1)
    world.save("empty")
    sandbox.run("sync")
    expected = world.state()
    world.restore("empty")
    syncs = [start(sandbox, "sync") for _ in range(3)]
    counts = []
    while not counts or any(sync.poll() is None for sync in syncs):
        counts += sandbox.sql("SELECT count(*) FROM message")
    for sync in syncs:
        finish(sync)
    assert counts == sorted(counts)
    assert differences(world.state(), expected) == []


@pytest.mark.parametrize("is_sync", [True, False])
def test_a_read_answers_during_a_long_write_transaction(sandbox, is_sync):
    session = Transcript(sandbox).prompt("indexed")
    sandbox.run("sync")
    add_log(sandbox)
    with (
        connection() as db,
        FileLock(default_home().sync_lock if is_sync else sandbox.folder / "other"),
    ):
        db.execute("BEGIN IMMEDIATE")
        db.execute("DELETE FROM session")
        done = sandbox.run("log")
    assert session.short in done.stdout and "may be missing" in done.stderr
    assert len(listed(sandbox)) == 2


@pytest.mark.parametrize("command", ["forget", "redact"])
def test_bytes_that_a_reader_holds_are_reported_and_go_when_it_ends(sandbox, command):
    session = Transcript(sandbox).prompt("log in with zqopensesame")
    sandbox.run("sync")
    arguments = [session.short, "--yes"] if command == "forget" else ["--secret", "zqopensesame"]
    with connection() as db:
        db.execute("BEGIN")
        db.execute("SELECT * FROM part").fetchall()
        assert "still on disk" in sandbox.run(command, *arguments, code=1).stderr
        assert sandbox.rows("search", "zqopensesame") == []
        db.execute("COMMIT")
        sandbox.run("log")
        assert sandbox.files_holding("zqopensesame") == []


@pytest.mark.parametrize("forgets_first", [True, False])
def test_a_hook_that_races_forget_leaves_nothing(sandbox, agent, monkeypatch, forgets_first):
    """The hook is past its own check, and about to begin a new subagent's log."""
    agent.say("zqprivate")
    sandbox.run("log")
    agent.transcript.subagent("a1234567890").prompt("zqprivate").reply("zqprivate")
    rivals = []

    def write(recorder, records, write=Recorder.write):
        sizes = {} if forgets_first else write(recorder, records)
        if not rivals and recorder.session_id != agent.id:
            Removal(agent.id, 1, through=None).save(default_home())
            rivals.append(start(sandbox, "log", "--global"))
        return write(recorder, records) if forgets_first else sizes

    monkeypatch.setattr(Recorder, "write", write)
    for source in store.sources(None):
        Capturer().capture(source)
    finish(*rivals)
    assert sandbox.files_holding("zqprivate") == []
    with Warehouse() as warehouse:
        assert integrity_faults(warehouse) == []


def test_forget_leaves_nothing_that_tells_of_the_session_but_its_id(sandbox, agent):
    sandbox.configure(log_tool_calls=False)
    (sandbox.repo / ".agentlog" / "config.json").write_text('{"log_tool_calls": false}')
    agent.transcript.call("Bash", {"command": "true"})
    agent.say("one")
    sandbox.run("sync")
    assert list(sandbox.agentlog_home.glob("withheld/*"))
    sandbox.run("forget", agent.short, "--yes")
    for _ in range(2):
        holding = sandbox.files_holding(agent.transcript.native)
        assert {path.parent.name for path in holding} == {"removed", ".agentlog"}
        assert sandbox.sql("SELECT * FROM source_state") == []
        assert not list(sandbox.agentlog_home.glob("withheld/*"))
        agent.transcript.call("Bash", {"command": "true"})
        agent.hook()
        sandbox.run("sync")


def test_two_removals_within_one_tick_of_the_clock_both_take_effect(sandbox):
    sessions = [Transcript(sandbox).prompt("zqprivate") for _ in range(2)]
    sandbox.run("sync")
    for session in sessions:
        Removal(session.id, 1, through=None).save(default_home())
        os.utime(default_home().removals.folder, (1, 1))
        assert session.id not in listed(sandbox)
    assert sandbox.files_holding("zqprivate") == []
