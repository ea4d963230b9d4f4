"""However logs grow, go and come back, the derived rows are those of indexing once."""

import random
import shutil
from collections import Counter

import pytest

from agentlog_query.sqlite.index.indexer import Indexer
from agentlog_query.warehouse import Warehouse
from support.timed_log import TimedLog, moment

TABLES = ("session", "turn", "link", "label", "launch", "stated_parent")
IDS = [f"0199aaaa-bbbb-7ccc-8ddd-eeeeeeee000{n}" for n in range(7)]
PROMPTS = ("fix the login bug", "write the release notes", "")


def derived_rows():
    with Warehouse() as warehouse:
        warehouse.refresh()
        return {name: Counter(warehouse.db.execute(f"SELECT * FROM {name}")) for name in TABLES}


def write_tangle(sandbox, rng):
    """Sessions that overlap in time and name each other at random, cycles included."""
    logs = []
    for native in IDS:
        parent = f"claude:{rng.choice(IDS)}" if rng.random() < 0.15 else None
        log = TimedLog(sandbox, native, parent=parent, scripted=rng.random() < 0.5)
        at = rng.randrange(40)
        for number in range(rng.randrange(1, 7)):
            if not number or rng.random() < 0.4:
                log.prompt(at, rng.choice(PROMPTS))
            log.reply(at := at + rng.randrange(3))
            add_call(log, f"c{number + 1}", at, at := at + rng.randrange(20), rng)
        logs.append(log)
    return logs


def add_call(log, call_id, start, end, rng):
    other, outcome = rng.choice(IDS), {"status": "completed", "exit_code": rng.choice([0, None])}
    kind = rng.randrange(10)
    if kind == 0:
        log.call(start, None, "Task")
        outcome["child"] = f"claude:{other}"
    elif kind < 4:
        log.shell(start, None, rng.choice(["pytest", "ls"]), None)
        outcome["status"] = rng.choice(["completed", "error"])
    else:
        ending = rng.choice([*map(repr, PROMPTS[:2]), '"$TASK"', f"--resume {other} more"])
        log.shell(start, None, f"claude -p {ending}", None)
        outcome["sessions"] = [other] if kind == 4 else None
    log.add("tool_result", end, call=call_id, ended=moment(end), **outcome)


def from_scratch(sandbox):
    for path in sandbox.agentlog_home.glob("warehouse.db*"):
        path.unlink()
    return derived_rows()


@pytest.mark.parametrize("seed", range(20))
def test_any_order_of_growth_and_removal_gives_the_same_rows(sandbox, seed):
    rng = random.Random(seed)
    logs = write_tangle(sandbox, rng)
    unwritten = {log.path: log.path.read_bytes().splitlines(keepends=True) for log in logs}
    shutil.rmtree(sandbox.agentlog_home / "sessions")
    logs[0].path.parent.mkdir()
    while waiting := [path for path, lines in unwritten.items() if lines]:
        path, count = rng.choice(waiting), rng.randrange(1, 12)
        with path.open("ab") as stream:
            stream.writelines(unwritten[path][:count])
        del unwritten[path][:count]
        derived_rows()
    grown = derived_rows()
    assert grown["turn"] and grown == from_scratch(sandbox)

    rebuilt, gone = rng.sample(logs, 2)
    gone.path.unlink()
    with Warehouse() as warehouse:
        indexer = Indexer(warehouse)
        with indexer.transaction():
            indexer.rebuild([rebuilt.id])
        with indexer.transaction():
            indexer.delete([gone.id])
    assert derived_rows() == from_scratch(sandbox)


def test_a_rebuild_keeps_model_labels_and_a_subagents_rule_labels(sandbox):
    parent = TimedLog(sandbox, "p").prompt(0).reply(1).shell(1, 2, "ls")
    TimedLog(sandbox, "p/agent-k", parent=parent.id).prompt(1).reply(1).shell(1, 2, "pytest")
    derived_rows()
    with Warehouse() as warehouse:
        warehouse.db.execute(
            "INSERT INTO label SELECT record_type, record_id, 'a-model', 1, name, 'other', 0"
            " FROM label"
        )
        before, indexer = derived_rows(), Indexer(warehouse)
        with indexer.transaction():
            indexer.rebuild([parent.id])
    assert len(before["label"]) == 8 and derived_rows() == before
