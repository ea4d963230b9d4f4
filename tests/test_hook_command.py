"""A hook is silent, always succeeds, loads little, and records only while it is asked to."""

import json
import os
import subprocess
import sys

import pytest

from agentlog_format import SessionEnd, UserMsg
from agentlog_format.times import now
from agentlog_hooks.capture.health import last_error, last_event
from agentlog_hooks.installing.hook_command import hook_command, is_hook_command
from agentlog_writer.home import default_home
from support.waiting import wait_until

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")


def payload(sandbox, event="SessionEnd"):
    """Write a transcript of one prompt, and return a hook's payload for it."""
    transcript = sandbox.home / ".claude" / "projects" / "repo" / "session-1.jsonl"
    transcript.parent.mkdir(parents=True, exist_ok=True)
    line = {
        "type": "user",
        "uuid": "prompt-1",
        "sessionId": "session-1",
        "cwd": str(sandbox.repo),
        "timestamp": now().isoformat(),
        "message": {"role": "user", "content": "Mend the parser"},
    }
    transcript.write_text(json.dumps(line) + "\n")
    fields = {"session_id": "session-1", "prompt_id": "1", "hook_event_name": event}
    return json.dumps({**fields, "cwd": str(sandbox.repo), "transcript_path": str(transcript)})


def hook(sandbox, *arguments, **options):
    done = sandbox.run("hook", *arguments, **options)
    assert (done.stdout, done.stderr) == ("", "")


def kinds(sandbox):
    return {type(record) for record in sandbox.records()}


def snapshots(sandbox):
    return list((sandbox.agentlog_home / "snapshots").glob("*/*/manifest.json"))


@pytest.fixture
def recording(sandbox):
    sandbox.run("init", "--agent", "claude")
    return sandbox


def test_a_sessions_end_is_recorded_before_the_hook_returns(recording):
    hook(recording, "claude", input=payload(recording))
    assert kinds(recording) >= {UserMsg, SessionEnd}


def test_a_prompts_hook_takes_a_snapshot_and_records_the_prompt(recording):
    hook(recording, "claude", input=payload(recording, "UserPromptSubmit"))
    wait_until(lambda: UserMsg in kinds(recording))
    assert len(snapshots(recording)) == 1


@pytest.mark.parametrize("arguments", [[], ["nobody"], ["--no-such-option"], ["claude", "-x", "y"]])
def test_bad_arguments_are_met_with_silence(recording, arguments):
    hook(recording, *arguments, input="{}")


@pytest.mark.parametrize("agent", ["claude", "opencode", "codex", "gemini", "copilot"])
def test_bad_payloads_are_met_with_silence(recording, agent):
    wrong_types = dict.fromkeys(("transcript_path", "cwd", "session_id", "hook_event_name"), 7)
    for text in ("", "[]", '{"cwd": ', "\0", "[" * 100_000, json.dumps(wrong_types)):
        hook(recording, agent, input=text)
    assert recording.logs() == []


def test_a_bad_config_pauses_capture_and_leaves_a_note_for_status(recording):
    hook(recording, "claude", input=payload(recording, "UserPromptSubmit"))
    wait_until(recording.logs)
    (recording.repo / ".agentlog" / "config.json").write_text("{broken")
    hook(recording, "claude", input=payload(recording))
    assert SessionEnd not in kinds(recording)
    assert "config.json" in wait_until(lambda: last_error(default_home(), str(recording.repo))).text
    wait_until(lambda: not snapshots(recording))


@pytest.mark.parametrize("blocked", ["open", "health", "snapshots", "cursors"])
def test_a_home_that_cannot_be_written_is_met_with_silence(recording, blocked):
    # A file in a folder's place stops root too, which permissions would not.
    folder = recording.agentlog_home / blocked
    if folder.exists():
        folder.rename(recording.folder / blocked)
    folder.touch()
    for event in ("UserPromptSubmit", "SessionEnd"):
        hook(recording, "claude", input=payload(recording, event))
    hook(recording, "claude", input=payload(recording), env={"AGENTLOG_HOME": str(folder / "x")})


def test_nothing_is_recorded_before_init(sandbox):
    for event in ("UserPromptSubmit", "SessionEnd"):
        hook(sandbox, "claude", input=payload(sandbox, event))
    assert not sandbox.agentlog_home.exists()
    assert not (sandbox.repo / ".agentlog").exists()


