import os
import random
import struct
import subprocess
from unicodedata import east_asian_width

import pytest

from agentlog_cli.render.session_rows import session_rows
from agentlog_query.sessions import SessionInfo
from agentlog_writer import Session
from support.transcripts import Transcript


def columns(line):
    return sum(0 if c == "\u0301" else 1 + (east_asian_width(c) in "WF") for c in line)


def test_a_row_has_the_title_first_then_the_branch_and_the_cost(sandbox):
    sandbox.run("init")
    priced = {"model": "claude-sonnet-4-5", "tokens_input": 100_000, "tokens_output": 0}
    with Session("my-agent", "whole", cwd=sandbox.repo) as log:
        log.user("Fix the login form")
        for branch in ("main", "fix-login", "fix-login", "main", "fix-login", "other"):
            log.assistant("done", branch=branch, **priced)
    with Session("my-agent", "partial", cwd=sandbox.repo) as log:
        log.assistant("done", output_is_partial=True, **priced)
    done = sandbox.run("log", env={"COLUMNS": "80"})
    partial, whole = sorted(done.stdout.splitlines())
    assert whole.startswith("Fix the login form  whole") and "  fix-login   $1.80" in whole
    assert partial.startswith("(no title)") and "$0.30+" in partial
    assert "+ marks a lower bound" in done.stderr
    rows = {row["short_id"]: row for row in sandbox.rows("log")}
    fields = ("branch", "cost", "cost_is_lower_bound")
    assert [rows["whole"][name] for name in fields] == ["fix-login", 1.8, False]
    assert [rows["partial"][name] for name in fields] == [None, 0.3, True]


def test_the_person_is_shown_only_if_there_is_more_than_one(sandbox):
    sandbox.git("config", "--global", "user.email", "you@example.com")
    for number, name in enumerate(("you", "teammate")):
        with Session(
            "my-agent", cwd=sandbox.repo, user=f"{name}@example.com", user_name=name
        ) as log:
            log.user("work")
        assert ("  you  " in sandbox.run("log").stdout) == bool(number)
    assert "teammate" in sandbox.run("log", env={"COLUMNS": "60"}).stdout


def test_a_mistake_in_the_prices_hides_no_session(sandbox):
    Transcript(sandbox).prompt("walrus").reply("done")
    sandbox.run("sync")
    sandbox.configure(prices={"my-model": 3})
    done = sandbox.run("log")
    assert done.stdout.startswith("walrus") and "$" not in done.stdout and "prices" in done.stderr


def test_rows_fit_any_width_and_line_up():
    chance = random.Random(1)

    def text():
        return "".join(
            chance.choices(["a", "word ", "/", "数", "🎉", "e\u0301"], k=chance.randrange(60))
        )

    blank = SessionInfo._make([None] * len(SessionInfo._fields))
    for width in range(1, 260):
        sessions = [
            blank._replace(
                **{name: text() for name in ("title", "agent", "branch", "project_name")},
                session=str(number),
                short_id="def456ab",
                started_at=0,
                tool_calls=number,
                files=[text()],
            )
            for number in range(3)
        ]
        sessions[-1] = sessions[-1]._replace(model_summary=text() + "x")
        lines = list(session_rows(sessions, {}, {"0": text()}, width, with_project=True))
        assert len(lines) == 4 and max(map(columns, lines)) <= width
        if width >= len("def456ab"):
            assert len({columns(line[: line.index("def456ab")]) for line in lines[:3]}) == 1


@pytest.mark.skipif(os.name != "posix", reason="uses a pseudo-terminal")
def test_the_width_is_the_terminals_and_a_pipe_gets_120(sandbox):
    import fcntl
    import termios

    Transcript(sandbox).prompt("数据 " * 100).write_file("a.py", "x\n")
    sandbox.run("sync")
    env = {name: value for name, value in sandbox.env.items() if name != "COLUMNS"}
    reader, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 50, 0, 0))
    subprocess.run(
        ["agentlog", "log"],
        env={**env, "NO_COLOR": "1"},
        cwd=sandbox.repo,
        stdout=terminal,
        check=True,
    )
    shown = os.read(reader, 10_000).decode().rstrip()
    os.close(reader)
    os.close(terminal)
    piped = sandbox.run("log", env={"COLUMNS": ""}).stdout.rstrip()
    assert (columns(shown), columns(piped)) == (50, 120)
