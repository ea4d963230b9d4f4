"""Hooks as clients really fire them: early, twice, in any locale, and on long transcripts."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from agentlog_format import AssistantMsg, SessionEnd, UserMsg
from agentlog_hooks.installing.hook_command import hook_command
from agents.conformance import capture_all, install, load_cases
from support.sandbox import Sandbox
from support.transcripts import Transcript
from support.waiting import wait_until

CASES = load_cases()


def payload(transcript, event):
    fields = {"session_id": transcript.native, "prompt_id": "1", "hook_event_name": event}
    where = {"cwd": str(transcript.cwd), "transcript_path": str(transcript.path)}
    return json.dumps({**fields, **where}, ensure_ascii=False)


def texts(sandbox):
    return [r.content for r in sandbox.records() if isinstance(r, (UserMsg, AssistantMsg))]


# The client's last write lands in the hook's first pause.
_FLUSHING_LATE = """
import os, sys, time
from agentlog_hooks.hook import run_hook
from agentlog_writer.home import default_home
time.sleep = lambda _: os.path.exists(sys.argv[1]) and os.replace(*sys.argv[1:])
run_hook(default_home(), ["claude"], sys.stdin.buffer.read())
"""


def test_a_reply_that_is_flushed_after_stop_is_logged_once(sandbox):
    sandbox.run("init", "--agent", "claude")
    transcript = Transcript(sandbox).prompt("go")
    before = transcript.path.read_bytes()
    flushed = transcript.reply("the last reply").path.rename(sandbox.folder / "flushed")
    transcript.path.write_bytes(before)
    command = [sys.executable, "-c", _FLUSHING_LATE, flushed, transcript.path]
    subprocess.run(command, input=payload(transcript, "Stop").encode(), env=sandbox.env, check=True)
    wait_until(lambda: texts(sandbox) == ["go", "the last reply"])


# In the worker's first pause another hook asks it for more, and in the second that turn is written.
_ASKED_FOR_MORE = """
import os, sys, time
from agentlog_hooks.hook import run_hook
from agentlog_writer.home import default_home
pauses = iter([
    lambda: open(os.environ["AGENTLOG_GATE"] + ".due", "w").close(),
    lambda: os.replace(*sys.argv[1:]),
])
time.sleep = lambda _: next(pauses, lambda: None)()
run_hook(default_home(), ["claude"], sys.stdin.buffer.read())
"""


def test_a_running_worker_captures_again_for_a_hook_that_left_the_work_to_it(sandbox):
    sandbox.run("init", "--agent", "claude")
    transcript = Transcript(sandbox).prompt("one").reply("first")
    before = transcript.path.read_bytes()
    later = transcript.prompt("two").reply("second").path.rename(sandbox.folder / "later")
    transcript.path.write_bytes(before)
    gate = sandbox.agentlog_home / "open" / transcript.native
    subprocess.run(
        [sys.executable, "-c", _ASKED_FOR_MORE, later, transcript.path],
        input=payload(transcript, "PostToolUse").encode(),
        env={**sandbox.env, "AGENTLOG_GATE": str(gate)},
        check=True,
    )
    wait_until(lambda: texts(sandbox) == ["one", "first", "two", "second"])
    wait_until(lambda: [file.suffix for file in gate.parent.iterdir()] == [".json"])


def test_events_that_repeat_double_nothing(sandbox):
    sandbox.run("init", "--agent", "claude")
    transcript = Transcript(sandbox).prompt("go").reply("done")
    for event in ("Stop", "Stop", "SessionEnd", "SessionEnd"):
        sandbox.run("hook", "claude", input=payload(transcript, event))
    assert texts(sandbox) == ["go", "done"]


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize("per_call", [False, True])
def test_the_installed_line_works_from_a_home_with_spaces_and_non_ascii(tmp_path, per_call):
    sandbox = Sandbox(tmp_path / "Zoë's 数据 $HOME")
    sandbox.run("init", "--agent", "claude")
    transcript = Transcript(sandbox).prompt("naïve 数")
    subprocess.run(
        ["/bin/sh", "-c", hook_command("claude", per_call=per_call)],
        input=payload(transcript, "SessionEnd").encode(),
        env={**sandbox.env, "PATH": os.defpath, "LC_ALL": "C"},
        check=True,
    )
    wait_until(lambda: SessionEnd in map(type, sandbox.records()))
    assert texts(sandbox) == ["naïve 数"]


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "copilot"])
def test_a_later_capture_does_not_read_the_transcript_again(sandbox, agent):
    install(next(iter(CASES[agent].PLANTED)), sandbox.home)
    capture_all(agent)
    for path in (sandbox.home / f".{agent}").rglob("*.jsonl"):
        content = path.read_bytes()
        path.write_bytes(content[:1000] + b"!" * (len(content) - 2000) + content[-1000:])
    CASES[agent].add_unknown(sandbox.home)
    outcomes = capture_all(agent)
    assert [sum(o.damaged for o in outcomes), sum(o.unknown for o in outcomes)] == [0, 1]


@pytest.mark.parametrize(
    ("agent", "file", "per_second"),
    [
        ("claude", ".claude/settings.local.json", 1),
        ("codex", ".codex/hooks.json", 1),
        ("gemini", ".gemini/settings.json", 1000),
        ("copilot", ".github/hooks/agentlog.json", 1),
    ],
)
def test_timeouts_are_a_few_seconds_in_each_clients_unit(sandbox, agent, file, per_second):
    sandbox.run("init", "--agent", agent)
    found = []
    json.loads(
        (sandbox.repo / file).read_text("utf-8"),
        object_hook=lambda fields: found.extend(v for k, v in fields.items() if "timeout" in k),
    )
    assert found
    assert all(1 <= timeout / per_second <= 30 for timeout in found)


def test_a_session_outlives_the_worktree_that_it_ran_in(sandbox):
    sandbox.git("commit", "-q", "--allow-empty", "-m", "First")
    sandbox.run("init", "--agent", "claude")
    sandbox.git("worktree", "add", "-q", linked := sandbox.folder / "linked")
    transcript = Transcript(sandbox, cwd=linked).prompt("go").reply("done")
    sandbox.run("hook", "claude", input=payload(transcript, "SessionEnd"))
    sandbox.git("worktree", "remove", "--force", linked)
    shutil.rmtree(sandbox.home / ".claude")
    assert [row["session"] for row in sandbox.rows("log")] == [transcript.id]


def test_a_response_is_one_request_whatever_its_request_ids(sandbox):
    transcript = Transcript(sandbox).prompt("go")
    for output, given in enumerate(({}, {"requestId": "a"}, {"requestId": "b"}), 1):
        block, usage = {"type": "text", "text": f"part {output}"}, {"output_tokens": output}
        transcript.line(
            "assistant", message={"id": "m", "content": [block], "usage": usage}, **given
        )
    sandbox.run("sync")
    assert sandbox.sql("SELECT tokens_output, parts FROM message WHERE actor != 'user'") == [(3, 3)]
