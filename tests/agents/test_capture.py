"""The capture loop under damage, interruption and changes of mind."""

import shutil
import time
from datetime import datetime, timezone

import pytest

from agentlog_format import ToolCall, UserMsg
from agentlog_writer.appending.recorder import Recorder
from agentlog_writer.errors import ConfigError
from agentlog_writer.home import default_home
from agentlog_writer.home.repositories import start_recording, stop_recording
from agents.claude_transcript import Transcript
from agents.conformance import capture_all


@pytest.fixture
def transcript(sandbox):
    return Transcript(sandbox.home)


def now():
    # Periods of recording are kept to the millisecond.
    time.sleep(0.002)
    at = datetime.now(timezone.utc)
    time.sleep(0.002)
    return at


def prompts(sandbox):
    return [record.content for record in sandbox.records() if isinstance(record, UserMsg)]


@pytest.mark.parametrize(
    "line",
    [
        b'{"type": "user", "messa',
        b'{"type": "user", "timestamp": "never", "message": {}}',
        b'{"type": "assistant", "timestamp": "2025-06-01T00:00:00Z",'
        b' "message": {"usage": {"input_tokens": 99999999999999999999}}}',
        b"\xff\xfe",
        b"[" * 5000,
    ],
    ids=["torn", "bad time", "huge count", "not text", "deep"],
)
def test_a_damaged_line_costs_only_itself_and_is_counted_once(sandbox, transcript, line):
    transcript.prompt("before")
    transcript.call("c1", "Bash", command="true")
    transcript.append(line)
    for _ in range(2):
        transcript.capture(final=False)
    transcript.result("c1")
    transcript.prompt("after")
    assert [outcome.damaged for outcome in capture_all("claude")] == [1]
    assert prompts(sandbox) == ["before", "after"]


def test_a_call_that_finishes_between_hooks_is_one_record(sandbox, transcript):
    transcript.call("c1", "Bash", command="true")
    transcript.capture(final=False)
    transcript.result("c1")
    transcript.capture(final=False)
    assert [r.status for r in sandbox.records() if hasattr(r, "status")] == ["completed"]


def test_a_replaced_transcript_is_read_again_and_nothing_is_lost(sandbox, transcript):
    transcript.prompt("dropped")
    kept = transcript.prompt("kept")
    transcript.capture()
    transcript.path.unlink()
    transcript.append(kept)
    transcript.prompt("new")
    transcript.capture()
    assert prompts(sandbox) == ["dropped", "kept", "new"]


def test_a_moved_transcript_is_the_same_session(sandbox, transcript):
    transcript.prompt("before")
    transcript.capture()
    folder = transcript.path.parent
    transcript.path = folder.rename(folder.with_name("-worktree")) / transcript.path.name
    transcript.prompt("after")
    assert len(transcript.capture().logs) == 1
    assert prompts(sandbox) == ["before", "after"]


def test_a_deleted_log_is_written_again(sandbox, transcript):
    transcript.prompt("once")
    transcript.capture().logs[0].unlink()
    transcript.capture()
    assert prompts(sandbox) == ["once"]


def test_a_pass_that_dies_after_appending_doubles_nothing(sandbox, transcript, monkeypatch):
    def write_and_die(recorder, records, write=Recorder.write):
        write(recorder, records)
        raise KeyboardInterrupt

    for text in ("one", "two"):
        transcript.prompt(text)
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Recorder, "write", write_and_die)
            transcript.capture()
        transcript.capture()
    assert prompts(sandbox) == ["one", "two"]


def test_an_unreadable_config_pauses_capture_until_it_is_mended(sandbox, transcript):
    transcript.prompt("one")
    transcript.capture()
    transcript.prompt("two")
    (sandbox.agentlog_home / "config.json").write_text('{"log_user_messages": fals')
    with pytest.raises(ConfigError):
        transcript.capture()
    assert prompts(sandbox) == ["one"]
    sandbox.configure()
    transcript.capture()
    assert prompts(sandbox) == ["one", "two"]


def test_what_a_switch_withheld_is_never_filled_in(sandbox, transcript):
    for word, is_on in (("early", True), ("private", False), ("late", True)):
        sandbox.configure(log_tool_calls=is_on, log_user_messages=is_on)
        transcript.prompt(word)
        transcript.append({"type": "ai-title", "aiTitle": word})
        transcript.call(word, "Write", file_path=f"/srv/app/{word}", content=word)
        transcript.result(word, "File created")
        transcript.capture()
    shutil.rmtree(sandbox.agentlog_home / "cursors")
    assert [call.id for call in transcript.capture().of(ToolCall)] == ["early", "late"]
    assert not sandbox.files_holding("private")


def test_nothing_is_recorded_while_a_repository_is_stopped(sandbox):
    transcript = Transcript(sandbox.home, cwd=str(sandbox.repo))
    transcript.clock = now
    transcript.prompt("before init")
    start_recording(default_home(), str(sandbox.repo), {})
    transcript.prompt("recorded")
    stop_recording(default_home(), str(sandbox.repo))
    transcript.prompt("stopped")
    start_recording(default_home(), str(sandbox.repo), {})
    transcript.prompt("recorded again")
    assert transcript.capture().texts(UserMsg) == ["before init"]
    assert prompts(sandbox) == ["recorded", "recorded again", "before init"]


def test_a_session_resumed_in_a_stopped_repository_is_not_recorded_there(sandbox, transcript):
    transcript.clock = now
    start_recording(default_home(), str(sandbox.repo), {})
    stop_recording(default_home(), str(sandbox.repo))
    transcript.prompt("outside")
    transcript.user("inside", cwd=str(sandbox.repo / "src"))
    transcript.prompt("outside again")
    assert transcript.capture().texts(UserMsg) == ["outside", "outside again"]
