from datetime import datetime, timezone

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentlog_query.errors import QueryError
from agentlog_query.filters.dates import parse_span
from agentlog_query.filters.syntax import FIELDS
from agentlog_query.selection import Selection
from agentlog_query.sessions import session_ids
from agentlog_query.warehouse import Warehouse
from support.sandbox import Sandbox
from support.transcripts import add_log


def write_session(sandbox, name, day, header, *records):
    start = {"type": "session_start", "agent": "claude", "session": name, **header}
    lines = [{"t": f"2025-03-{day}T12:00:00Z", **fields} for fields in (start, *records)]
    path = add_log(sandbox, lines, f"{name}.jsonl")
    (sandbox.agentlog_home / "sessions").mkdir(parents=True, exist_ok=True)
    path.rename(sandbox.agentlog_home / "sessions" / path.name)


def prompt(text):
    return {"type": "user_msg", "content": text}


def request(model, branch):
    return {"type": "request", "message": "m", "model": model, "branch": branch}


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("filters"))
    failed = {"type": "tool_call", "tool": "Edit", "status": "error", "cause": "edit mismatch"}
    failed["input"] = {"old": "x"}
    edit = {"type": "tool_call", "tool": "Write", "file": "a.py", "op": "created", "lines_delta": 1}
    lookup = {"type": "tool_call", "tool": "mcp__db__find", "bare_name": "find"}
    api, web = {"cwd": "/src/api"}, {"cwd": "/src/my web", "agent": "codex", "scripted": True}
    write_session(
        sandbox, "a", 10, api, prompt("rm -rf the cache"), request("opus-4", "main"), *[failed] * 3
    )
    write_session(
        sandbox, "b", 11, web, prompt("warm the cache"), request("gpt-5", "fix/x"), lookup
    )
    write_session(sandbox, "c", 12, api, prompt("see std::vector"))
    child = {**api, "parent": "claude:c", "agent_name": "Explore"}
    write_session(sandbox, "d", 12, child, prompt("hidden okapi"), edit)
    return sandbox


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ([], "abc"),
        (["harness:codex"], "b"),
        (["HARNESS:claude-code"], "ac"),
        (["-harness:codex"], "ac"),
        (["agent:codex"], "b"),
        (["agent:explore"], "d"),
        (["model:opus,gpt"], "ab"),
        (["model:opus", "model:gpt", "project:api"], "a"),
        (['project:"my web"'], "b"),
        (["project:my web", "cache"], "b"),
        (["project:pi"], ""),
        (["branch:fix/*"], "b"),
        (["-branch:main"], "bc"),
        (["file:a.py"], "c"),
        (["tool:FIND"], "b"),
        (["tool:mcp__db__find"], "b"),
        (["by:me"], "ac"),
        (["by:script"], "b"),
        (["by:agent"], "d"),
        (["has:failures"], "a"),
        (["has:retry,changes"], "ac"),
        (["since:2025-03-11"], "bc"),
        (["until:2025-03-11"], "ab"),
        (["since:11 March 2025"], "bc"),
        (["since:2025-03-11 cache"], "b"),
        (["cause:edit-mismatch"], "a"),
        (["cache", "-warm"], "a"),
        (["rm -rf"], "a"),
        (['"the cache" -"rm -rf"'], "b"),
        (["okapi", "std::vector"], "c"),
    ],
)
def test_log_lists_the_sessions_that_pass_a_filter(history, terms, expected):
    listed = history.rows("log", "--global", *terms)
    assert "".join(sorted(row["short_id"] for row in listed)) == expected


def test_search_and_export_take_the_same_language(history):
    for terms, expected in (
        (["cache", "harness:codex"], ["b"]),
        (["cache", "-warm"], ["a"]),
        (["cache", "since:2025-03-11"], ["b"]),
    ):
        assert [hit["short_id"] for hit in history.rows("search", "--global", *terms)] == expected
    exported = history.rows("export", "--global", "file:a.py")
    assert [record["session"] for record in exported if "session" in record] == ["c", "d"]


@pytest.mark.parametrize(
    ("term", "code", "suggestion"),
    [
        ("harnes:codex", 2, "harness:"),
        ("has:failure", 2, "has:failures"),
        ("goal:codebase", 2, 'goal:"explore the codebase"'),
        ("by:nobody", 2, "me, agent, script"),
        ("harness:codx", 0, "harness:codex"),
        ("model:opsu", 0, "model:opus"),
        ("tool:Wirte", 0, "tool:Write"),
        ("file:b.py", 0, "file:a.py"),
        ('model:""', 2, "empty"),
        ("since:01/02/2025", 2, "2025-01-02 or 2025-02-01"),
    ],
)
def test_a_mistyped_field_or_value_gets_a_suggestion(history, term, code, suggestion):
    done = history.run("log", "--global", term, code=code)
    assert done.stdout == "" and suggestion in done.stderr


PIECES = [*(f"{field}:" for field in FIELDS), *' ",-*:/\\%[\0{}', "a", "me", "7d", "2025", "数"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_any_filter_gives_rows_or_a_message(sandbox, query):
    with Warehouse() as warehouse:
        try:
            assert session_ids(warehouse, Selection(query=query)).rows == []
        except QueryError as error:
            assert ";" in str(error)


def utc(*parts):
    return int(datetime(*parts, tzinfo=timezone.utc).timestamp() * 1000)


@pytest.mark.parametrize(
    "typed",
    [
        "2025-01-31",
        " 2025/1/31 ",
        "20250131",
        "31.01.2025",
        "1/31/2025",
        "31 Jan 2025",
        "January 31st, 2025",
    ],
)
def test_a_day_is_read_as_people_type_it(typed):
    assert parse_span(typed) == (utc(2025, 1, 31), utc(2025, 2, 1))


def test_months_and_moments_are_read():
    assert parse_span("2025-02") == parse_span("Feb 2025") == (utc(2025, 2, 1), utc(2025, 3, 1))
    assert parse_span("2025-01-31T10:30+02:00") == (utc(2025, 1, 31, 8, 30),) * 2
    assert abs(parse_span("2 weeks ago")[0] - parse_span("14d")[0]) < 60_000
    assert parse_span("yesterday")[1] == parse_span("today")[0]


@pytest.mark.parametrize(
    "typed", ["", "5", "90", "soon", "2025-02-30", "2025-01-31 10:00 CST", "9" * 30]
)
def test_what_is_no_date_is_refused(typed):
    with pytest.raises(QueryError, match="not a date"):
        parse_span(typed)


def test_days_are_cut_at_local_midnight_across_a_clock_change(sandbox):
    for name, moment in (("before", "03-30T21:59:00"), ("after", "03-30T22:01:00")):
        start = {
            "type": "session_start",
            "agent": "claude",
            "session": name,
            "t": f"2025-{moment}Z",
        }
        add_log(sandbox, [start], f"{name}.jsonl")
    berlin = {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}
    assert [row["short_id"] for row in sandbox.rows("log", "until:2025-03-30", env=berlin)] == [
        "before"
    ]
    assert [row["short_id"] for row in sandbox.rows("log", "since:2025-03-31", env=berlin)] == [
        "after"
    ]
