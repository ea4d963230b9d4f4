"""A generated history is the same for the same seed, and its truth describes its files."""

import json

from benchmarks.corpus import write_history


def transcripts(home):
    return {path.relative_to(home): path.read_bytes() for path in home.rglob("*.jsonl")}


def test_a_seed_gives_the_same_history_with_a_true_account_of_it(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    truth = write_history(first, megabytes=1, short_sessions=20, seed=7)
    assert write_history(second, megabytes=1, short_sessions=20, seed=7) == truth
    files = transcripts(first)
    assert transcripts(second) == files

    records = [json.loads(line) for data in files.values() for line in data.splitlines()]
    replies = [record["message"] for record in records if record["type"] == "assistant"]
    final_usage = {reply["id"]: reply["usage"] for reply in replies}.values()
    calls = [reply for reply in replies if reply["content"][0]["type"] == "tool_use"]
    counts = truth["counts"]
    assert (counts["files"], counts["lines"]) == (len(files), len(records))
    assert (counts["requests"], counts["tool_calls"]) == (len(final_usage), len(calls))
    for kind, total in truth["tokens"].items():
        assert sum(usage[kind] for usage in final_usage) == total
