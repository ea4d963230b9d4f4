import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentlog_query.errors import QueryError
from agentlog_query.search import search
from agentlog_query.warehouse import Warehouse
from support.sandbox import Sandbox
from support.transcripts import Transcript, add_log


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("search"))
    session = Transcript(sandbox).prompt("refactor the auth module to use JWT")
    session.think("the okapi reasoning").reply("Don't touch src/auth-v2.ts; a => b. Café time")
    session.call("Bash", {"command": "echo first\ntapir --dry-run"}, "axolotl")
    session.prompt("修复数据库连接bug和缓存").write_file("notes.md", "narwhal\n")
    session.subagent("a1234567890").prompt("task").reply("the ibex was found")
    Transcript(sandbox).prompt("JWT JWT JWT").reply("JWT among " + "many other words " * 50)
    sandbox.run("sync")
    return sandbox


@pytest.mark.parametrize(
    ("query", "kinds"),
    [
        ("JWT refactor", ["user"]),
        ('"auth module"', ["user"]),
        ('"module auth"', []),
        ("okapi", ["reasoning"]),
        ("tapir", ["tool_call"]),
        ("narwhal", ["tool_call"]),
        ("ibex", ["assistant"]),
        ("axolotl", []),
        ("src/auth-v2.ts", ["assistant"]),
        ("don't", ["assistant"]),
        ("cafe", ["assistant"]),
        ("=>", ["assistant"]),
        ("refact*", ["user"]),
        ("数据库", ["user"]),
        ("缓存", ["user"]),
        ("bug", ["user"]),
        ("库据", []),
        ('NOT (okapi "', []),
    ],
)
def test_what_people_type_just_works(history, query, kinds):
    assert [hit["kind"] for hit in history.rows("search", query)] == kinds


def test_the_best_match_is_first_and_is_highlighted(history):
    hits = history.rows("search", "jwt")
    assert [hit["snippet"][:9] for hit in hits] == ["JWT JWT J", "refactor ", "JWT among"]
    (hit,) = history.rows("search", "数据库")
    assert hit["snippet"] == "修复数据库连接bug和缓存"
    assert [hit["snippet"][start:end] for start, end in hit["highlights"]] == ["数据库"]


def test_a_file_narrows_the_search_to_sessions_that_changed_it(history):
    assert len(history.rows("search", "jwt", "--file", "notes.md")) == 1


def test_no_match_is_a_success_that_offers_a_near_spelling(history):
    done = history.run("search", "refcator JWT")
    assert done.stderr == "No matches. Did you mean: refactor JWT\n"
    assert done.stdout.startswith("Not exact matches")


def test_a_suggestion_reveals_no_word_of_another_repository(sandbox):
    sandbox.run("init")
    Transcript(sandbox, cwd=sandbox.folder / "other").prompt("confidential")
    sandbox.run("sync")
    assert sandbox.run("search", "confidentail").stderr == "No matches.\n"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.text(st.sampled_from("ab \"*^()-+{}'\\\0.数 NEARO"), max_size=12))
def test_no_query_is_a_syntax_error(sandbox, query):
    add_log(sandbox)
    with Warehouse() as warehouse:
        try:
            assert search(warehouse, query).rows == []
        except QueryError as error:
            assert "nothing to search" in str(error) or "filter" in str(error)


def test_a_flag_can_be_searched_for_as_the_error_says(history):
    assert """write '"--dry-run"'""" in history.run("search", "--dry-run", code=2).stderr
    assert [hit["kind"] for hit in history.rows("search", '"--dry-run"')] == ["tool_call"]
