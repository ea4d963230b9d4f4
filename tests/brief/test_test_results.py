"""A brief says that tests passed only if the log proves it of the code as it was left."""

import itertools
import os
import random
import subprocess

import pytest

from agentlog_query.briefing.commands import actions_of
from support.timed_log import TimedLog

LINES = [
    ("pytest -q", 0, "passed"),
    ("cd api && uv run pytest 2>&1", 0, "passed"),
    ("mise run lint && mise run test", 0, "passed"),
    ("ruff format . && pytest && git commit -am Done", 0, "passed"),
    ("set -o pipefail; go test ./... | tail", 0, "passed"),
    ("bash -lc 'npm test'", 0, "passed"),
    ("cargo test", 101, "failed"),
    ("pytest | tail -5", 0, "unknown"),
    ("pytest | grep FAIL", 1, "unknown"),
    ("pytest || true", 0, "unknown"),
    ("pytest; echo $?", 0, "unknown"),
    ("pytest\ngit status", 0, "unknown"),
    ("pytest &", 0, "unknown"),
    ("! pytest", 0, "unknown"),
    ("echo $(pytest)", 0, "unknown"),
    ("bash -c 'npm test' | tail", 0, "unknown"),
    ("bash -c 'npm test | tail'", 0, "unknown"),
    ("if pytest; then echo fine; fi", 0, "unknown"),
    ("pytest", None, "unknown"),
    ("pytest && ruff format .", 0, "outdated"),
    ("pytest --collect-only", 0, None),
    ("echo pytest", 0, None),
]


def started(sandbox, native="0000aaaa", **header):
    log = TimedLog(sandbox, native, **header).prompt(0).reply(1)
    return log.call(2, 3, "Edit", file="a.py", op="modified", lines_delta=1)


def checks(sandbox, *arguments):
    return sandbox.rows("brief", "0000aaaa", *arguments)[0]["work"]["checks"]


def test_an_exit_code_counts_only_where_it_is_the_tests_own(sandbox):
    for number, (line, code, _) in enumerate(LINES):
        started(sandbox, f"{number:08}").shell(10, 11, line, code)
    rows = sandbox.rows("brief", "since:2025-01-01", "--max-chars", 100_000)[:-1]
    found = {row["short_id"]: [c["outcome"] for c in row["work"]["checks"]] for row in rows}
    for number, (line, _, outcome) in enumerate(LINES):
        assert found[f"{number:08}"] == [outcome] * bool(outcome), line


@pytest.mark.skipif(os.name != "posix", reason="asks a POSIX shell")
def test_a_decisive_step_has_run_and_succeeded_whenever_the_shell_exits_0():
    chance, cases = random.Random(1), []
    for _ in range(300):
        steps = [f"step {number}" for number in range(3)]
        if chance.random() < 0.3:
            first = chance.randrange(3)
            steps[first] = f"( {steps[first]}"
            steps[chance.randrange(first, 3)] += " )"
        joins = chance.choices(["&&", "&&", "||", "|", ";", "\n", "&&\n"], k=2)
        line = f"{steps[0]} {joins[0]} {steps[1]} {joins[1]} {steps[2]}"
        cases.append(chance.choice(["", "", "set -o pipefail; "]) + line)
    runs = list(itertools.product(cases, ["000", "100", "010", "001"]))
    script = "step() { [ ${codes:$1:1} = 0 ] && printf $1 >&3; }; exec 3>&1\n"
    script += "".join(f'codes={codes}; ( {line} ); echo " $?"\n' for line, codes in runs)
    printed = subprocess.run(["bash"], input=script, capture_output=True, text=True).stdout
    assert len(printed.splitlines()) == len(runs)
    for (line, _), result in zip(runs, printed.splitlines()):
        succeeded, code = result.split(" ")
        decisive = [a.step for a in actions_of(line) if a.is_decisive and a.step.program == "step"]
        assert code != "0" or all(step.arguments[0] in succeeded for step in decisive), line


@pytest.mark.parametrize(
    ("afterwards", "caveat"),
    [
        (lambda log: log.call(20, 21, "Edit", file="b.py", op="created"), "1 file changed"),
        (lambda log: log.shell(20, 21, "sed -i s/a/b/ a.py"), "a later command"),
        (lambda log: log.shell(20, 21, "git rebase main"), "a later command"),
        (lambda log: log.shell(20, 21, "echo x > a.py"), "a later command"),
        (lambda log: log.add("event", 20, kind="changes-unknown"), "a later command"),
        (lambda log: log.shell(20, 21, "git checkout -b fix && git commit -am x && git push"), ""),
        (lambda log: log.call(20, 21, "Edit", file="/elsewhere/plan.md", op="created"), ""),
    ],
)
def test_a_later_change_puts_a_run_out_of_date(sandbox, afterwards, caveat):
    afterwards(started(sandbox).shell(10, 11, "pytest"))
    (check,) = checks(sandbox)
    assert check["outcome"] == ("outdated" if caveat else "passed")
    assert caveat in (check["caveat"] or "")


def test_so_does_a_change_by_hand_or_by_another_session(sandbox):
    started(sandbox).shell(10, 11, "pytest")
    (sandbox.repo / "a.py").write_text("edited")
    assert checks(sandbox)[0]["caveat"] == "exit code 0; files on disk are newer"
    assert checks(sandbox, "until:2025-03-10")[0]["outcome"] == "passed"
    TimedLog(sandbox, "0000bbbb").prompt(50).reply(51).call(52, 53, file="c.py", op="created")
    text = sandbox.run("brief", "0000aaaa").stdout
    assert "- Out of date: `pytest`" in text and "another session" in text and "Passed" not in text


def test_one_passing_test_does_not_hide_a_failing_suite(sandbox):
    log = started(sandbox).shell(8, 9, "pytest tests/test_b.py -x", 1).shell(10, 11, "pytest", 1)
    log.call(12, 13, "Edit", file="a.py", op="modified").shell(14, 15, "pytest tests/test_a.py")
    assert [(check["command"], check["outcome"]) for check in checks(sandbox)] == [
        ("pytest", "failed"),
        ("pytest tests/test_a.py", "passed"),
    ]
    log.shell(16, 17, "pytest")
    assert {check["outcome"] for check in checks(sandbox)} == {"passed"}
