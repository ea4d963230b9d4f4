"""Logs that were imported or pulled: how they are stored, indexed, ranked and removed."""

import random
from datetime import timedelta

import pytest

from agentlog_format import SessionStart, ToolCall, UserMsg, encode_record
from agentlog_query.receiving.logs import ReceivedLogs
from agentlog_writer.home import Home
from agentlog_writer.home.sources import LogSource
from support.transcripts import Transcript, days_ago
from warehouse.labels import add_model_labels
from warehouse.rows import all_rows

BEGAN = days_ago(30)
TEAMMATE, OTHER = "teammate@example.com", "other@example.com"


def source(sandbox, name="origin", user=TEAMMATE, **more):
    return ReceivedLogs(Home(sandbox.agentlog_home), LogSource(name, user, **more))


def header(native="s1", **more):
    return SessionStart(t=BEGAN, agent="claude", session=native, cwd="/elsewhere", **more)


def prompts(*texts, start=0):
    return [
        encode_record(UserMsg(t=BEGAN + timedelta(hours=n), id=f"m{n}", content=text))
        for n, text in enumerate(texts, start)
    ]


def texts(sandbox):
    query = "SELECT text FROM part JOIN message m ON m.id = message_id ORDER BY m.session_id, seq"
    return [text for (text,) in sandbox.sql(query)]


def assert_equals_rebuild(sandbox):
    before = all_rows(sandbox)
    sandbox.run("doctor", "--rebuild", code=None)
    assert all_rows(sandbox) == before


def test_the_index_follows_appends_replacements_and_drops(sandbox):
    logs = source(sandbox)
    assert logs.add(header(), prompts("one", "private")).records == 2
    assert texts(sandbox) == ["one", "private"]
    assert logs.add(header(), prompts("private", "three", start=1)).records == 1
    assert texts(sandbox) == ["one", "private", "three"]
    assert sandbox.sql("SELECT user, is_received FROM session") == [(TEAMMATE, 1)]
    logs.replace(header(), prompts("one", "covered", "three"))
    assert texts(sandbox) == ["one", "covered", "three"]
    assert sandbox.files_holding("private") == []
    logs.add(header("s2"), prompts("second"))
    logs.drop("claude:s1")
    assert texts(sandbox) == ["second"]
    logs.drop_all()
    assert texts(sandbox) == sandbox.files_holding("second") == []


@pytest.mark.parametrize("order", [("a", "b"), ("b", "a")])
def test_a_session_in_two_sources_counts_once_with_the_fuller_content(sandbox, order):
    content = {"a": prompts("one"), "b": prompts("one", "two")}
    for name in order:
        source(sandbox, name).add(header(), content[name])
        sandbox.run("stats")
    assert texts(sandbox) == ["one", "two"]
    source(sandbox, "b").drop("claude:s1")
    assert texts(sandbox) == ["one"]


@pytest.mark.parametrize("name", "abcd")
def test_a_source_cannot_alter_a_session_of_another_persons_source(sandbox, name):
    source(sandbox).add(header(), prompts("one"))
    sandbox.run("stats")
    source(sandbox, name, OTHER).add(header(user=TEAMMATE), prompts("changed", "added"))
    assert texts(sandbox) == ["one"]
    source(sandbox).replace(header(), prompts("redacted"))
    assert texts(sandbox) == ["redacted"]
    assert_equals_rebuild(sandbox)


@pytest.mark.parametrize("is_own_first", [True, False])
def test_a_source_never_adds_to_a_session_of_the_users_own(sandbox, is_own_first):
    mine = Transcript(sandbox, "mine", at=BEGAN).prompt("my words")
    if is_own_first:
        sandbox.run("sync")
    start = SessionStart(t=mine.at, agent="claude", session="mine", cwd=str(sandbox.repo))
    source(sandbox).add(start, prompts("forged", start=5))
    sandbox.run("stats")
    sandbox.run("sync")
    assert texts(sandbox) == ["my words"]
    assert sandbox.sql("SELECT is_received FROM session") == [(0,)]
    source(sandbox).drop_all()
    assert texts(sandbox) == ["my words"]


@pytest.mark.parametrize(
    "removal", [("forget", "s1", "--yes"), ("prune", "--days", "1", "--global")]
)
def test_what_was_removed_does_not_come_back(sandbox, removal):
    for name in "ab":
        source(sandbox, name).add(header(), prompts("to be removed"))
    sandbox.run(*removal)
    assert source(sandbox, "c").add(header(), prompts("to be removed")).is_removed
    assert texts(sandbox) == sandbox.files_holding("to be removed") == []


def test_redact_reaches_them_and_lasts(sandbox):
    source(sandbox).add(header(), prompts("the word is swordfish-77"))
    sandbox.run("redact", "--secret", "-", input="swordfish-77")
    source(sandbox).replace(header(), prompts("the word is swordfish-77"))
    assert len(texts(sandbox)) == 1
    assert sandbox.files_holding("swordfish-77") == []


def test_they_pass_this_machines_policy(sandbox):
    call = encode_record(ToolCall(t=BEGAN, id="c", tool="Bash", result="printed text"))
    lines = [
        call.replace(b'"tool":', b'"stdout":"printed text","own":"kept field","tool":'),
        b'{"v":1,"type":"later_kind","t":"2025-01-01T00:00:00Z","text":"printed text"}\n',
        *prompts("key ghp_" + "a1B2" * 9),
        b"not json\n",
    ]
    stored = source(sandbox).add(header(), lines)
    assert (stored.records, stored.withheld, stored.damaged_lines) == (2, 2, 1)
    assert sandbox.files_holding("printed text") == sandbox.files_holding("a1B2a1B2") == []
    assert sandbox.files_holding("kept field")


@pytest.mark.parametrize("seed", range(3))
def test_any_sequence_of_changes_equals_a_rebuild(sandbox, seed):
    chance = random.Random(seed)
    users = {"a": TEAMMATE, "b": TEAMMATE, "c": OTHER}
    for _ in range(25):
        name, native = chance.choice("abc"), chance.choice(["s1", "s2"])
        logs = source(sandbox, name, users[name])
        lines = prompts(*(f"{name} {n}" for n in range(chance.randint(1, 5))))
        step = chance.choice([logs.add, logs.add, logs.replace, None])
        step(header(native), lines) if step else logs.drop(f"claude:{native}")
        if chance.random() < 0.4:
            sandbox.run("stats")
    assert_equals_rebuild(sandbox)


def test_model_labels_outlast_a_replacement_but_not_a_drop(sandbox):
    logs = source(sandbox)
    logs.add(header(), prompts("one"))
    sandbox.run("stats")
    row = "session", "claude:s1", "made-up-model", 1, "summary", "a model's summary", 1
    add_model_labels(row, home=Home(sandbox.agentlog_home))
    logs.replace(header(), prompts("two"))
    assert sandbox.sql("SELECT value FROM label WHERE name = 'summary'") == [("a model's summary",)]
    logs.drop("claude:s1")
    assert texts(sandbox) == sandbox.files_holding("a model's summary") == []