def test_nothing_is_recorded_after_stop(recording):
    recording.run("stop")
    for event in ("UserPromptSubmit", "SessionEnd"):
        hook(recording, "claude", input=payload(recording, event))
    assert (recording.logs(), snapshots(recording)) == ([], [])


def imported_by_hook(sandbox, event):
    """Return the packages that a hook loads until it lets the client go, and in all."""
    program = f"""
import atexit, os, sys
import agentlog_hooks.hook._handler as handler
def note(name):
    with open({str(sandbox.folder)!r} + "/" + name, "a") as file:
        print(*sys.modules, file=file)
release = handler.release_client
handler.release_client = lambda: (note("awaited"), release())
first = os.getpid()
atexit.register(lambda: os.getpid() != first and note("all"))
from agentlog_cli.main import main
sys.argv = ["agentlog", "hook", "claude"]
main()
"""
    text = payload(sandbox, event).encode()
    subprocess.run([sys.executable, "-c", program], input=text, env=sandbox.env, check=True)
    files = [sandbox.folder / name for name in ("awaited", "all")]
    wait_until(lambda: all(file.exists() and file.read_text() for file in files))
    return [{name.partition(".")[0] for name in file.read_text().split()} for file in files]


@posix_only
def test_a_hook_loads_little_and_less_still_while_the_client_waits(recording):
    awaited, in_all = imported_by_hook(recording, "UserPromptSubmit")
    assert "agentlog_hooks" in awaited
    assert awaited.isdisjoint({"msgspec", "portalocker"})
    assert "msgspec" in in_all
    assert in_all.isdisjoint({"click", "rich", "rapidfuzz", "agentlog_query"})


def test_where_there_is_no_fork_a_hook_starts_its_successor_anew(recording):
    program = "import os; vars(os).pop('fork', None); from agentlog_cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, "hook", "claude"],
        input=payload(recording, "UserPromptSubmit").encode(),
        env=recording.env,
        capture_output=True,
        check=True,
    )
    assert done.stdout + done.stderr == b""
    wait_until(lambda: UserMsg in kinds(recording))
    assert len(snapshots(recording)) == 1


@posix_only
@pytest.mark.parametrize("background", [False, True])
def test_the_installed_line_records_and_is_a_quiet_no_op_without_agentlog(recording, background):
    line = hook_command("claude", background=background)
    assert is_hook_command(line)
    gone = {"PATH": os.defpath, "HOME": str(recording.folder / "elsewhere")}
    for env in (gone, {**recording.env, "PATH": os.defpath}):
        text = payload(recording).encode()
        done = subprocess.run(["/bin/sh", "-c", line], input=text, env=env, capture_output=True)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    wait_until(lambda: SessionEnd in kinds(recording))


@posix_only
@pytest.mark.parametrize(
    ("fields", "is_worker_alive", "starts_agentlog"),
    [
        ({}, True, False),
        ({}, False, True),
        ({"agent_id": "a1"}, True, True),
        ({"prompt_id": None, "tool_response": {"structuredPatch": []}}, True, True),
        ({"session_id": "../elsewhere"}, True, True),
    ],
)
def test_a_call_starts_no_process_while_an_earlier_hook_can_do_its_work(
    recording, fields, is_worker_alive, starts_agentlog
):
    ended = subprocess.Popen(["true"])
    ended.wait()
    worker = recording.agentlog_home / "open" / "session-1.worker"
    worker.parent.mkdir(exist_ok=True)
    worker.write_text(f"{os.getpid() if is_worker_alive else ended.pid}\n")
    given = {**json.loads(payload(recording, "PostToolUse")), **fields}
    text = json.dumps({k: v for k, v in given.items() if v}, separators=(",", ":")).encode()
    line = hook_command("claude", per_call=True)
    subprocess.run(["/bin/sh", "-c", line], input=text, env=recording.env, check=True)
    assert bool(last_event(default_home(), str(recording.repo), "claude")) == starts_agentlog
    assert worker.with_suffix(".due").exists() != starts_agentlog


def test_a_read_loads_the_code_of_no_agent(sandbox):
    program = """
import atexit, sys
atexit.register(lambda: print(*sys.modules))
from agentlog_cli.main import main
sys.argv = ["agentlog", "log"]
main()
"""
    sandbox.run("init", "--agent", "claude")
    command = [sys.executable, "-c", program]
    loaded = subprocess.check_output(command, env=sandbox.env, cwd=sandbox.repo, text=True).split()
    assert "agentlog_query.sessions" in loaded
    assert [name for name in loaded if name.startswith("agentlog_hooks.agents.")] == []
