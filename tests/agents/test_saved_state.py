"""A session that an earlier release captured in part is finished correctly by this one.

`adapter_states.json` has what that release's adapters saved, for each session, after a share of a
fixture. Each share ends while calls are running. Never regenerate these: add newer ones.
"""

import json
import shutil

import pytest

from agentlog_writer.home import default_home
from agents.account import Account
from agents.conformance import capture_all, install
from agents.test_conformance import assert_no_id_repeats
from support.sandbox import FIXTURES

SAVED = json.loads((FIXTURES / "stored" / "adapter_states.json").read_text("utf-8"))


@pytest.mark.parametrize("fixture", SAVED)
def test_an_earlier_releases_state_loses_nothing_and_repeats_nothing(sandbox, fixture):
    agent, saved = fixture.partition("-")[0], SAVED[fixture]
    sandbox.configure(log_tool_results=True)
    install(fixture, sandbox.home, saved["share"])
    capture_all(agent)
    for session, state in saved["states"].items():
        cursor = default_home().cursors.of(session)
        cursor.write_text(json.dumps({**json.loads(cursor.read_bytes()), "state": state}))
    install(fixture, sandbox.home)
    assert {(outcome.bug, outcome.damaged) for outcome in capture_all(agent)} == {(None, 0)}
    upgraded = Account(sandbox.agentlog_home)
    assert_no_id_repeats(upgraded)
    for folder in ("sessions", "cursors"):
        shutil.rmtree(sandbox.agentlog_home / folder)
    capture_all(agent)
    assert upgraded.facts() == Account(sandbox.agentlog_home).facts()
