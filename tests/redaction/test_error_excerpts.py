"""With `"log_tool_results": "failures"`, only an excerpt of each failed call's output is kept."""

import json
import random

import pytest

from agentlog_format import ToolCall, ToolResult, validate_log
from agentlog_writer import Session, append_record
from agentlog_writer.home import default_home
from agentlog_writer.home.config import load_config
from agentlog_writer.privacy.error_excerpts import MAX_EXCERPT_CHARS, error_excerpt
from support.sandbox import Sandbox
from support.transcripts import Transcript, days_ago
from warehouse.rows import all_rows
from warehouse.test_corrections import as_an_earlier_adapter, fresh_rows, make_outdated

NOISE = "".join(f"compiling module{number} of the project\n" for number in range(200))
ERROR = "ImportError: the walrus has no tusks"
OUTPUT = f"Exit code 1\n{NOISE}{ERROR}\n{NOISE}"
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
LEVELS = [False, "failures", True]


def session_with_a_failure(sandbox, **where):
    session = Transcript(sandbox, **where).prompt("build it")
    session.call("Bash", {"command": f"ls {sandbox.repo}"}, "ordinary listing")
    return session.call("Bash", {"command": f"make -C {sandbox.repo}"}, OUTPUT, failed=True)


def level_logged(sandbox):
    has_error, has_listing, has_noise = (
        bool(sandbox.files_holding(text)) for text in (ERROR, "ordinary listing", "module100 ")
    )
    assert has_listing == has_noise
    return has_listing or (has_error and "failures")


@pytest.mark.parametrize(
    "error",
    [
        ERROR,
        "src/cart.c:12:5: unknown type name 'Cart'",
        "error[E0382]: borrow of moved value",
        "cart.ts(3,7): error TS2322: Type 'string' is not a number",
        "E       assert 29 == 30",
        "--- FAIL: TestCart (0.00s)",
        "sh: carter: command not found",
        '{"a": "' + "filler " * 900 + 'Error: quota used up", "b": "' + "filler " * 900 + '"}',
    ],
    ids=range(8),
)
def test_the_error_is_kept_wherever_it_is(error):
    passed = "--- PASS: TestError: cannot fail\n" * 100
    wanted = "Error: quota used up" if len(error) > 100 else error
    for output in (f"{error}\n{NOISE}", NOISE + error, f"{passed}{NOISE}{error}\n{NOISE}{passed}"):
        assert wanted in error_excerpt(output) and "PASS" not in error_excerpt(output)


def test_without_a_known_wording_the_end_is_kept():
    assert error_excerpt(f"{NOISE}ファイルが見つかりません").endswith("\nファイルが見つかりません")


def test_an_excerpt_fits_its_limit_and_only_quotes():
    chance = random.Random(1)
    pieces = ["error: ", "failed ", "word ", "x" * 400, "語", "\n", "\r\n", " " * 50, "a.c:1: b"]
    for _ in range(500):
        output = "".join(chance.choices(pieces, k=chance.randrange(80)))
        limit = chance.choice([1, 5, 8, 40, MAX_EXCERPT_CHARS])
        excerpt = error_excerpt(output, limit)
        assert len(excerpt) <= limit
        assert all(line.strip("…") in output for line in excerpt.split("\n"))


def test_an_earlier_error_is_found_and_shown_as_an_excerpt(sandbox):
    sandbox.configure(log_tool_results="failures")
    session = session_with_a_failure(sandbox)
    session.call("Bash", {"command": "lint"}, "\x1b[31mnarwhal\x1b[0m is unused", failed=True)
    session.call("Bash", {"command": "rm x"}, "The user doesn't want to proceed", failed=True)
    session.prompt("<bash-input>ls</bash-input>").prompt("<bash-stdout>typed output</bash-stdout>")
    sandbox.run("sync")
    assert level_logged(sandbox) == "failures" and not sandbox.files_holding("typed output")
    for word in ("tusks", "narwhal"):
        assert [hit["kind"] for hit in sandbox.rows("search", word)] == ["tool_result"]
    assert [row["session"] for row in sandbox.rows("recall", "walrus tusk error")] == [session.id]
    calls = [row["call"] for row in sandbox.rows("show", session.id) if row["call"]]
    assert [call["result_is_excerpt"] for call in calls] == [False, True, True, False]
    assert calls[0]["result"] is calls[3]["result"] is None
    assert (len(OUTPUT),) in sandbox.sql("SELECT result_chars FROM tool_call")
    exports = (["export", "--format", form] for form in ("text", "markdown", "html"))
    for command in (["show"], *exports):
        assert sandbox.run(*command, session.id).stdout.count("Excerpt of the output") == 2
    assert validate_log(sandbox.logs()[0]) == []


def test_secrets_are_replaced_before_the_cut_and_secret_files_stay_out(sandbox):
    sandbox.configure(log_tool_results="failures")
    session = Transcript(sandbox).prompt("go")
    for padding in range(240, 300, 7):
        line = f"error:\t{'語' * padding}{TOKEN}{'語' * 2000}"
        session.call("Bash", {"command": "deploy"}, f"{NOISE}{line}", failed=True)
    # Only the line before, which the excerpt leaves out, shows this to be a secret.
    key = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
    pem = "-----BEGIN PRIVATE KEY-----\n" + f"{key}\n" * 30 + "-----END PRIVATE KEY-----"
    session.call("Bash", {"command": "sign"}, f"{NOISE}{pem}", failed=True)
    session.call("Bash", {"command": "cat .env; false"}, "error: plainword", failed=True)
    found = "\x1b[35m.env\x1b[m\x1b[K:GREETING=otherword"
    session.call("Bash", {"command": "grep -r GREETING . gone"}, found, failed=True)
    sandbox.run("sync")
    assert sandbox.files_holding("error:\\t語")
    for secret in (TOKEN[:8], key[:20], "plainword", "otherword"):
        assert not sandbox.files_holding(secret)


