"""`agentlog recall`, and `search`'s use of it."""

import random
import sqlite3
from contextlib import closing
from datetime import date, datetime, timedelta, timezone

import pytest

from agentlog_query.filters.dates import day_start
from agentlog_query.history import History
from agentlog_query.model.passages import TOKENIZER, PartFacts, cut_passages
from agentlog_query.recalling import ranking
from agentlog_query.recalling.time_hints import take_time_hint
from agentlog_writer.home import Home
from support.timed_log import TimedLog
from support.transcripts import Transcript, days_ago
from warehouse.rows import all_rows, passage_words

QUESTION = "why did we drop the retry queue?"
REASON = "I dropped the retry queue, because retries hid real failures."


def history_with_a_decision(sandbox):
    Transcript(sandbox).prompt("add a login page").reply("Added the page, with a retry button.")
    Transcript(sandbox).prompt("speed up the build").reply("The build now caches its packages.")
    decided = Transcript(sandbox).prompt("simplify the workers").reply(REASON)
    sandbox.run("sync")
    return decided


def found(sandbox, *question):
    return [row["session"] for row in sandbox.rows("recall", *question)]


def marked(passage):
    return [passage["snippet"][start:end] for start, end in passage["highlights"]]


def test_a_question_finds_the_session_and_the_passage_that_answers(sandbox):
    decided = history_with_a_decision(sandbox)
    best = sandbox.rows("recall", QUESTION)[0]
    assert (best["session"], best["title"]) == (decided.id, "simplify the workers")
    assert best["is_close"] and best["passages"][0]["snippet"] == REASON
    assert marked(best["passages"][0]) == ["dropped", "retry", "queue", "retries"]
    heading, passage = sandbox.run("recall", *QUESTION.split(), "--limit", 1).stdout.splitlines()
    assert heading.startswith(f"{decided.short}  simplify the workers  {best['started_at'][:10]}")
    assert best["user_name"] in heading and passage == f"  reply: {REASON}"


@pytest.mark.parametrize(
    ("logged", "asked"),
    [
        ("call parseJSONLine first", "parsing a json line"),
        ("call parseJSONLine first", "parsejsonline"),
        ("see src/token_bucket.py", "the token bucket"),
        ("see token_bucket", "TokenBucket"),
        ("we chose walruses", "what did we choose"),
        ("the configuration moved", "where did the config go"),
        ("Größe der Übersicht geändert", "warum wurde die Ubersicht geandert"),
        ("очередь повторов удалена", "почему удалена Очередь"),
        ("कतार हटा दी गई", "कतार क्यों हटा"),
        ("我们删除了重试队列因为它很慢", "为什么删除重试队列"),
        ("リトライqueueを削除しました", "queue 削除"),
        ("猫が好き", "猫"),
        ("재시도 큐를 삭제했습니다", "재시도 삭제"),
        ("ลบคิวแล้ว", "คิว"),
        ("⚠️Warning shown", "warnings"),
        ("pass -race to it", "why do we give -race there"),
        ("to be or not to be", "to be or not"),
    ],
)
def test_words_are_found_in_other_forms_and_languages(sandbox, logged, asked):
    TimedLog(sandbox, "other").prompt(0, "add a login page").reply(1, text="Done.")
    log = TimedLog(sandbox, "meant").prompt(0, "hello").reply(1, text=logged)
    best = sandbox.rows("recall", asked)[0]
    assert best["session"] == log.id and marked(best["passages"][0])


@pytest.mark.parametrize("typo", ["failrues", "failres", "faillures", "fsilures"])
def test_a_typo_is_mended_and_the_user_is_told(sandbox, typo):
    decided = history_with_a_decision(sandbox)
    said, heading, *_ = sandbox.run("recall", typo).stdout.splitlines()
    assert said == f'Read "{typo}" as "failures".' and heading.startswith(decided.short)


def test_it_says_when_nothing_is_really_close(sandbox):
    history_with_a_decision(sandbox)
    far = "how long is the queue at the harbour bakery?"
    assert sandbox.run("recall", far).stdout.startswith("Nothing is really close. The nearest:\n")
    assert [row["is_close"] for row in sandbox.rows("recall", far)] == [False]
    nothing = sandbox.run("recall", "sourdough bread")
    assert (nothing.stdout, nothing.stderr) == ("", "Nothing is really close.\n")
    # One word that was never logged does not outweigh the others, however short the history.
    assert "really close" not in sandbox.run("recall", "why abandon the retry queue?").stdout


def test_a_time_in_the_question_is_a_hint_and_a_filter_is_a_rule(sandbox):
    old, recent = (Transcript(sandbox, at=days_ago(n)).prompt(REASON) for n in (90, 6))
    sandbox.run("sync")
    assert found(sandbox, "the retry queue last week") == [recent.id, old.id]
    assert found(sandbox, "the retry queue three months ago") == [old.id, recent.id]
    assert found(sandbox, "what did we work on last week?") == [recent.id]
    assert found(sandbox, "the retry queue", "until:30d") == [old.id]


