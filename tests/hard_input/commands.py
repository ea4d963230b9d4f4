"""Every read command, run in this process: a fuzzer cannot wait for hundreds of start-ups."""

import io
import json
import re
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

import pytest

from agentlog_cli.app import run
from agentlog_query.warehouse import Warehouse

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]")
_LISTS = [
    *("log", "log --global", "stats", "status", "search text", "search a", "search txet"),
    *(
        "log model:tex",
        "log has:failures",
        "sql SELECT/**/*FROM(session)",
        "prune --days 1 --preview",
    ),
    *(f"usage --by {group}" for group in ("day", "month", "model", "project", "session", "branch")),
    *("report all", "brief since:2000-01-01"),
]
_OF_SESSION = [
    *("show", "tree --root", "timeline", "resume", "export", "export --share"),
    *("export --format markdown", "export --format text --share", "brief", "brief --share"),
]


def agentlog(*arguments):
    """Return the exit code and the output of a command, which must not crash or send a control."""
    out, errors = io.StringIO(), io.StringIO()
    with (
        mock.patch("sys.argv", ["agentlog", *arguments]),
        redirect_stdout(out),
        redirect_stderr(errors),
        pytest.raises(SystemExit) as exit,
    ):
        run()
    printed = out.getvalue() + errors.getvalue()
    assert not _CONTROL.search(printed), (arguments, _CONTROL.split(printed)[0][-200:])
    if "--json" in arguments:
        for line in filter(None, out.getvalue().split("\n")):
            json.loads(line, parse_constant=pytest.fail)
    return exit.value.code, printed


def read_everything(files=()):
    """Run each read command on all that is logged, as text and as JSON."""
    assert agentlog("log", "--global")[0] == 0
    with Warehouse() as warehouse:
        sessions = [row[0] for row in warehouse.db.execute("SELECT id FROM session")]
    commands = [command.split() for command in _LISTS]
    commands += [[*command.split(), session] for command in _OF_SESSION for session in sessions]
    commands += [[command, file] for command in ("why", "blame") for file in files]
    for command in commands:
        for form in ((), ("--json",))[: 1 if command[0] in ("export", "prune") else 2]:
            code, printed = agentlog(*command, *form)
            assert code == 0 or command[0] == "resume", (command, printed[-300:])
