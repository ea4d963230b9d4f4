"""The promises that every adapter keeps. `conformance.py` says how an agent joins."""

import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import get_args
from unittest import mock

import jsonschema
import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentlog_format import (
    AssistantMsg,
    Event,
    HarnessMsg,
    ToolCall,
    ToolResult,
    UserMsg,
    load_schema,
    read_log,
)
from agentlog_hooks.adapting.calls import Family
from agentlog_hooks.agents import find_agent
from agents.account import Account, in_order, warehouse_truth
from agents.conformance import UNKNOWN_TEXT, capture_all, install, load_cases
from support.sandbox import FIXTURES

CASES = load_cases()
EVENTS = """
    compaction error interrupted tool-rejected skill-loaded tools-offered tools-loaded
    model-switched agent-switched idle changes-unknown todos
"""
SWITCHES = {
    "log_user_messages": "prompt",
    "log_assistant_messages": "reply",
    "log_tool_calls": "tool_input",
    "log_tool_results": "tool_output",
}

each_agent = pytest.mark.parametrize("agent", CASES)
each_fixture = pytest.mark.parametrize(
    ("agent", "fixture"), [(agent, name) for agent, case in CASES.items() for name in case.TRUTHS]
)
each_planted = pytest.mark.parametrize(
    ("agent", "fixture"), [(agent, name) for agent, case in CASES.items() for name in case.PLANTED]
)


def imported(sandbox, agent, fixture):
    install(fixture, sandbox.home)
    capture_all(agent)
    return Account(sandbox.agentlog_home)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def captured_in_steps(folder, agent, fixture, steps):
    home = Path(tempfile.mkdtemp(dir=folder))
    (home / ".agentlog").mkdir()
    (home / ".agentlog/config.json").write_text('{"log_tool_results": true}')
    with mock.patch.dict(os.environ, HOME=str(home), USERPROFILE=str(home)):
        for share, final in (*steps, (1, True)):
            install(fixture, home, share)
            captured = capture_all(agent, final=final)
    assert sum(outcome.damaged for outcome in captured) == 0
    return Account(home / ".agentlog")


def assert_no_id_repeats(account):
    for path in account.logs:
        ids = [record.id for record in read_log(path)]
        assert None not in ids
        assert len(ids) == len(set(ids))


@each_agent
def test_every_fixture_has_a_truth(agent):
    assert {path.name for path in FIXTURES.glob(f"{agent}-*")} == set(CASES[agent].TRUTHS)


@each_fixture
def test_counts_tokens_calls_and_edits_are_true(sandbox, agent, fixture):
    truth = CASES[agent].TRUTHS[fixture]
    expected = truth._replace(changes=in_order(truth.changes))
    install(fixture, sandbox.home)
    sandbox.run("sync")
    assert Account(sandbox.agentlog_home).truth()._asdict() == expected._asdict()
    assert warehouse_truth(sandbox)._asdict() == expected._asdict()


@each_fixture
def test_capture_in_steps_equals_capture_at_once(tmp_path, agent, fixture):
    at_once = captured_in_steps(tmp_path, agent, fixture, []).facts()

    @settings(max_examples=6, suppress_health_check=list(HealthCheck))
    @given(st.randoms(use_true_random=True), st.integers(1, 12))
    def check(random, count):
        steps = sorted((random.random(), random.random() < 0.5) for _ in range(count))
        account = captured_in_steps(tmp_path, agent, fixture, steps)
        for name, facts in account.facts().items():
            assert facts == at_once[name], (name, steps)
        assert_no_id_repeats(account)

    check()


@each_fixture
def test_reading_again_adds_nothing(sandbox, monkeypatch, agent, fixture):
    """Not a second sync, not a better adapter and not a lost cursor."""
    for share in (0.4, 0.7, 1):
        install(fixture, sandbox.home, share)
        capture_all(agent)
    logs, store = contents(sandbox.agentlog_home / "sessions"), find_agent(agent).store
    for upset in (
        lambda: None,
        lambda: monkeypatch.setattr(store, "PARSER_VERSION", store.PARSER_VERSION + 1),
        lambda: shutil.rmtree(sandbox.agentlog_home / "cursors"),
    ):
        upset()
        capture_all(agent)
        assert without_completed_headers(contents(sandbox.agentlog_home / "sessions")) == logs


def without_completed_headers(logs):
    """A subagent can be logged before its call is known. A first correction then names the call."""
    header = rb'(?m)^\{"type":"session_start".*"revision":1,.*"parent_call".*\n'
    return {name: re.sub(header, b"", content, count=1) for name, content in logs.items()}


