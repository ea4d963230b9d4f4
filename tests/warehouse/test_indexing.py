import random
import sqlite3
from contextlib import closing

import pytest

from agentlog_format import ToolCall
from agentlog_query.model.texts import call_text
from agentlog_query.sqlite.database import SCHEMA_VERSION, read_steps
from agentlog_query.warehouse import Warehouse
from agentlog_writer import append_record
from benchmarks.corpus import write_history
from support.timed_log import TimedLog, moment
from support.transcripts import SIMPLEST_LOG, Transcript, add_log
from warehouse.rows import rows_in


def indexed_rows():
    with Warehouse() as warehouse:
        warehouse.refresh()
        return rows_in(warehouse.path)


def check_steps_give_the_same_rows(sandbox, seed):
    """Let each log grow again, by random amounts. Return the rows."""
    at_once = indexed_rows()
    contents = {path: path.read_bytes() for path in sandbox.logs()}
    for path in (*contents, sandbox.agentlog_home / "warehouse.db"):
        path.unlink()
    rng = random.Random(seed)
    shares = {path: [*sorted(rng.random() for _ in range(8)), 1] for path in contents}
    for step in range(9):
        for path, content in contents.items():
            path.write_bytes(content[: int(len(content) * shares[path][step])])
        in_steps = indexed_rows()
    assert in_steps == at_once
    return at_once


@pytest.mark.parametrize("seed", range(3))
def test_indexing_in_steps_equals_indexing_at_once(sandbox, seed):
    sandbox.configure(log_tool_results=True)
    write_history(sandbox.home, megabytes=0.5, seed=seed)
    sandbox.run("sync")
    assert check_steps_give_the_same_rows(sandbox, seed)["tool_call"]


@pytest.mark.parametrize("seed", range(8))
def test_late_results_and_long_waits_are_indexed_alike_in_steps(sandbox, seed):
    rng = random.Random(seed)
    parent = TimedLog(sandbox, "parent")
    child = TimedLog(sandbox, "child", parent=parent.id, parent_call="task")
    parent.prompt(0).reply(1).call(2, 20_000, "Task", id="task", child=child.id)
    for log in (parent, child):
        at, running = 10, []
        for number in range(30):
            at += rng.choice((5, 5, 100, 2000))
            if rng.random() < 0.4:
                log.prompt(at)
            log.reply(at + 1)
            if rng.random() < 0.3:
                running.append(f"late{number}")
                log.call(at + 2, None, id=running[-1])
            else:
                log.shell(at + 2, at + rng.choice((3, 900)), "pytest", rng.randrange(2))
            if running and rng.random() < 0.3:
                log.add("tool_result", at + 4, call=running.pop(0), ended=moment(at + 4))
    assert check_steps_give_the_same_rows(sandbox, seed)["link"]
    assert sandbox.sql("SELECT max(waited_ms) > 0 FROM tool_call") == [(1,)]


def test_a_copied_message_that_comes_in_two_steps_is_counted_once(sandbox):
    logs = [TimedLog(sandbox, name) for name in ("original", "fork")]
    for log in logs:
        log.add("user_msg", 1, id="prompt", content="go")
        log.add("reasoning", 2, id="first", message="reply", content="hm")
    logs[0].add("assistant_msg", 3, id="second", message="reply", content="done")
    indexed_rows()
    logs[1].add("assistant_msg", 3, id="second", message="reply", content="done")
    assert sorted(part[-2] for part in indexed_rows()["part"]) == ["done", "go", "hm"]


@pytest.mark.parametrize("given", [{"a": "x\0y"}, {"a": ["é", {"b": ""}], "n": 1}, {}, {"n": 1}])
def test_a_calls_text_is_its_name_and_the_texts_of_its_input(sandbox, given):
    TimedLog(sandbox, "one").reply(1).call(2, 3, input=given)
    (call,) = (record for record in sandbox.records() if isinstance(record, ToolCall))
    assert sandbox.sql("SELECT text FROM part WHERE kind = 'tool_call'") == [(call_text(call),)]


