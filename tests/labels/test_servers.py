"""The ways in which OpenAI-compatible servers differ."""

import time

import pytest

from agentlog_query.labelling.endpoint import retry_delay
from labels.labeller import answering, outcomes, records_of, small_sessions, stored
from support.models.chat import Raw, completion, refusal

SESSIONS = ("--task", "session")


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (refusal(400, "The context length is 512 tokens"), "The context length is 512 tokens"),
        (Raw(413, "Payload over 1 kB"), "Payload over 1 kB"),
        ("I would\n\x1b[2Jlove to help!", "love to help!"),
        ("", "the answer was empty"),
        (Raw(200, {"choices": []}), "the answer was empty"),
        (completion(None, finish_reason="length"), "cut off at the token limit"),
        (Raw(200, {"choices": [{"finish_reason": "content_filter"}]}), "content_filter"),
        (completion("", error={"message": "Upstream is down"}), "Upstream is down"),
        (Raw(200, {"choices": [{"message": {"refusal": "Not allowed"}}]}), "Not allowed"),
    ],
)
def test_a_run_that_labels_nothing_fails_with_the_reason(sandbox, server, label, response, reason):
    small_sessions(sandbox, 2)
    server.answer = lambda request: response
    (line,) = label(*SESSIONS, code=1).stderr.splitlines()
    assert reason in line and "\x1b" not in line
    assert outcomes(sandbox) == ["failed"]


def test_an_invalid_answer_is_shown_but_not_stored(sandbox, server, label):
    """It may quote a session, and `forget` could not find it."""
    small_sessions(sandbox, 1)
    server.answer = lambda request: "The user asked about walruses, with dummy-key."
    failed = label(*SESSIONS, env={"AGENTLOG_LABEL_API_KEY": "dummy-key"}, code=1)
    assert "about walruses, with [key]." in failed.stderr
    assert sandbox.files_holding("walruses") == []


def test_a_run_that_labels_some_records_says_why_not_the_rest(sandbox, server, label):
    small_sessions(sandbox, 2)
    too_long = refusal(400, "The context length is 512 tokens")
    server.answer = lambda r: too_long if "job 0" in r.user else answering()(r)
    printed = label(*SESSIONS).stdout
    assert "labelled 1 of 2" in printed and "The context length is 512 tokens" in printed


def with_context_of(tokens, error, answer):
    """A server that refuses a request unless its prompt and all of `max_tokens` fit."""

    def limited(request):
        needed = len(request.system + request.user) // 4 + request.body.get("max_tokens", 0)
        return error if needed > tokens else answer(request)

    return limited


def test_a_server_with_a_small_context_takes_the_first_request(sandbox, server, label):
    small_sessions(sandbox, 20)
    server.answer = with_context_of(4096, refusal(400, "Bad request"), answering())
    label(*SESSIONS)
    assert len(server.requests) == 1 and len(stored(sandbox, "goal")) == 20


@pytest.mark.parametrize(
    "error",
    [
        refusal(400, "The maximum context length is 2048 tokens. However, you requested more."),
        Raw(422, {"error": "`inputs` tokens + `max_new_tokens` must be <= 2048"}),
    ],
)
def test_the_answers_limit_is_left_to_a_server_that_has_no_room_for_it(
    sandbox, server, label, error
):
    small_sessions(sandbox, 40)
    server.answer = with_context_of(2048, error, answering())
    label(*SESSIONS)
    assert ["max_tokens" in request.body for request in server.requests] == [True, False, False]
    assert len(stored(sandbox, "goal")) == 40


@pytest.mark.parametrize("context", [4096, 100_000])
def test_a_model_that_reasons_gets_room_once_it_is_cut_off(sandbox, server, label, context):
    small_sessions(sandbox, 3)

    def reason_first(request):
        if request.body.get("max_tokens", context) < 2000:
            return completion("<think>Let me see", finish_reason="length")
        return answering()(request)

    server.answer = with_context_of(context, refusal(400, "context size exceeded"), reason_first)
    assert "Used 220 tokens" in label(*SESSIONS).stdout
    assert len(stored(sandbox, "goal")) == 3


def test_the_whole_items_of_a_cut_off_answer_are_not_asked_for_again(sandbox, server, label):
    small_sessions(sandbox, 3)

    def cut_first(request):
        text = answering()(request)
        return text if server.requests[1:] else completion(text[:-20], finish_reason="length")

    server.answer = cut_first
    label(*SESSIONS)
    assert [len(records_of(request)) for request in server.requests] == [3, 1]
    assert len(stored(sandbox, "goal")) == 3


def test_content_may_be_a_list_of_parts(sandbox, server, label):
    (log,) = small_sessions(sandbox, 1)

    def in_parts(request):
        text, draft = answering()(request), answering(lambda _: {"summary": "A draft"})(request)
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": draft}]}
        reasoning = {"type": "reasoning", "text": draft}
        return completion([thinking, reasoning, {"type": "text", "text": text[:9]}, text[9:]])

    server.answer = in_parts
    label(*SESSIONS)
    assert stored(sandbox, "summary") == {log.id: "Mend the login form"}


def gemini_quota_error(delay, period="Minute"):
    details = [
        {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel"}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
    ]
    return Raw(429, [{"error": {"message": "You exceeded\nyour quota", "details": details}}])


def test_a_retry_delay_in_the_body_is_waited_for(sandbox, server, label):
    small_sessions(sandbox, 1)
    times = []

    def busy_at_first(request):
        times.append(time.monotonic())
        return gemini_quota_error("2s") if times[-1] < times[0] + 2 else answering()(request)

    server.answer = busy_at_first
    label(*SESSIONS)
    assert len(server.requests) == 2 and stored(sandbox, "goal")


@pytest.mark.parametrize("error", [gemini_quota_error("3600s"), gemini_quota_error("9s", "Day")])
def test_a_quota_that_will_not_lift_soon_ends_the_run_at_once(sandbox, server, label, error):
    small_sessions(sandbox, 1)
    server.answer = lambda request: error
    assert "You exceeded your quota" in label(*SESSIONS, code=1).stderr
    assert (outcomes(sandbox), len(server.requests)) == (["limit"], 1)


@pytest.mark.parametrize(
    ("header", "body", "seconds"),
    [
        ("7", "try again in 3s", 7),
        ("", '{"message": "Please retry in 12.5s.", "retryDelay": "12s"}', 12.5),
        ("", "Try again in 1m2.5s.", 62.5),
        ("", "Please try again in 250ms.", 0.25),
        ("", "Please retry after 20 seconds.", 20),
        ("soon", "Try again in a while.", None),
    ],
)
def test_each_way_of_giving_a_delay_is_read(header, body, seconds):
    assert retry_delay(header, body) == seconds
