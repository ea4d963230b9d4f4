"""An agent that has only a store and an adapter works in every command."""

import json
from pathlib import Path

import pytest

from agentlog_format import UserMsg
from agentlog_format.times import now_ms
from support.waiting import wait_until
from web.served import serving


@pytest.fixture
def write_session(sandbox):
    """Add the made-up agent, and return a function that writes its one session."""
    sandbox.fork_server = None
    sandbox.env["PYTHONPATH"] = str(Path(__file__).with_name("hookless"))
    sandbox.env["PYTHONDONTWRITEBYTECODE"] = "1"
    path = sandbox.home / ".notepad" / "0a1b2c3d.json"
    path.parent.mkdir()

    def write(*prompts):
        path.write_text(json.dumps({"cwd": str(sandbox.repo), "at": now_ms(), "prompts": prompts}))

    return write


def prompts(sandbox):
    return [record.content for record in sandbox.records() if isinstance(record, UserMsg)]


def test_it_is_set_up_imported_checked_and_stopped(sandbox, write_session):
    assert sandbox.run("init").stdout.splitlines() == [
        "Detected: notepad",
        "Initialized .agentlog/",
        "Added .agentlog/ to .gitignore",
        "notepad: it has no hooks; `agentlog sync` imports its sessions",
    ]
    write_session("first")
    assert sandbox.run("sync").stdout == "notepad: 1 session, 1 updated, 1 new record\n"
    [status] = sandbox.rows("status")
    assert (status["recording"], status["problems"], status["stats"]["sessions"]) == (True, [], 1)
    sandbox.run("doctor")
    sandbox.run("stop")
    assert prompts(sandbox) == ["first"]


def test_the_page_imports_what_it_writes(sandbox, write_session):
    write_session("first")
    sandbox.run("sync")
    with serving(sandbox.repo, sandbox.env) as site:
        write_session("first", "second")
        wait_until(lambda: site.ask("/revision") and prompts(sandbox) == ["first", "second"])
