"""Long lines, deep values and base64. These are small versions of the sizes in the docs."""

import base64
import json
import tracemalloc
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlog_format import ToolCall, UserMsg, validate_log
from agentlog_format.jsonl import MAX_DEPTH, TOO_DEEP
from agentlog_hooks.adapting import diffs
from agentlog_query.warehouse import Warehouse
from agents.case_opencode import databases
from agents.conformance import capture_all, install, load_cases
from hard_input.commands import read_everything
from hard_input.mutations import damage_files
from support.transcripts import Transcript, add_log

CASES = load_cases()
IMAGE = base64.b64encode(Random(1).randbytes(30_000)).decode()


def lines_of_words(count, seed=0):
    random = Random(seed)
    words = ["".join(random.choices("abcdefgh", k=random.randint(2, 8))) for _ in range(3000)]
    return "".join(f"the {' '.join(random.choices(words, k=9))}\n" for _ in range(count))


def replace_in_store(home, old, new):
    damage_files(home, lambda text: text.replace(old, new))
    for db in databases(home):
        db.execute("UPDATE part SET data = replace(data, ?, ?)", (old, new))


@pytest.mark.parametrize("agent", CASES)
def test_base64_is_a_placeholder_and_a_long_text_is_whole(sandbox, agent):
    fixture, planted = next(iter(CASES[agent].PLANTED.items()))
    install(fixture, sandbox.home)
    for text in (planted.prompt, planted.tool_input, planted.tool_output):
        long = f"{text} data:image/png;base64,{IMAGE} {'the words ' * 20_000}lastword "
        replace_in_store(sandbox.home, text, long)
    sandbox.configure(log_tool_results=True)
    sandbox.run("sync")
    assert sandbox.files_holding(IMAGE[1000:1040]) == []
    hits = sandbox.rows("search", '"base64 40,000 characters" lastword')
    kinds = {"user", "tool_call"} | ({"tool_result"} if agent != "cursor" else set())
    assert {hit["kind"] for hit in hits} >= kinds


def test_what_only_looks_like_base64_and_a_diff_stay_exact(sandbox):
    texts = ["ACGT" * 5000, "0123456789abcdef" * 1000, IMAGE[:4000]]
    transcript = Transcript(sandbox).write_file("icon.css", f"url({IMAGE})")
    for text in texts:
        transcript.prompt(text)
    capture_all("claude")
    records = sandbox.records()
    assert [r.content for r in records if isinstance(r, UserMsg)] == texts
    (call,) = (r for r in records if isinstance(r, ToolCall))
    assert call.input["content"] == "url((base64, 40,000 characters))"
    assert call.diff.endswith(f"+url({IMAGE})")


def test_a_match_deep_in_a_long_text_is_shown_among_very_many(sandbox):
    Transcript(sandbox).prompt("the " * 300_000 + "Café needle " + "数据库" * 50_000)
    sandbox.run("sync")
    for word, shown in (("the", "the"), ("cafe", "Café"), ("据库", "据库")):
        (hit,) = sandbox.rows("search", word)
        assert hit["snippet"][slice(*hit["highlights"][0])] == shown


def test_a_record_too_long_for_a_log_is_cut_and_not_lost(sandbox, monkeypatch):
    """A new file is in the record twice, as the call's input and as its diff."""
    monkeypatch.setattr("agentlog_format.jsonl.MAX_LINE_BYTES", 100_000)
    Transcript(sandbox).write_file("long.txt", lines_of_words(1200))
    capture_all("claude")
    assert validate_log(*sandbox.logs()) == []
    (call,) = (r for r in sandbox.records() if isinstance(r, ToolCall))
    assert (call.lines_added, "(cut from " in call.diff) == (1200, True)


def test_a_transcripts_line_past_the_limit_is_counted(sandbox, monkeypatch):
    monkeypatch.setattr("agentlog_format.jsonl.MAX_LINE_BYTES", 10_000)
    Transcript(sandbox).prompt("before").prompt("x " * 20_000).prompt("after")
    assert [outcome.damaged for outcome in capture_all("claude")] == [1]
    assert [r.content for r in sandbox.records() if isinstance(r, UserMsg)] == ["before", "after"]


def test_memory_does_not_grow_with_a_transcript(sandbox, monkeypatch):
    monkeypatch.setattr("agentlog_hooks.adapting.tail.BATCH_BYTES", 100_000)
    monkeypatch.setattr("agentlog_query.sqlite.index.indexer.TRANSACTION_BYTES", 100_000)
    text, peaks = lines_of_words(500), []
    for prompts in (1, 30, 240):
        transcript = Transcript(sandbox)
        for _ in range(prompts):
            transcript.prompt(text)
        tracemalloc.start()
        capture_all("claude")
        with Warehouse() as warehouse:
            warehouse.refresh()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.parametrize("source", ["transcript", "log"])
def test_a_deep_input_keeps_its_call_and_its_upper_levels(sandbox, source):
    given = {"name": "kept", "tree": json.loads("[" * 600 + "]" * 600)}
    if source == "log":
        add_log(sandbox, [{"type": "tool_call", "tool": "deep", "input": given}])
        sandbox.run("log")
    else:
        Transcript(sandbox).call("deep", given)
        capture_all("claude")
    read_everything()
    ((stored,),) = sandbox.sql("SELECT input_json FROM tool_call")
    levels = MAX_DEPTH - 1
    assert stored == f'{{"name":"kept","tree":{"[" * levels}"{TOO_DEEP}"{"]" * levels}}}'


def test_a_long_edit_has_exactly_its_changed_lines():
    before = lines_of_words(40_000).splitlines()
    after = [line + "!" * (number % 2) for number, line in enumerate(before)]
    assert diffs.diff_of_texts("\n".join(before), "\n".join(after))[1:] == (20_000, 20_000)


@given(*[st.lists(st.sampled_from("abcdefghij"), min_size=1)] * 2)
def test_the_diff_of_long_texts_leads_from_one_to_the_other(before, after):
    result, old = [], iter([*before, None])
    for line in diffs._marked_lines(before, after):
        kept = line[1:] if line[0] == "+" else next(old)
        if line[0] == "-":
            assert line[1:] == kept
        else:
            result.append(kept)
    assert result == [*after, None]


def test_the_text_index_is_smaller_than_its_text_and_holds_no_copy(sandbox):
    transcript = Transcript(sandbox)
    for seed in range(40):
        transcript.prompt(lines_of_words(300, seed))
    sandbox.run("sync")
    ((text, index, copies),) = sandbox.sql(
        "SELECT (SELECT sum(length(text)) FROM part),"
        " (SELECT sum(length(block)) FROM part_fts_data),"
        " (SELECT count(*) FROM sqlite_master WHERE name = 'part_fts_content')"
    )
    assert (index < text, copies) == (True, 0)
