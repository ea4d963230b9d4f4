"""What leaves the machine, when, and for where."""

import json

import pytest

from labels.labeller import answering, full_session, outcomes, small_sessions, stored
from support.models.chat import chat_server, refusal
from support.timed_log import TimedLog

TOKEN = "ghp_" + "Zx81kQ4mW7pLr2Vt9bNc5Hd3Jf6Gs0YaEu1T"
PASSWORD = "k7Qz9" + "xW2mVb4Lp"


def everything_sent(server):
    return "\n".join(request.user for request in server.requests)


def test_nothing_is_sent_until_the_user_agrees(sandbox, server):
    full_session(sandbox)
    for arguments in (["plan"], ["preview", "--task", "session"], ["compare"], []):
        sandbox.run("labels", *arguments)
    for typed in ("", "n\n"):
        asked = sandbox.run("labels", "run", input=typed, code=1).stderr
    assert f"to tiny at {server.url.removesuffix('/v1')}?" in asked
    assert not server.requests and not outcomes(sandbox)
    sandbox.run("labels", "run", input="y\n")
    assert outcomes(sandbox) == ["ok"]


def test_a_preview_is_the_exact_text_and_has_no_ids(sandbox, server, label):
    full_session(sandbox, "a1b2c3").prompt(30, "naïve \x1b[31m\u202e\x9b me@example.com")
    shown = sandbox.run("labels", "preview", "--task", "prompt").stdout
    label("--task", "prompt")
    (request,) = server.requests
    assert request.system in shown and request.user in shown
    assert shown.replace("\n", "").isprintable() and "a1b2c3" not in json.dumps(request.body)


def test_secrets_are_redacted_before_cutting_even_with_redact_off(sandbox, server, label):
    sandbox.configure(redact=False, redact_patterns=["ACME-[0-9]+"])
    log = TimedLog(sandbox, "main").prompt(1, f"{'x' * 585} {TOKEN} {'y' * 2000} ACME-123")
    log.reply(2, text=f"I will try {PASSWORD}")
    log.shell(3, 4, f"./frob {'z' * 75} {TOKEN} {'z' * 99}", exit_code=3, result=f"no {TOKEN}")
    log.call(5, 6, "Frob", "error", input={"text": f"a\n{TOKEN}"}, result=f"bad {TOKEN}")
    log.call(7, 8, "Read", result=f"DB_PASSWORD={PASSWORD}")
    log.add("event", 9, kind="error", data={"error": f"refused\n{TOKEN}"})
    server.answer = answering(lambda _: {"summary": f"Use {TOKEN}"})
    label()
    text = everything_sent(server)
    assert len(server.requests) == 6 and "[REDACTED:" in text
    assert not [secret for secret in (TOKEN[:8], TOKEN[-8:], PASSWORD, "ACME-1") if secret in text]
    assert stored(sandbox, "summary")[log.id].startswith("Use [REDACTED:")


def test_a_secret_that_a_later_record_gives_away_is_hidden_in_earlier_ones(sandbox, server, label):
    TimedLog(sandbox, "old").prompt(1, f"set DB_PASSWORD={PASSWORD}")
    TimedLog(sandbox, "new").prompt(9, f"log in with {PASSWORD}")
    assert PASSWORD not in sandbox.run("labels", "preview", "--task", "session").stdout


def test_neither_a_redirect_nor_a_proxy_variable_takes_text_elsewhere(sandbox, server, label):
    small_sessions(sandbox, 1)
    with chat_server(answering()) as elsewhere:
        proxies = dict.fromkeys(("http_proxy", "HTTP_PROXY", "ALL_PROXY"), elsewhere.url[:-3])
        label("--task", "session", env=proxies)
        for status in (302, 307):
            server.answer = lambda _, s=status: refusal(s, "", Location=elsewhere.url)
            assert "never followed" in label(code=1).stderr
    assert len(server.requests) == 3 and not elsewhere.requests


def test_the_key_goes_in_its_header_and_nowhere_else(sandbox, server, label):
    small_sessions(sandbox, 1)
    server.answer = lambda request: refusal(401, f"what is {request.headers.get('Authorization')}")
    label(env={"OPENAI_API_KEY": "for-another-server"}, code=1)
    done = label(env={"AGENTLOG_LABEL_API_KEY": "open-sesame\n"}, code=1)
    assert [r.headers.get("Authorization") for r in server.requests] == [None, "Bearer open-sesame"]
    assert "sesame" not in done.stderr + done.stdout and not sandbox.files_holding("sesame")


def test_a_repository_cannot_name_the_endpoint_and_covers_only_itself(sandbox):
    small_sessions(sandbox, 1)
    TimedLog(sandbox, "far", cwd="/elsewhere", root="/elsewhere").prompt(1, "other work")
    (sandbox.repo / ".agentlog").mkdir()
    settings = {"labels": {"endpoint": "http://127.0.0.1:1", "model": "theirs"}}
    (sandbox.repo / ".agentlog" / "config.json").write_text(json.dumps(settings))
    assert "claude-haiku-4-5 through your Claude Code" in sandbox.run("labels", "plan").stdout
    plans = (
        sandbox.rows("labels", "plan", "--task", "session", *more) for more in ([], ["--global"])
    )
    assert [plan["pending"] for (plan,) in plans] == [1, 2]


@pytest.mark.parametrize("ending", ["", "/", "/v1/", "/v1/chat/completions"])
def test_the_global_config_names_an_endpoint_as_people_type_it(sandbox, ending):
    small_sessions(sandbox, 1)
    with chat_server(answering()) as server:
        sandbox.configure(labels={"endpoint": server.url[:-3] + ending, "model": "set"})
        sandbox.run("labels", "run", "--yes", "--task", "session")
    (request,) = server.requests
    assert (request.path, request.body["model"]) == ("/v1/chat/completions", "set")


@pytest.mark.parametrize(
    ("settings", "arguments", "code", "words"),
    [
        ({"endpiont": "http://localhost"}, [], 1, "is no setting"),
        ({"endpoint": 11434}, [], 1, "set it to a string"),
        ({"endpoint": ""}, [], 1, "is not a URL"),
        ({"endpoint": "http://localhost"}, [], 1, "needs a model"),
        ({"parallel": 0}, [], 1, "1 to 32"),
        ({}, ["--endpoint", ""], 2, "is not a URL"),
        ({}, ["--endpoint", "localhost:11434"], 2, "is not a URL"),
        ({}, ["--endpoint", "http://localhost:port"], 2, "is not a URL"),
        ({}, ["--endpoint", "http://me:sesame@localhost"], 2, "user or password"),
        ({}, ["--model", "rules"], 2, "cannot be a model's name"),
        ({}, ["--model", "haiku"], 2, "give a full id"),
    ],
)
def test_a_bad_setting_is_refused_rather_than_passed_over(
    sandbox, settings, arguments, code, words
):
    sandbox.configure(labels=settings)
    (line,) = sandbox.run("labels", "plan", *arguments, code=code).stderr.splitlines()
    assert words in line and "sesame" not in line
