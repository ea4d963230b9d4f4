"""For every agent, a damaged line or row costs itself at most, and is counted."""

import json
import re

import pytest

from agentlog_format import UserMsg
from agents.account import Account
from agents.case_opencode import database, databases
from agents.conformance import capture_all, install, load_cases
from hard_input.mutations import damage_files

CASES = load_cases()


def timed(text):
    return lambda line: re.sub(r'"timestamp": ?"[^"]*"', f'"timestamp":{text}', line)


LOST = {
    "torn": lambda line: line[:-9],
    "no JSON": lambda line: "\x00\x1b not json",
    "too deep to decode": lambda line: line[:-1] + ',"deep":' + "[" * 200_000 + "}",
    "year 1": timed('"0001-01-01T00:00:00+14:00"'),
    "year 9999": timed('"9999-12-31T23:59:59Z"'),
    "a list for a time": timed("[]"),
}
MENDED = {
    "no zone": lambda line: re.sub(r'("timestamp": ?"[^"]*)Z"', r'\1"', line),
    "BOM": lambda line: "\ufeff" + line,
    "NULs before it": lambda line: "\0" * 50 + line,
    "CRLF": lambda line: line + "\r",
    "NaN": lambda line: line[:-1] + ',"odd":NaN}',
    "huge integer": lambda line: line[:-1] + f',"odd":{"9" * 400}}}',
}


def import_with(sandbox, agent, change):
    """Change the lines that hold the planted reply. Return the damage, the logs and the truth."""
    fixture, planted = next(iter(CASES[agent].PLANTED.items()))
    install(fixture, sandbox.home)

    def of_the_reply(line):
        return change(line) if planted.reply in line else line

    for db in databases(sandbox.home):
        for row, data in db.execute("SELECT rowid, data FROM part").fetchall():
            new = of_the_reply(data).encode()
            db.execute("UPDATE part SET data = ? WHERE rowid = ?", (new, row))
    damage_files(sandbox.home, of_the_reply)
    damaged = sum(outcome.damaged for outcome in capture_all(agent))
    return damaged, Account(sandbox.agentlog_home).truth(), CASES[agent].TRUTHS[fixture]


@pytest.mark.parametrize("damage", LOST)
@pytest.mark.parametrize("agent", [each for each in CASES if each not in ("cline", "vscode")])
def test_a_lost_reply_is_counted_and_the_others_stay(sandbox, agent, damage):
    if agent in ("opencode", "kilo", "cursor") and ("year" in damage or "time" in damage):
        pytest.skip("a reply's text is stored without a time")
    damaged, logged, truth = import_with(sandbox, agent, LOST[damage])
    assert damaged >= 1
    assert (logged.prompts, logged.replies) == (truth.prompts, truth.replies - 1)


@pytest.mark.parametrize("damage", ["torn", "no JSON", "too deep to decode"])
def test_a_lost_line_of_vs_code_costs_at_most_its_turn(sandbox, damage):
    damaged, logged, truth = import_with(sandbox, "vscode", LOST[damage])
    assert damaged >= 1
    # The lost lines also hold a subagent's task and answer.
    assert (logged.prompts, logged.replies) == (truth.prompts - 1, truth.replies - 2)


def test_a_torn_document_of_cline_keeps_its_whole_messages(sandbox):
    damaged, logged, truth = import_with(sandbox, "cline", lambda text: text[: len(text) // 2])
    assert damaged == 1
    assert logged.prompts == truth.prompts and 0 < logged.calls < truth.calls


@pytest.mark.parametrize("oddity", MENDED)
@pytest.mark.parametrize("agent", CASES)
def test_a_line_that_can_be_mended_loses_nothing(sandbox, agent, oddity):
    damaged, logged, truth = import_with(sandbox, agent, MENDED[oddity])
    assert (damaged, logged[:-1]) == (0, truth[:-1])


@pytest.mark.parametrize("time", [-1, 2**62, "noon"])
def test_an_opencode_row_with_an_absurd_time_takes_its_neighbours(sandbox, time):
    install("opencode-tools", sandbox.home)
    with database(sandbox.home) as db:
        db.execute("UPDATE session SET time_created = ?1, time_updated = ?1", [time])
        db.execute("UPDATE message SET time_created = ? WHERE rowid = 3", [time])
    capture_all("opencode")
    truth = CASES["opencode"].TRUTHS["opencode-tools"]
    assert Account(sandbox.agentlog_home).truth()[:-1] == truth[:-1]


@pytest.mark.parametrize("agent", CASES)
def test_odd_characters_stay_in_a_prompt_or_are_mended(sandbox, agent):
    fixture, planted = next(iter(CASES[agent].PLANTED.items()))
    install(fixture, sandbox.home)
    odd = planted.prompt + " a\u2028b\x85c" + json.dumps("\0d\ud800e")[1:-1]
    damage_files(sandbox.home, lambda line: line.replace(planted.prompt, odd))
    for db in databases(sandbox.home):
        db.execute("UPDATE part SET data = replace(data, ?, ?)", (planted.prompt, odd))
    assert sum(outcome.damaged for outcome in capture_all(agent)) == 0
    prompts = Account(sandbox.agentlog_home).texts(UserMsg)
    assert sum(" a\u2028b\x85c\0d?e" in prompt for prompt in prompts) == 1