@pytest.mark.parametrize(
    ("time", "first", "days"),
    [
        ("yesterday", "2025-03-11", 1),
        ("last week", "2025-03-03", 9),
        ("this month", "2025-03-01", 12),
        ("2 days ago", "2025-03-10", 1),
        ("on Monday", "2025-03-10", 1),
        ("in May", "2024-05-01", 31),
        ("May 2023", "2023-05-01", 31),
        ("8th of May, 2023", "2023-05-08", 1),
        ("Feb 3", "2025-02-03", 1),
        ("2024-12-01", "2024-12-01", 1),
        ("in 2023", "2023-01-01", 365),
    ],
)
def test_times_are_read_as_people_write_them(time, first, days):
    rest, hint = take_time_hint(f"the queue {time}?", date(2025, 3, 12))
    begins = date.fromisoformat(first)
    assert rest.split() == ["the", "queue", "?"]
    assert hint[:2] == (day_start(begins), day_start(begins + timedelta(days)))


@pytest.mark.parametrize("text", ["it may fail", "plans/2024-12-01-x.md", "Feb 31", "port 2023"])
def test_what_only_looks_like_a_time_stays_in_the_question(text):
    assert take_time_hint(text, date(2025, 3, 12)) == (text, None)


def test_a_month_without_a_year_may_be_in_any_year(sandbox):
    moments = [datetime(2021, month, 15, tzinfo=timezone.utc) for month in (2, 8)]
    february, august = (Transcript(sandbox, at=at).prompt(REASON) for at in moments)
    sandbox.run("sync")
    assert found(sandbox, "the retry queue in February") == [february.id, august.id]
    assert found(sandbox, "the retry queue in August") == [august.id, february.id]


def test_a_subagent_counts_for_its_session(sandbox):
    parent = Transcript(sandbox).prompt("look into the workers")
    child = parent.subagent("a1b2c3d4e5f6a7b8").prompt("look around").reply(REASON)
    sandbox.run("sync")
    for question in (QUESTION, f"{QUESTION} by:me"):
        (row,) = sandbox.rows("recall", question)
        assert (row["session"], row["passages"][0]["session"]) == (parent.id, child.id)


def test_what_was_said_or_planned_outweighs_tool_input(sandbox):
    words = "rotate signing keys"
    called = Transcript(sandbox).prompt("go").prompt("on").call("Bash", {"command": words})
    said = Transcript(sandbox).prompt("go").prompt("on").reply(f"Sure: {words}")
    planned = Transcript(sandbox).prompt("go").prompt("on").call("ExitPlanMode", {"plan": words})
    sandbox.run("sync")
    kinds = [(r["session"], r["passages"][0]["kind"]) for r in sandbox.rows("recall", words)]
    assert set(kinds[:2]) == {(said.id, "reply"), (planned.id, "plan")}
    assert kinds[2] == (called.id, "tool_call")


def test_a_prompt_comes_with_the_end_of_its_turn_and_a_long_text_is_shown_where_it_answers(sandbox):
    session = Transcript(sandbox).prompt("is the mutex needed?").reply("Let me look.")
    session.call("Read", {"file_path": "a.go"}).reply("No: only init writes to it.")
    session.prompt("thanks").reply(f"{'Some other matter. ' * 200}{REASON} {'More. ' * 200}")
    sandbox.run("sync")
    (row,) = sandbox.rows("recall", "do we need the mutex")
    assert [p["snippet"] for p in row["passages"]] == [
        "is the mutex needed?",
        "No: only init writes to it.",
    ]
    assert REASON in sandbox.rows("recall", QUESTION)[0]["passages"][0]["snippet"]


def test_paths_failed_output_and_whatever_search_finds_are_found(sandbox):
    sandbox.configure(log_tool_results=True)
    session = Transcript(sandbox).prompt("go").write_file("billing/ledger.py", "zorblax = 1")
    session.call("Bash", {"command": "make"}, "linker cannot resolve symbols", failed=True)
    sandbox.run("sync")
    for question in ("who touched the ledgers?", "resolving a symbol", "what is zorblax?"):
        (row,) = sandbox.rows("recall", question)
        assert row["session"] == session.id and row["is_close"]


def test_the_turn_that_is_asking_is_left_out(sandbox):
    decided = history_with_a_decision(sandbox)
    asking = Transcript(sandbox).prompt(QUESTION)
    asking.call("Bash", {"command": f"agentlog recall '{QUESTION}'"})
    sandbox.run("sync")
    assert asking.id not in found(sandbox, QUESTION) + found(sandbox, "agentlog")
    # Its earlier turns are history like any other.
    decided.prompt(QUESTION).call("Bash", {"command": f"agentlog recall '{QUESTION}'"})
    sandbox.run("sync")
    assert [p["snippet"] for p in sandbox.rows("recall", QUESTION)[0]["passages"]] == [REASON]


