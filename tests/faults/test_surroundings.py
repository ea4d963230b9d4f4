"""The agent notices nothing, `status` says what happened, and the next run catches up."""

import json
import os
import shutil

import pytest

from agentlog_hooks.agents.claude import store
from agentlog_hooks.capture import Capturer
from agentlog_writer.home import default_home
from agentlog_writer.home.locks import folder_lock
from faults.agent import listed, logged_prompts, shown_prompts, status
from support.transcripts import Transcript, days_ago

DAMAGE = {"empty": b"", "torn": b'{"root": "/a', "zeros": b"\0" * 99, "shape": b'{"a": [1]}'}
each_damage = pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
two_damages = pytest.mark.parametrize("damage", [b"", DAMAGE["shape"]], ids=["empty", "shape"])


def overwrite(sandbox, folder, content):
    paths = list(sandbox.agentlog_home.glob(f"{folder}/*.json"))
    assert paths
    before = {path: path.read_bytes() for path in paths}
    for path in paths:
        path.write_bytes(content)
    return before


def test_a_held_lock_is_reported_until_capture_works_again(sandbox, agent):
    agent.say("one")
    agent.transcript.prompt("two")
    with folder_lock(sandbox.repo / ".agentlog" / "sessions"):
        assert "has held" in status(sandbox)["last_error"]["text"]
        assert logged_prompts(sandbox) == ["one"]
    found = status(sandbox)
    assert found["last_error"] is None and "has held" in found["past_error"]["text"]
    assert "capture works again" in sandbox.run("status").stdout
    assert logged_prompts(sandbox) == ["one", "two"]


def test_a_deleted_install_is_a_quiet_no_op_and_sync_catches_up(sandbox, agent):
    launcher = sandbox.agentlog_home / "bin" / "agentlog"
    launcher.unlink()
    launcher.symlink_to(sandbox.folder / "deleted" / "agentlog")
    bare = {"PATH": os.defpath}
    agent.say("one", env=bare)
    assert logged_prompts(sandbox) == []
    assert "is gone" in status(sandbox, env=bare)["launcher_repair"]["text"]
    sandbox.run("sync")
    agent.say("two", env=bare)
    assert logged_prompts(sandbox) == ["one", "two"]


def test_git_clean_loses_and_doubles_nothing(sandbox, agent):
    agent.say("indexed")
    sandbox.run("log")
    agent.say("only logged")
    sandbox.git("clean", "-qfdx")
    found = status(sandbox)
    assert found["recording"] and "no hooks are installed" in found["problems"][0]
    assert shown_prompts(sandbox, agent) == ["indexed", "only logged"]
    agent.say("afterwards")
    assert sandbox.git("status", "--porcelain") == ""
    sandbox.git("clean", "-qfdx")
    sandbox.run("sync")
    assert shown_prompts(sandbox, agent) == ["indexed", "only logged", "afterwards"]


def test_a_config_that_any_command_has_seen_outlives_git_clean(sandbox, agent):
    (sandbox.repo / ".agentlog" / "config.json").write_text('{"log_user_messages": false}')
    sandbox.run("sync", cwd=sandbox.folder)
    sandbox.git("clean", "-qfdx")
    agent.transcript.prompt("zqprivate")
    assert "config: the last one seen here" in sandbox.run("status").stdout
    sandbox.run("init", "--agent", "claude")
    sandbox.run("sync")
    assert listed(sandbox) == {agent.id}
    assert sandbox.files_holding("zqprivate") == []


@pytest.mark.parametrize("kept", [slice(0, 2), slice(2, None), slice(0, 0)])
def test_a_shortened_or_replaced_transcript_loses_and_doubles_nothing(sandbox, agent, kept):
    agent.transcript.prompt("one").reply("done")
    agent.said("two")
    path = agent.transcript.path
    lines = path.read_bytes().splitlines(keepends=True)
    path.unlink()
    path.write_bytes(b"".join(lines[kept]))
    agent.say("three")
    assert logged_prompts(sandbox) == shown_prompts(sandbox, agent) == ["one", "two", "three"]
    assert status(sandbox)["last_error"] is None


