"""What holds for every command."""

import os
import subprocess

import click
import pytest

from agentlog_cli.app import cli
from agentlog_cli.command_groups import COMMAND_GROUPS
from support.transcripts import Transcript, add_log

COMMANDS = cli.list_commands(click.Context(cli))
HEAVY = {"msgspec", "rich", "portalocker", "rapidfuzz", "flask", "starlette", "mcp", "jinja2"}


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_to_paste(name):
    assert f"agentlog {name}" in cli.get_command(click.Context(cli), name).help.partition("\b")[2]


def test_every_command_is_in_one_group():
    grouped = [name for group in COMMAND_GROUPS.values() for name in group]
    assert [name for name in COMMANDS if grouped.count(name) != 1] == [], "see command_groups.py"


def test_help_lists_every_command_in_a_line_and_imports_none(sandbox):
    done = sandbox.run("--help", env={"PYTHONVERBOSE": "1", "COLUMNS": "80"})
    listed = done.stdout.partition("Start recording:")[2].rpartition("\n\n")[0].splitlines()
    assert sorted(line.split()[0] for line in listed if line.startswith(" ")) == COMMANDS
    assert "'agentlog_cli.app'" in done.stderr and "'agentlog_cli.commands." not in done.stderr


@pytest.mark.parametrize("arguments", [["serach"], ["log", "--days", "x"], ["show"], ["export"]])
def test_wrong_usage_is_one_line_and_exit_2(sandbox, arguments):
    done = sandbox.run(*arguments, code=2)
    assert done.stdout == "" and done.stderr.count("\n") == 1 and "--help" in done.stderr


@pytest.mark.parametrize("name", ["export", "forget", "prune", "show"])
def test_wrong_usage_points_to_the_commands_own_help(sandbox, name):
    assert f"`agentlog {name} --help`" in sandbox.run(name, code=2).stderr


def test_a_mistyped_command_gets_a_suggestion(sandbox):
    assert "did you mean search" in sandbox.run("serach", code=2).stderr


@pytest.mark.parametrize(
    "arguments",
    [["log"], ["search", "jwt"], ["recall", "why refacter"], ["show", "def4"], ["sync"]],
)
def test_a_command_with_nothing_to_index_imports_nothing_heavy(sandbox, arguments):
    add_log(sandbox)
    sandbox.run("sync")
    timings = sandbox.run(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
    assert "sqlite3" in imported and not imported & HEAVY


@pytest.mark.parametrize(
    ("arguments", "own"),
    [
        (["log"], {"sessions", "usage.totals"}),
        (["search", "jwt"], {"search"}),
        (["recall", "jwt"], {"recalling"}),
        (["show", "def4"], {"sessions", "conversation"}),
        (["usage"], {"usage.totals"}),
    ],
)
def test_a_read_imports_only_the_modules_of_its_own_questions(sandbox, arguments, own):
    questions = """sessions search conversation usage.totals reports provenance.why
        provenance.commits labelling sharing sqlite.watching recalling"""
    add_log(sandbox)
    sandbox.run("sync")
    timings = sandbox.run(*arguments, env={"PYTHONVERBOSE": "1"}).stderr
    assert {name for name in questions.split() if f"'agentlog_query.{name}'" in timings} == own


def test_output_is_utf_8_whatever_the_locale(sandbox):
    session = Transcript(sandbox).prompt("naïve 数据")
    sandbox.run("sync")
    ascii_locale = {"LANG": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert "naïve 数据" in sandbox.run("show", session.short, env=ascii_locale).stdout
    assert len(sandbox.rows("search", "数据", env=ascii_locale)) == 1


@pytest.mark.skipif(os.name != "posix", reason="uses a POSIX shell")
def test_a_closed_pipe_is_no_failure(sandbox):
    session = Transcript(sandbox).prompt("line\n" * 200_000)
    sandbox.run("sync")
    line = f"set -o pipefail; agentlog show {session.short} | head -n 1"
    done = subprocess.run(["bash", "-c", line], env=sandbox.env, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(os.name != "posix", reason="uses a pseudo-terminal")
@pytest.mark.parametrize(("variables", "is_coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_highlights_unless_no_color_is_set(sandbox, variables, is_coloured):
    add_log(sandbox)
    reader, terminal = os.openpty()
    command, env = ["agentlog", "search", "rs256"], {**sandbox.env, **variables}
    subprocess.run(command, cwd=sandbox.repo, env=env, stdout=terminal, check=True)
    shown = os.read(reader, 10_000)
    os.close(reader)
    os.close(terminal)
    assert (b"\x1b[1mRS256\x1b[0m" in shown, b"\x1b" in shown) == (is_coloured, is_coloured)


def test_the_shell_completes_session_ids(sandbox):
    add_log(sandbox)
    sandbox.run("log")
    assert "_AGENTLOG_COMPLETE" in sandbox.run("completion", "zsh").stdout
    asked = {
        "_AGENTLOG_COMPLETE": "bash_complete",
        "COMP_WORDS": "agentlog show de",
        "COMP_CWORD": "2",
    }
    assert sandbox.run(env=asked).stdout == "plain,def456ab\n"
