import json
import os
import stat
from pathlib import Path

import pytest

from agentlog_format import ToolCall, UserMsg, read_log, validate_log
from agentlog_format.times import now
from agentlog_writer import InvalidRecordError, LockTimeoutError, Session, append_record
from agentlog_writer.home.locks import FileLock, folder_lock

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"


@pytest.fixture
def log(sandbox):
    return sandbox.repo / ".agentlog" / "sessions" / "log.jsonl"


def lines(log):
    return [json.loads(line) for line in log.read_bytes().splitlines()]


def test_mappings_and_records_are_appended_as_valid_lines(log):
    append_record(log, {"type": "user_msg", "content": "one", "mine": 1})
    append_record(str(log), UserMsg(t=now(), content="two"))
    append_record(log, {"type": "my_own", "n": 3})
    assert validate_log(log) == []
    assert [(r["v"], r.get("content"), r.get("mine"), r.get("n")) for r in lines(log)] == [
        (1, "one", 1, None),
        (1, "two", None, None),
        (1, None, None, 3),
    ]


@pytest.mark.skipif(os.name != "posix", reason="file modes are POSIX")
def test_logs_and_their_folders_are_private(log):
    append_record(log, {"type": "user_msg", "content": "one"})
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (log, log.parent, log.parent.parent)]
    assert modes == [0o600, 0o700, 0o700]


def test_a_torn_last_line_does_not_swallow_the_next_record(log):
    log.parent.mkdir(parents=True)
    log.write_bytes(b'{"v":1,"type":"user_msg","t":"2025-')
    append_record(log, {"type": "user_msg", "content": "whole"})
    assert json.loads(log.read_bytes().splitlines()[1])["content"] == "whole"


@pytest.mark.parametrize(
    "record",
    [
        {"content": "no type"},
        {"type": "user_msg", "content": 5},
        {"type": "user_msg", "t": "yesterday"},
        {"type": "tool_call"},
        {"type": "tool_call", "tool": "x", "input": {"value": object()}},
    ],
)
def test_an_invalid_record_is_refused_and_nothing_is_written(log, record):
    with pytest.raises(InvalidRecordError):
        append_record(log, record)
    assert not log.exists()


def test_a_session_refuses_a_value_that_is_not_json(sandbox):
    with pytest.raises(InvalidRecordError, match="only JSON values"):
        Session("mine", cwd=sandbox.repo).tool_call("x", input={"value": object()})
    assert sandbox.logs() == []


def test_undecodable_text_is_mended(log):
    append_record(log, {"type": "user_msg", "content": "a\udcffb"})
    with Session("mine", cwd=log.parents[2]) as session:
        session.user("c\udcffd")
    (other,) = Path.home().glob(".agentlog/sessions/*.jsonl")
    prompts = [r.content for path in (log, other) for r in read_log(path) if isinstance(r, UserMsg)]
    assert prompts == ["a?b", "c?d"]


def test_the_wait_for_a_lock_is_bounded(log):
    with folder_lock(log.parent), pytest.raises(LockTimeoutError, match=r"\.lock"):
        FileLock(log.parent / ".lock", wait=0.05).__enter__()


def test_secrets_are_replaced_before_text_is_cut(sandbox, log):
    sandbox.configure(content_max_chars=20)
    append_record(log, {"type": "user_msg", "content": f"use {TOKEN} for the deploy"})
    (record,) = lines(log)
    assert record["content"].startswith("use [REDACTED") and len(record["content"]) == 20


def test_tool_output_is_left_out_until_the_config_asks_for_it(sandbox, log):
    call = {"type": "tool_call", "tool": "run", "result": "printed", "stdout": "printed"}
    append_record(log, call)
    sandbox.configure(log_tool_results=True)
    append_record(log, call)
    assert [(r.get("result"), r.get("stdout"), r["result_chars"]) for r in lines(log)] == [
        (None, None, 7),
        ("printed", "printed", 7),
    ]


def test_an_agent_of_your_own_is_logged_and_read_back(sandbox):
    sandbox.run("init")
    with Session("my-agent", cwd=sandbox.repo) as log:
        log.user("add a login page")
        log.tool_call("write_file", file=sandbox.repo / "login.py", op="created", lines_delta=40)
        log.assistant("Added login.py.", model="gpt-5", tokens_input=900, tokens_output=70)
    (session,) = sandbox.rows("log")
    assert (session["session"], session["files"], session["prompts"]) == (log.id, ["login.py"], 1)
    assert sandbox.sql("SELECT sum(tokens_input), max(model) FROM message") == [(900, "gpt-5")]
    assert [path.parent.parent.parent for path in sandbox.logs()] == [sandbox.repo]


def test_a_session_that_is_open_obeys_stop(sandbox):
    sandbox.run("init")
    with Session("my-agent", cwd=sandbox.repo) as log:
        log.tool_call("before")
        sandbox.run("stop")
        log.tool_call("after")
    assert [r.tool for r in sandbox.records() if isinstance(r, ToolCall)] == ["before"]


def test_a_resumed_session_is_one_session(sandbox):
    for text in ("first", "second"):
        with Session("my-agent", "conversation-1", cwd=sandbox.repo) as log:
            log.user(text)
    shown = sandbox.rows("show", "my-agent:conversation-1")
    assert [entry["text"] for entry in shown] == ["first", "second"]