@two_damages
def test_damaged_notes_of_hooks_cost_nothing(sandbox, agent, damage):
    agent.say("one")
    for folder in ("open", "health"):
        overwrite(sandbox, folder, damage)
    assert status(sandbox)["last_error"] is None and listed(sandbox) == {agent.id}
    agent.say("two")
    assert logged_prompts(sandbox) == ["one", "two"]
    assert status(sandbox)["last_error"] is None


def test_a_damaged_cursor_costs_only_time(sandbox, agent):
    agent.said("one")
    cursor = json.loads(default_home().cursors.of(agent.id).read_bytes())
    default_home().cursors.of(agent.id).write_text(json.dumps({**cursor, "state": "damaged"}))
    agent.say("two")
    assert logged_prompts(sandbox) == ["one", "two"]


def test_a_damaged_repository_entry_pauses_it_and_never_logs_more(sandbox, agent):
    agent.said("one")
    sandbox.run("stop")
    agent.transcript.prompt("zqprivate")
    elsewhere = Transcript(sandbox, cwd=sandbox.folder / "other").prompt("elsewhere")
    sandbox.run("log")
    overwrite(sandbox, "repositories", DAMAGE["shape"])
    agent.say("zqprivate")
    assert "is damaged" in sandbox.run("sync", code=1).stderr
    assert any("agentlog init" in problem for problem in status(sandbox)["problems"])
    assert listed(sandbox, cwd=sandbox.folder) == {agent.id, elsewhere.id}
    sandbox.run("init", "--agent", "claude")
    agent.say("two")
    sandbox.run("sync")
    sandbox.run("doctor", "--rebuild")
    assert shown_prompts(sandbox, agent) == ["one", "two"]
    assert sandbox.files_holding("zqprivate") == []


def test_a_damaged_removal_neither_lets_its_session_back_nor_removes_more(sandbox):
    old = Transcript(sandbox, at=days_ago(100)).prompt("zqpruned")
    sandbox.run("sync")
    sandbox.run("prune", "--days", 90, "--global")
    old.at = None
    old.prompt("resumed")
    sandbox.run("sync")
    before = overwrite(sandbox, "removed", DAMAGE["shape"])
    shutil.rmtree(sandbox.agentlog_home / "cursors")
    old.prompt("waiting")
    other = Transcript(sandbox).prompt("other")
    assert "is damaged" in sandbox.run("sync", code=1).stderr
    assert "is damaged" in sandbox.run("doctor", "--rebuild", code=1).stderr
    assert other.id in listed(sandbox)
    assert sandbox.files_holding("zqpruned") == []
    for path, content in before.items():
        path.write_bytes(content)
    sandbox.run("sync")
    assert shown_prompts(sandbox, old) == ["resumed", "waiting"]


def test_doctor_mends_the_damaged_entry_of_a_forgotten_session(sandbox):
    session = Transcript(sandbox).prompt("zqprivate")
    sandbox.run("sync")
    sandbox.run("forget", session.short, "--yes")
    overwrite(sandbox, "removed", b"")
    sandbox.run("sync", code=1)
    assert "is damaged" not in sandbox.run("doctor", code=None).stdout
    sandbox.run("sync")
    assert sandbox.files_holding("zqprivate") == []


@each_damage
def test_a_damaged_note_of_what_was_withheld_fills_nothing_in(sandbox, damage):
    def capture():
        for source in store.sources(None):
            Capturer().capture(source)

    sandbox.configure(log_tool_calls=False)
    session = Transcript(sandbox, at=days_ago(1)).prompt("one").call("Bash", {"command": "zqoff"})
    capture()
    sandbox.configure()
    overwrite(sandbox, "withheld", damage)
    shutil.rmtree(sandbox.agentlog_home / "cursors")
    session.prompt("two")
    capture()
    assert logged_prompts(sandbox) == ["one", "two"]
    assert sandbox.files_holding("zqoff") == []
