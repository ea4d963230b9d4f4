"""Whatever one value of a transcript or a log is, the rest is imported and can be read."""

import json
import shutil
from functools import partial
from random import Random

import pytest

from agentlog_format import validate_log
from agentlog_format.jsonl import LineDecoder
from agentlog_query.warehouse import Warehouse
from agents.case_opencode import DATA, databases
from agents.conformance import capture_all, fixture_with_subagent, install, load_cases
from hard_input.commands import read_everything
from hard_input.mutations import CONTROLS, EFFORT, damage_files, mutated, with_text_added

CASES = load_cases()
FIXTURES = [name for case in CASES.values() for name in case.TRUTHS if "compressed" not in name]
_ODD_CELLS = [None, "", "text", b"\xff", -1, 0, 1.5, 2**63 - 1, "/a\0b", CONTROLS]


def now_and_then(random, share):
    return lambda text: mutated(text, random) if random.random() < share else text


def damage_tables(home, random, share):
    for db in databases(home):
        db.execute("PRAGMA synchronous = OFF")
        names = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        for (table,) in names:
            rows = db.execute(f"SELECT rowid, * FROM {table}")
            columns = [column[0] for column in rows.description]
            for row in rows.fetchall():
                if random.random() < share:
                    column, value = random.choice(columns[1:]), random.choice(_ODD_CELLS)
                    if "data" in columns and random.random() < 0.8:
                        column, value = "data", mutated(row[columns.index("data")], random)
                    change = f"UPDATE OR IGNORE {table} SET {column} = ? WHERE rowid = ?"
                    db.execute(change, (value, row[0]))


def new_home(tmp_path, monkeypatch):
    home = tmp_path / "fuzzed"
    shutil.rmtree(home, ignore_errors=True)
    (home / ".agentlog").mkdir(parents=True)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    return home


@pytest.mark.parametrize("fixture", FIXTURES)
def test_no_value_in_a_transcript_stops_its_import(tmp_path, monkeypatch, fixture):
    agent = fixture.partition("-")[0]
    for seed in range(3 * EFFORT):
        home, random = new_home(tmp_path, monkeypatch), Random(f"{fixture} {seed}")
        install(fixture, home)
        damage_files(home, now_and_then(random, 0.4))
        for path in home.glob(f"{DATA}/storage/session/*/*.json"):
            # `sync` names a session file that cannot be decoded at all, and goes on without it.
            if not LineDecoder(dict).decode(path.read_bytes()):
                path.unlink()
        damage_tables(home, random, share=0.4)
        (home / ".agentlog/config.json").write_text(json.dumps({"log_tool_results": seed % 2 == 0}))
        outcomes = capture_all(agent, final=False) + capture_all(agent)
        assert [outcome.bug for outcome in outcomes if outcome.bug] == [], seed
        logs = list(home.glob(".agentlog/sessions/*.jsonl"))
        assert [problem for log in logs for problem in validate_log(log)] == [], seed
        with Warehouse() as warehouse:
            warehouse.refresh()
        if seed % 10 == 0 and (EFFORT > 1 or fixture in CASES[agent].PLANTED):
            read_everything()


@pytest.mark.parametrize("agent", CASES)
def test_no_value_in_a_committed_log_stops_a_command(sandbox, tmp_path, monkeypatch, agent):
    sandbox.configure(log_tool_results=True)
    for fixture in dict.fromkeys([*CASES[agent].PLANTED, fixture_with_subagent(agent)]):
        install(fixture, sandbox.home)
        capture_all(agent)
    files = ("src/hello.py", "src/app.py", "existing.txt", "child.txt")
    (sandbox.repo / "src").mkdir()
    for file in files:
        (sandbox.repo / file).write_text("from the child\nprint('hello')\n")
    monkeypatch.chdir(sandbox.repo)
    for seed in range(2 * EFFORT):
        new_home(tmp_path, monkeypatch)
        folder = sandbox.repo / ".agentlog/sessions"
        shutil.copytree(sandbox.agentlog_home / "sessions", folder, dirs_exist_ok=True)
        random = Random(f"{agent} {seed}")
        if seed % 2:
            damage_files(folder, now_and_then(random, 0.7))
        else:
            damage_files(folder, partial(with_text_added, addition=CONTROLS, random=random))
        read_everything(files)
