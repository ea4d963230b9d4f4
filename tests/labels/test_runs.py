"""How a run through an endpoint ends, and how the next one goes on."""

import os
import signal
import socket
import subprocess
import threading

import pytest

from labels.labeller import answering, outcomes, records_of, sent, small_sessions, stored
from support.models.chat import Raw, refusal
from support.waiting import wait_until

SESSIONS = ("--task", "session")


def in_turn(*responses):
    """Give these responses first, then valid answers."""
    waiting = list(responses)
    return lambda request: waiting.pop(0) if waiting else answering()(request)


@pytest.mark.parametrize(
    ("response", "outcome", "requests", "words"),
    [
        (refusal(404, "model 'tiny' not found"), "failed", 1, "model 'tiny' not found"),
        (refusal(401, "bad key"), "failed", 1, "AGENTLOG_LABEL_API_KEY"),
        (Raw(200, "<html>Welcome</html>"), "failed", 1, "no chat completion"),
        (refusal(500, "broken", Retry_After=0), "failed", 5, "broken"),
        (refusal(429, "slow down", Retry_After=0), "limit", 5, "slow down"),
        (refusal(429, "come back tomorrow", Retry_After=9999), "limit", 1, "tomorrow"),
        (Raw(429, {"error": {"type": "insufficient_quota"}}), "limit", 1, "insufficient_quota"),
        (refusal(503, "Loading model", Retry_After=0), "unreachable", 5, "Loading model"),
    ],
)
def test_a_refusal_ends_the_run_with_one_line(
    sandbox, server, label, response, outcome, requests, words
):
    small_sessions(sandbox, 1)
    server.answer = lambda request: response
    (line,) = label(code=1).stderr.splitlines()
    assert words in line
    assert (outcomes(sandbox), len(server.requests)) == ([outcome], requests)


def test_a_server_that_is_down_is_unreachable(sandbox, label):
    small_sessions(sandbox, 1)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        done = label("--endpoint", f"http://127.0.0.1:{unheard.getsockname()[1]}", code=1)
    assert "cannot reach" in done.stderr and outcomes(sandbox) == ["unreachable"]


def test_a_missing_claude_is_one_line_and_a_failed_run(sandbox):
    small_sessions(sandbox, 1)
    env = {"CLAUDE_BIN": str(sandbox.folder / "claude")}
    (line,) = sandbox.run("labels", "run", "--yes", env=env, code=1).stderr.splitlines()
    assert "claude was not found" in line and outcomes(sandbox) == ["failed"]


@pytest.mark.parametrize(
    "fault", [None, refusal(429, "slow down"), Raw(200, '{"choi', {"Content-Length": 99})]
)
def test_a_passing_fault_is_retried(sandbox, server, label, fault):
    small_sessions(sandbox, 1)
    server.answer = in_turn(fault)
    label(*SESSIONS)
    assert len(server.requests) == 2 and stored(sandbox, "goal")


def test_an_option_that_the_server_refuses_is_left_out_from_then_on(sandbox, server, label):
    small_sessions(sandbox, 1)
    server.answer = in_turn(
        refusal(400, "'response_format' of type 'json_schema' is not supported"),
        refusal(400, "Unsupported parameter: 'max_tokens'"),
    )
    label()
    first, *_, last = (set(request.body) for request in server.requests)
    assert first - last == {"response_format", "max_tokens"} and stored(sandbox, "reply")


def test_a_batch_too_long_for_the_context_is_split(sandbox, server, label):
    small_sessions(sandbox, 12)
    too_long = refusal(400, "the request exceeds the available context size")
    server.answer = lambda r: too_long if len(records_of(r)) > 2 else answering()(r)
    label(*SESSIONS)
    assert len(stored(sandbox, "goal")) == 12


def test_a_run_that_hits_a_limit_keeps_its_labels_and_resumes(sandbox, server, label):
    small_sessions(sandbox, 25)
    server.answer = lambda r: refusal(402, "no credit") if server.requests[1:] else answering()(r)
    label(code=1)
    assert sandbox.sql("SELECT task, planned, done FROM label_run_task WHERE planned") == [
        ("session", 25, 20)
    ]
    server.answer = answering()
    server.requests.clear()
    label(*SESSIONS)
    assert len(sent(server)) == 5 and outcomes(sandbox) == ["limit", "ok"]


@pytest.fixture
def stall(server):
    """Answer the first request only; the others wait until the event is set."""
    released = threading.Event()

    def answer(request):
        if server.requests[1:]:
            released.wait(60)
        return answering()(request)

    server.answer = answer
    yield released
    released.set()


def start_stalled_run(sandbox, server):
    small_sessions(sandbox, 25)
    command = ["agentlog", "labels", "run", "--yes", *SESSIONS]
    process = subprocess.Popen(
        command, cwd=sandbox.repo, env=sandbox.env, stdout=subprocess.DEVNULL
    )
    wait_until(lambda: len(server.requests) == 2)
    return process


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize(("name", "code"), [("SIGTERM", 130), ("SIGKILL", -9)])
def test_a_stopped_run_keeps_its_labels_and_resumes(sandbox, server, label, stall, name, code):
    process = start_stalled_run(sandbox, server)
    assert "another labelling run" in label(code=1).stderr
    process.send_signal(getattr(signal, name))
    assert process.wait(30) == code and len(stored(sandbox, "goal")) == 20
    stall.set()
    label(*SESSIONS)
    assert len(records_of(server.requests[2])) == 5 and outcomes(sandbox) == ["stopped", "ok"]


@pytest.mark.skipif(os.name != "posix", reason="finds the command on the sandbox's PATH")
def test_a_session_forgotten_during_a_run_keeps_no_label(sandbox, server, stall):
    process = start_stalled_run(sandbox, server)
    sandbox.run("forget", "claude:s0", "claude:s24", "--yes")
    stall.set()
    assert process.wait(30) == 0
    assert stored(sandbox, "goal").keys() == {f"claude:s{n}" for n in range(1, 24)}
    assert sandbox.sql("SELECT count(*) FROM label_input") == [(23,)]


def test_a_timeout_skips_only_its_batch_unless_nothing_answers(sandbox, server, label, stall):
    small_sessions(sandbox, 25)
    sandbox.configure(labels={"timeout_seconds": 1})
    assert "labelled 20 of 25" in label(*SESSIONS).stdout
    assert "no answer in 1 s" in label(*SESSIONS, code=1).stderr
    assert outcomes(sandbox) == ["ok", "unreachable"]