def test_a_result_that_comes_after_its_call_was_logged_is_cut_alike(sandbox):
    sandbox.configure(log_tool_results="failures")
    session = session_with_a_failure(sandbox)
    whole = session.path.read_text()
    session.path.write_text("".join(whole.splitlines(True)[:-1]))
    session.reply("it still runs").prompt("well?")
    sandbox.run("sync")
    with session.path.open("a") as transcript:
        transcript.write(whole.splitlines(True)[-1])
    sandbox.run("sync")
    (late,) = (record for record in sandbox.records() if isinstance(record, ToolResult))
    assert (late.result, late.result_is_excerpt) == (error_excerpt(OUTPUT), True)
    logged = sandbox.logs()[0].read_bytes()
    make_outdated(sandbox)
    sandbox.run("sync")
    assert sandbox.logs()[0].read_bytes() == logged and sandbox.rows("search", "tusks")


def test_your_own_agent_obeys_it(sandbox):
    sandbox.configure(log_tool_results="failures", content_max_chars=80)
    with Session("my-agent", cwd=sandbox.repo) as log:
        log.tool_call("ls", result="ordinary listing")
        log.tool_call("make", status="error", result=OUTPUT)
    path = sandbox.folder / "own.jsonl"
    late = {"type": "tool_result", "call": "c1", "stdout": "own field", "result": OUTPUT}
    append_record(path, {**late, "status": "error"})
    append_record(path, {**late, "status": "completed"})
    failed, worked = map(json.loads, path.read_text().splitlines())
    assert level_logged(sandbox) == "failures" and "own field" not in path.read_text()
    assert ERROR in failed["result"] and len(failed["result"]) <= 80 and "result" not in worked
    assert failed["result_chars"] == len(OUTPUT)


@pytest.mark.parametrize("then", LEVELS)
@pytest.mark.parametrize("now", LEVELS)
def test_a_correction_neither_fills_in_nor_takes_away(sandbox, then, now):
    def misread(records):
        return [{**r, "family": "other"} if "family" in r else r for r in records]

    sandbox.configure(log_tool_results=then)
    session_with_a_failure(sandbox, at=days_ago(1))
    as_an_earlier_adapter(sandbox, misread)
    sandbox.configure(log_tool_results=now)
    sandbox.run("sync")
    assert level_logged(sandbox) == then
    assert bool(sandbox.rows("search", "tusks")) == bool(then)
    if then == now:
        assert all_rows(sandbox) == fresh_rows(sandbox)


def test_a_correction_of_whether_a_call_failed_adds_or_drops_its_excerpt(sandbox):
    def misread(records):
        worked, _, failed = (record for record in records if record["type"] == "tool_call")
        for name in ("status", "result", "result_is_excerpt"):
            worked[name] = failed.pop(name)
        failed["status"] = "completed"
        return records

    sandbox.configure(log_tool_results="failures")
    session = session_with_a_failure(sandbox, at=days_ago(1))
    session.call("Bash", {"command": "lint"}, "narwhal is unused", failed=True)
    as_an_earlier_adapter(sandbox, misread)
    sandbox.run("sync")
    assert all_rows(sandbox) == fresh_rows(sandbox)


def test_a_config_from_git_can_only_lower_it(sandbox):
    path = sandbox.repo / ".agentlog" / "config.json"
    sandbox.run("init")
    for trusted in LEVELS:
        path.write_text(json.dumps({"log_tool_results": trusted}))
        sandbox.run("init")
        for committed in LEVELS:
            path.write_text(json.dumps({"log_tool_results": committed}))
            sandbox.git("add", "-f", path)
            config = load_config(default_home(), str(sandbox.repo))
            assert config.log_tool_results == min(trusted, committed, key=LEVELS.index)


@pytest.mark.parametrize(("everywhere", "here"), [(True, "failures"), ("failures", False)])
def test_a_stricter_repository_is_obeyed_from_another_folder(sandbox, everywhere, here):
    sandbox.configure(log_tool_results=everywhere)
    sandbox.run("init")
    (sandbox.repo / ".agentlog" / "config.json").write_text(json.dumps({"log_tool_results": here}))
    session_with_a_failure(sandbox, cwd=sandbox.folder)
    sandbox.run("sync")
    assert level_logged(sandbox) == here
    assert sum(isinstance(record, ToolCall) for record in sandbox.records()) == 2


def test_an_imported_archive_obeys_it(sandbox):
    other = Sandbox(sandbox.folder / "other")
    other.configure(log_tool_results=True)
    session_with_a_failure(other)
    other.run("sync")
    archive = sandbox.folder / "archive.jsonl"
    archive.write_text(other.run("export", "--all", "--global").stdout)
    sandbox.configure(log_tool_results="failures")
    sandbox.run("import", archive)
    assert level_logged(sandbox) == "failures"


def test_a_mistyped_value_names_the_three(sandbox):
    sandbox.configure(log_tool_results="failure")
    assert 'true, false or "failures"' in sandbox.run("status", code=None).stdout
