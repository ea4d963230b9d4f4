"""Two homes push, and an empty third gets the answers that one SQLite warehouse of both gives."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timezone
from random import Random
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlog_cli.operations.reading import open_history
from agentlog_query.clickhouse.tables import TABLES, shown_columns
from agentlog_query.clickhouse.words import words_of
from agentlog_query.model.words import TOKENIZER, spaced
from agentlog_query.selection import Selection
from agentlog_writer.home import Home
from agents.conformance import install, load_cases
from clickhouse.addresses import new_address
from remotes.team import Team
from support.transcripts import Transcript

AWKWARD = "back\\slash's {p0:String} %s ? \\N naïve 数据库 -> end"
FILTERS = [
    *(
        "",
        "user:you",
        "-user:teammate",
        "by:agent",
        "by:script",
        "harness:codex,pi",
        "agent:explore",
    ),
    *(
        "model:sonnet",
        "-model:claude",
        "model:=",
        "branch:main",
        "branch:ma[a-z]?",
        "-branch:=main",
    ),
    *("has:failures", "has:retry", "has:spawned", "-has:changes", "cause:rejected", "tool:shell"),
    *("project:project", "project:back\\slash", "file:hello.py", "file:*.txt", "greeting -walrus"),
    *("since:2026-03-02T08:07 until:2026-03-02T08:11", "since:2026-03-10 until:2026-03-11"),
    *("until:2026-03-03", '"back\\slash\'s"', "数据"),
]
SEARCHES = [
    *("greeting", "GREET*", '"the greeting"', "hello.py -print", "naive", "据库", "->", "?", "\\N"),
    *("{p0:String}", "walrus user:teammate", "walrus since:2026-03-20", "walrus tusk"),
]


def write_sessions(member, seed):
    """A session that is resumed after weeks, with requests around the long-context rate."""
    session = Transcript(
        member, cwd="/srv/back\\slash", at=datetime(2026, 3, 2, 8, tzinfo=timezone.utc)
    )
    session.prompt(AWKWARD)
    random = Random(seed)
    for number in range(30):
        usage = {"input_tokens": random.randrange(150_000, 250_000), "output_tokens": number}
        text = " ".join(random.choices(["walrus", "tusk", "ice", "floe"], k=3 + 2 * number + seed))
        message = {"id": f"m{number}", "model": "claude-sonnet-4-5", "usage": usage}
        session.line("assistant", message={**message, "content": [{"type": "text", "text": text}]})
        session.call("Bash", {"command": "make"}, failed=True, seconds=40)
    session.at = session.at.replace(day=25)
    session.prompt("Why does the walrus retry?")


@pytest.fixture(scope="module")
def histories(tmp_path_factory):
    folder = tmp_path_factory.mktemp("organisation")
    team, address = Team(folder), new_address(folder)
    senders = [team.member(name, init=False) for name in ("you", "teammate")]
    both, reader = (team.member(name, init=False) for name in ("both", "reader"))
    for number, case in enumerate(load_cases().values()):
        install(next(iter(case.PLANTED)), senders[number % 2].home)
    for number, sender in enumerate(senders):
        write_sessions(sender, number)
        sender.run("sync")
        sender.run("push", address, "--all", "--global", "--yes")
        both.run("sync", "--from", sender.home)
    local = open_history(Home(both.agentlog_home), None)
    with local, open_history(Home(reader.agentlog_home), None, address) as remote:
        yield SimpleNamespace(local=local, remote=remote, reader=reader)


def same(histories, ask):
    answer = ask(histories.local)
    assert ask(histories.remote) == answer
    return answer


@pytest.mark.parametrize("query", FILTERS)
def test_a_filter_selects_the_same_sessions_and_requests(histories, query):
    selection = Selection(query=query)
    same(histories, lambda history: history.session_ids(selection).rows)
    same(histories, lambda history: history.usage("session", selection).rows)


def test_most_filters_select_something(histories):
    found = [histories.local.session_ids(Selection(query=query)).rows for query in FILTERS]
    assert sum(map(bool, found)) >= len(FILTERS) - 3


def test_sessions_are_described_and_priced_alike(histories):
    def described(history):
        # Home folders are masked in what is pushed.
        masked = dict.fromkeys(("project_dir", "repo_root", "project", "project_name", "files"))
        return [each._replace(**masked) for each in history.sessions().rows]

    ids = [each.session for each in same(histories, described)]
    assert len(ids) > 13
    same(histories, lambda history: history.session_usage(ids))
    same(histories, lambda history: history.people(None, ids))


@pytest.mark.parametrize("by", ["day", "week", "month", "model", "branch", "agent", "user"])
@pytest.mark.parametrize("zone", ["UTC", "Asia/Kathmandu"])
def test_usage_is_the_same(histories, monkeypatch, by, zone):
    monkeypatch.setenv("TZ", zone)
    time.tzset()
    report = same(histories, lambda history: history.usage(by))
    assert report.total.cost > 0


def test_usage_goes_by_the_readers_own_prices(histories):
    rates = [{"input": 1, "output": 2}, {"above": 180_000, "input": 7, "output": 9}]
    configs = [history.home.config for history in (histories.local, histories.remote)]
    listed = histories.local.usage("model").total.cost
    for config in configs:
        config.parent.mkdir(exist_ok=True)
        config.write_text(json.dumps({"prices": {"claude-sonnet-4-5": rates}}))
    try:
        assert same(histories, lambda history: history.usage("model")).total.cost != listed
    finally:
        for config in configs:
            config.unlink()


@pytest.mark.parametrize("query", SEARCHES)
def test_a_search_has_the_same_hits(histories, query):
    def hits(history):
        return sorted((h.message, h.at, h.kind) for h in history.search(query, limit=0).rows)

    assert same(histories, hits)


def test_hits_are_ranked_and_marked_alike(histories):
    same(histories, lambda history: [hit[-2:] for hit in history.search("tusk", limit=8).rows])


@pytest.mark.parametrize(
    "question", ["why did the walruses retry?", "who wrote a greting script", "数据库 user:you"]
)
def test_recall_gives_the_same_sessions_and_passages(histories, question):
    def recalled(history):
        found = history.recall(question, limit=2)
        rows = [(r.session, r.is_close, [p.message for p in r.passages]) for r in found.page.rows]
        return rows, found.respelled

    assert same(histories, recalled)[0]


def test_a_fetched_conversation_is_the_same(histories):
    for session in histories.local.session_ids(Selection(query="has:spawned")).rows[:4]:
        same(histories, lambda history, session=session: history.with_subagents(session))
        same(histories, lambda h, s=session: [(e.kind, e.at, e.turn) for e in h.conversation(s)])


@pytest.mark.parametrize("table", [name for name in TABLES if shown_columns(name)])
def test_a_table_has_the_warehouses_columns_and_as_many_rows(histories, table):
    def read(history, query):
        with history.sql(query) as (columns, rows):
            return columns, [list(row) for row in rows]

    same(histories, lambda history: read(history, f"SELECT count(*) FROM {table}")[1])
    local, remote = (
        read(h, f"SELECT * FROM {table} LIMIT 1")[0] for h in (histories.local, histories.remote)
    )
    assert set(local) - set(remote) <= {"rowid", "spaced_text"}


@given(st.text(st.characters(max_codepoint=0x3100, exclude_categories=["Cs"]), max_size=12))
def test_words_are_cut_as_sqlite_cuts_them(text):
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE texts USING fts5(text, {TOKENIZER})")
        db.execute("CREATE VIRTUAL TABLE words USING fts5vocab(texts, instance)")
        db.execute("INSERT INTO texts VALUES (?)", (spaced(text) or text,))
        words = [word for (word,) in db.execute("SELECT term FROM words ORDER BY offset") if word]
    assert [word.decode() for word in words_of(text)] == words