@each_fixture
def test_the_source_is_left_untouched(tmp_path, agent, fixture):
    def state():
        # SQLite's readers share the index of a write-ahead log, and may create an empty one.
        files = contents(home).items()
        kept = ((path, data) for path, data in files if data and not path.name.endswith("-shm"))
        return {path: (data, path.stat().st_mtime_ns) for path, data in kept}

    home = tmp_path / "other"
    install(fixture, home)
    before = state()
    assert any(outcome.records for outcome in capture_all(agent, home))
    assert state() == before


@each_fixture
def test_logs_are_valid(sandbox, agent, fixture):
    sandbox.configure(log_tool_results=True)
    account, schema = imported(sandbox, agent, fixture), load_schema()
    validator = jsonschema.validators.validator_for(schema)(schema)
    for path in account.logs:
        for line in path.read_bytes().splitlines():
            validator.validate(msgspec.json.decode(line))
    assert_no_id_repeats(account)


@each_fixture
def test_all_agents_speak_one_vocabulary(sandbox, agent, fixture):
    account = imported(sandbox, agent, fixture)
    for session, start in account.starts.items():
        assert (start.agent, session.partition(":")[0]) == (agent, agent)
        assert start.session in (session.partition(":")[2][:8], session[-8:])
    for call in account.of(ToolCall):
        assert call.family in (*get_args(Family), "other", f"mcp:{call.server}")
        assert bool(call.server) == bool(call.bare_name) == call.family.startswith("mcp:")
        assert call.status == "error" or not (call.exit_code or call.cause)
        assert call.family != "shell" or isinstance(call.input["command"], str)
        if call.child in account.starts:
            assert account.starts[call.child].parent in account.starts
    for (session, call_id, _), change in account.changes.items():
        call = account.records.get((session, call_id))
        assert not (call and call.family == "edit" and call.status == "error")
        assert change["lines_delta"] == (change["lines_added"] or 0) - (
            change["lines_removed"] or 0
        )
    assert {m.kind for m in account.of(HarnessMsg)} <= {
        "notice",
        "command",
        "output",
        "compaction",
        "injected",
    }
    assert {event.kind for event in account.of(Event)} <= set(EVENTS.split())
    assert all(text.strip() for text in account.texts(UserMsg) + account.texts(AssistantMsg))
    assert account.of(ToolResult) == []


@each_planted
@pytest.mark.parametrize("switch", [None, *SWITCHES])
def test_what_is_switched_off_is_in_no_file(sandbox, agent, fixture, switch):
    sandbox.configure(**{name: name != switch for name in SWITCHES})
    planted = CASES[agent].PLANTED[fixture]._asdict()
    barred = {SWITCHES.get(switch), "tool_output" if switch == "log_tool_calls" else None}
    for step in range(1, 11):
        install(fixture, sandbox.home, step / 10)
        capture_all(agent, final=step % 2 == 0)
        held = {kind for kind, text in planted.items() if sandbox.files_holding(text)}
        assert not held & barred
    # Output that may quote a message goes with any switch.
    assert held | ({"tool_output"} if switch else set()) >= planted.keys() - barred


@each_planted
def test_text_is_cut_to_the_configured_length(sandbox, agent, fixture):
    sandbox.configure(content_max_chars=3, log_tool_results=True)
    account = imported(sandbox, agent, fixture)
    texts = account.texts(UserMsg) + account.texts(AssistantMsg)
    assert max(map(len, texts + [call.result or "" for call in account.of(ToolCall)])) == 3
    assert not sandbox.files_holding(CASES[agent].PLANTED[fixture].prompt)


@each_agent
def test_the_variables_that_move_the_data_are_honoured(tmp_path, monkeypatch, agent):
    case, home = CASES[agent], tmp_path / "elsewhere"
    install(next(iter(case.PLANTED)), home)
    store = find_agent(agent).store
    keys = sorted(source.key for source in store.sources(home))
    assert keys and not list(store.sources(None))
    assert set(case.MOVED) == set(find_agent(agent).variables)
    for variable, path in case.MOVED.items():
        with monkeypatch.context() as patch:
            patch.setenv(variable, str(home / path))
            assert sorted(source.key for source in store.sources(None)) == keys
            assert not list(store.sources(tmp_path / "empty"))


@each_agent
@pytest.mark.parametrize("keeps_output", [False, True])
def test_an_unknown_record_is_counted_and_costs_nothing(sandbox, agent, keeps_output):
    sandbox.configure(log_tool_results=keeps_output)
    case = CASES[agent]
    fixture = next(iter(case.PLANTED))
    install(fixture, sandbox.home)
    case.add_unknown(sandbox.home)
    assert sum(outcome.unknown for outcome in capture_all(agent)) == 1
    account, truth = Account(sandbox.agentlog_home), case.TRUTHS[fixture]
    assert len(account.events("unknown")) == 1
    assert account.truth() == truth._replace(changes=in_order(truth.changes))
    assert keeps_output or not sandbox.files_holding(UNKNOWN_TEXT)
