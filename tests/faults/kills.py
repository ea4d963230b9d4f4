"""The kill run: `python -m faults.kills FOLDER KILLS SEED`, in a sandbox's environment.

Each round puts the files back, kills a command, runs what a user would run next, and compares
logs, copies and warehouse with those of a run that was left alone.
"""

import json
import os
import pkgutil
import random
import sys
from collections import Counter
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from itertools import cycle
from typing import NamedTuple
from unittest import mock

from agentlog_cli.app import cli
from agentlog_query.sqlite import database
from agentlog_writer.home import default_home
from agentlog_writer.home.repositories import find_repository
from faults import victim
from faults.world import AGENTS, SECRET, World, differences
from support.sandbox import Sandbox
from warehouse.labels import add_model_labels

READ, SYNC = ["log", "--global"], ["sync"]


class Scenario(NamedTuple):
    name: str
    saved: str
    arguments: list
    payload: bytes = b""
    # A text that no file may hold afterwards.
    gone: str = ""
    # True if the next read must find it either done or not begun.
    is_atomic: bool = False
    has_new_step: bool = False


# A migration such as a later release may bring: it rebuilds a table and changes rows.
ADDED_STEP = [
    "CREATE TABLE label_before AS SELECT * FROM label",
    "DELETE FROM label",
    "INSERT INTO label SELECT * FROM label_before",
    "DROP TABLE label_before",
    "ALTER TABLE harness ADD COLUMN steps INTEGER DEFAULT 0",
    "UPDATE harness SET steps = steps + 1",
]


@contextmanager
def release(has_new_step):
    steps = [*database.read_steps(), *[ADDED_STEP] * has_new_step]
    with mock.patch.object(database, "read_steps", lambda: steps):  # noqa: SIM117
        with mock.patch.object(database, "SCHEMA_VERSION", len(steps)):
            yield


def build(world):
    """Save the states that rounds begin from, and return the scenarios by kind."""
    sandbox = world.sandbox
    sandbox.run("init", "--agent", "claude")
    find_repository(default_home(), str(sandbox.repo))._replace(periods=[[0, None]]).save(
        default_home()
    )
    world.save("empty")
    world.write_stores(0.6)
    # In this process, so that its forks find every module and pattern ready.
    with redirect_stdout(sys.stderr):
        cli.main(SYNC, obj=default_home(), standalone_mode=False)
    add_model_labels(("session", "x:y", "model", 1, "a", "b", 1))
    world.write_stores(1)
    world.save("behind")
    sandbox.run(*SYNC)
    world.save("level")
    assert sandbox.files_holding(SECRET)
    sessions = [world.session_in_repository(agent) for agent in AGENTS]
    return {
        "hook": [Scenario(f"{a} hook", "behind", *world.end_of_turn(a)) for a in AGENTS],
        "sync": [Scenario("later sync", "behind", SYNC), Scenario("first sync", "empty", SYNC)],
        "prune": [Scenario("prune", "level", ["prune", "--before", "2100-01-01"], gone=SECRET)],
        "forget": [Scenario("forget", "level", ["forget", *sessions, "--yes"], b"", SECRET, True)],
        "redact": [Scenario("redact", "level", ["redact", "--secret", SECRET], b"", SECRET, True)],
        "migration": [
            Scenario("added step", "level", READ, has_new_step=True),
            Scenario("new schema", "empty", READ),
        ],
    }


class Trial:
    """A scenario, with what it does when left alone."""

    def __init__(self, world, scenario):
        self._world, self._scenario = world, scenario
        world.restore(scenario.saved)
        self._before = world.state() if scenario.is_atomic else None
        outcome = victim.run(scenario.arguments, scenario.payload, counting=True)
        assert outcome.code == 0, (scenario, outcome)
        self._steps = {kind: count for kind, count in outcome.steps.items() if count}
        self._catch_up()
        self._expected = world.state()

    def run(self, rng):
        """Return whether the kill landed, and what is wrong afterwards."""
        world, scenario = self._world, self._scenario
        kind = rng.choice(sorted(self._steps))
        step, delay = rng.randint(1, self._steps[kind]), rng.choice((0, rng.uniform(0, 0.002)))
        kill = victim.Kill(kind, step, delay, rng.random(), rng.random() < 0.5)
        world.restore(scenario.saved)
        was_killed = victim.run(scenario.arguments, scenario.payload, kill).was_killed
        is_done = False
        if rng.random() < 0.5:
            assert victim.run(READ).code == 0, (scenario.name, kill)
            is_done = scenario.is_atomic and world.state() != self._before
        if not is_done:
            victim.run(scenario.arguments, scenario.payload)
            self._catch_up()
        faults = differences(world.state(), self._expected)
        if scenario.gone:
            faults += map(str, world.sandbox.files_holding(scenario.gone))
        return was_killed, [f"{scenario.name}, {kill}: {fault}" for fault in faults]

    def _catch_up(self):
        if self._scenario.arguments[0] == "hook":
            assert victim.run(READ).code == 0


def main(folder, kills, seed):
    for package in ("format", "writer", "hooks", "query"):
        path = import_module(f"agentlog_{package}").__path__
        for module in pkgutil.walk_packages(path, f"agentlog_{package}."):
            import_module(module.name)
    for command in ("forget", "log", "prune", "redact"):
        import_module(f"agentlog_cli.commands.{command}")
    world, rng = World(Sandbox(folder)), random.Random(seed)
    os.chdir(world.sandbox.repo)
    kinds = {kind: cycle(scenarios) for kind, scenarios in build(world).items()}
    trials, landed, missed, faults = {}, Counter(), 0, []
    for kind in cycle(kinds):
        if sum(landed.values()) >= kills or len(faults) > 20:
            break
        scenario = next(kinds[kind])
        with release(scenario.has_new_step):
            if scenario.name not in trials:
                trials[scenario.name] = Trial(world, scenario)
            was_killed, found = trials[scenario.name].run(rng)
        landed[scenario.name] += was_killed
        missed += not was_killed
        faults += found
    print(json.dumps({"landed": landed, "missed": missed, "faults": faults}))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