def test_the_scope_applies_before_any_cut_off(sandbox, monkeypatch):
    for number in range(30):
        TimedLog(sandbox, f"loud{number}", "codex").prompt(0, "retry queue, retry queue")
    quiet = TimedLog(sandbox, "quiet").prompt(0, "hello").reply(1, text="a queue, among much else")
    assert (
        found(sandbox, QUESTION, "harness:claude") == found(sandbox, "queue -retry") == [quiet.id]
    )
    assert len(found(sandbox, QUESTION, "--limit", 0, "harness:codex")) == 30
    monkeypatch.setattr(ranking, "_MAX_MATCHES", 1)
    with History.as_indexed(Home(sandbox.agentlog_home)) as history:
        (row,) = history.recall(f"{QUESTION} harness:claude").page.rows
    assert row.session == quiet.id


def test_nothing_out_of_scope_shows_as_a_respelling_or_as_a_parent(sandbox):
    TimedLog(sandbox, "hidden", "codex").prompt(0, "the walruses")
    children = [
        TimedLog(sandbox, name, parent=f"codex:{name}").prompt(0, "the queue")
        for name in ("hidden", "missing")
    ]
    assert "walruses" not in sandbox.run("recall", "walrusse queue harness:claude").stdout
    assert set(found(sandbox, "queue harness:claude")) == {child.id for child in children}


def test_search_shows_recalls_best_only_when_it_finds_nothing_and_never_as_json(sandbox):
    decided = history_with_a_decision(sandbox)
    done = sandbox.run("search", QUESTION)
    mark, heading, *_ = done.stdout.splitlines()
    assert mark == "Not exact matches, but the best from `agentlog recall`."
    assert heading.startswith(decided.short) and done.stderr == "No matches.\n"
    assert sandbox.rows("search", QUESTION) == []
    assert "recall" not in sandbox.run("search", "queue").stdout
    assert decided.short not in sandbox.run("search", QUESTION, "-failures").stdout


@pytest.mark.parametrize("question", ['"a AND (b* NEAR: \\ ^"', "x\u0301 _ __ \ue000y", "a " * 99])
def test_odd_questions_are_only_text(sandbox, question):
    TimedLog(sandbox, "one").prompt(0, "a \x1b[2J\0 b near x\u0301 \ue000y")
    assert "\x1b" not in sandbox.run("recall", question).stdout


def test_a_question_without_words_is_wrong_usage(sandbox):
    for question in ("???", "since:7d"):
        assert "nothing to recall" in sandbox.run("recall", question, code=2).stderr


@pytest.mark.parametrize("removal", ["forget", "prune", "redact", "redact without the log"])
def test_what_is_removed_leaves_no_word_in_the_index(sandbox, removal):
    Transcript(sandbox).prompt("add a login page")
    session = (
        Transcript(sandbox, at=days_ago(50)).prompt("use zqxjKvwp_bdfg").reply("zqxjKvwp_bdfg")
    )
    sandbox.run("sync")
    assert found(sandbox, "kvwp") == [session.id] and sandbox.files_holding("kvwp")
    if removal == "redact without the log":
        next(path for path in sandbox.logs() if session.short in path.name).unlink()
    if removal.startswith("redact"):
        sandbox.configure(redact_patterns=["zq\\w+"])
    arguments = {"forget": [session.short, "--yes"], "prune": ["--days", 30, "--global"]}.get(
        removal, []
    )
    sandbox.run(removal.split()[0], *arguments)
    assert found(sandbox, "kvwp") == [] and found(sandbox, "login")
    assert not any(map(sandbox.files_holding, ("kvwp", "zqxj", "bdfg")))


def test_an_index_that_grew_in_steps_equals_a_new_one(sandbox):
    chance, words = random.Random(3), ["retry", "readLog", "a_b", "队列", "é\0", "x" * 900, "\n\n"]
    logs = [TimedLog(sandbox, f"s{number}") for number in range(3)]
    for step in range(12):
        for log in chance.sample(logs, 2):
            text = " ".join(chance.choices(words, k=chance.randint(1, 12)))
            log.prompt(10 * step, text).reply(10 * step + 1, text=text[::-1])
            log.shell(10 * step + 2, 10 * step + 3, text).add("title", step, content=text[:30])
            if chance.random() < 0.3:
                log.add("user_msg", 0, id=f"{log.id}-2", revision=step + 1, content=text)
        answer = sandbox.rows("recall", "retry the log")
    grown = all_rows(sandbox)
    (sandbox.agentlog_home / "warehouse.db").unlink()
    assert all_rows(sandbox) == grown and sandbox.rows("recall", "retry the log") == answer != []


def test_passages_cover_a_message_once_and_end_between_words():
    chance = random.Random(5)
    for _ in range(50):
        text = "".join(chance.choices(["word ", "a.\n", "longer-word ", "\n\n"], k=900))
        pieces = [text[a:b] for _, a, b in cut_passages(PartFacts("text", text, "user"))]
        assert "".join(pieces) == text
        assert all(len(piece) <= 1300 and piece[-1].isspace() for piece in pieces)


def test_questions_are_cut_into_words_as_the_index_is(sandbox):
    history_with_a_decision(sandbox)
    with closing(sqlite3.connect(sandbox.agentlog_home / "warehouse.db")) as db:
        (sql,) = db.execute("SELECT sql FROM sqlite_master WHERE name = 'passage_fts'").fetchone()
        assert TOKENIZER in sql and "retri" in {row[-1] for row in passage_words(db)}