def test_a_repository_log_that_vanishes_or_shrinks_loses_nothing(sandbox):
    log = add_log(sandbox)
    shown = sandbox.run("show", "def4").stdout
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:2]))
    assert sandbox.run("show", "def4").stdout == shown
    log.unlink()
    (sandbox.agentlog_home / "warehouse.db").unlink()
    assert sandbox.run("show", "def4").stdout == shown
    assert sandbox.run("export", "def4").stdout.encode() == SIMPLEST_LOG.read_bytes()


def test_a_log_that_git_rewrites_is_not_doubled(sandbox):
    log = add_log(sandbox)
    sandbox.run("log")
    added = b'{"v":1,"type":"user_msg","t":"2025-03-10T15:00:00Z","content":"more"}\n'
    log.write_bytes((log.read_bytes() + added).replace(b"\n", b"\r\n"))
    assert sandbox.sql("SELECT count(*) FROM message WHERE actor = 'user'") == [(2,)]
    assert sandbox.sql("SELECT count(*) FROM tool_call") == [(2,)]


def test_two_branches_that_append_to_a_committed_log_merge_cleanly(sandbox):
    sandbox.configure(gitignore=False)
    sandbox.run("init")
    log = add_log(sandbox)
    sandbox.git("add", "-A")
    sandbox.git("commit", "-qm", "base")
    for branch in ("one", "two"):
        sandbox.git("checkout", "-qb", branch, "main")
        with log.open("a") as stream:
            stream.write(
                f'{{"v":1,"type":"user_msg","t":"2025-03-11T00:00:00Z","content":"{branch}"}}\n'
            )
        sandbox.git("commit", "-qam", branch)
        sandbox.run("log")
    sandbox.git("merge", "-q", "one")
    assert [entry["text"] for entry in sandbox.rows("show", "def4")][-2:] == ["one", "two"]
    assert sandbox.rows("log")[0]["prompts"] == 3


def test_a_repeated_prompt_is_kept_and_damage_is_counted(sandbox):
    line = b'{"v":1,"type":"user_msg","t":"2025-03-10T15:00:00Z","content":"yes"}\n'
    add_log(sandbox, line + b"garbage\n" + line, "2025-03-10_150000000000_mine_12345678.jsonl")
    add_log(sandbox, b"nothing but garbage\n", "other.jsonl")
    assert [(row["session"], row["prompts"]) for row in sandbox.rows("log")] == [
        ("mine:12345678", 2)
    ]
    assert sandbox.rows("stats")[0]["damaged_lines"] == 2


def test_a_session_outlives_its_transcript(sandbox):
    session = Transcript(sandbox).prompt("remember me")
    sandbox.run("sync")
    session.path.unlink()
    sandbox.run("sync")
    sandbox.run("doctor", "--rebuild")
    assert len(sandbox.rows("search", "remember")) == 1


def test_a_warehouse_from_a_newer_release_is_refused_untouched(sandbox):
    assert len(read_steps()) == SCHEMA_VERSION
    sandbox.run("log")
    path = sandbox.agentlog_home / "warehouse.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {SCHEMA_VERSION + 1}")
    before = path.read_bytes()
    for command in (["log"], ["sync"], ["doctor", "--rebuild"]):
        assert "newer agentlog" in sandbox.run(*command, code=1).stderr
    assert path.read_bytes() == before


def test_appends_and_new_logs_are_noticed_among_many_logs(sandbox):
    logs = [
        add_log(sandbox, [{"type": "user_msg", "content": "a"}], f"{n}.jsonl") for n in range(600)
    ]
    count = "SELECT count(*) FROM message"
    assert sandbox.sql(count) == [(600,)]
    for expected in (601, 602):
        append_record(logs[0], {"type": "user_msg", "content": "more"})
        assert sandbox.sql(count) == [(expected,)]
    add_log(sandbox, [{"type": "user_msg", "content": "a"}], "new.jsonl")
    assert sandbox.sql(count) == [(603,)]
