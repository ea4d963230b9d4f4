"""A better adapter mends what an earlier one logged, and takes nothing away."""

import json
import random
import shutil
from datetime import datetime, timezone
from pathlib import Path

import pytest

from agentlog_format import UserMsg, apply_corrections, read_log, validate_log
from agentlog_query.sqlite import states
from agentlog_query.warehouse import Warehouse
from support.sandbox import Sandbox
from support.transcripts import Transcript, add_log, days_ago
from warehouse.rows import all_rows


def conversation(sandbox, turns=3):
    transcript = Transcript(sandbox, at=days_ago(3))
    for turn in range(turns):
        transcript.prompt(f"question {turn}").think(f"thought {turn}")
        transcript.call("Bash", {"command": f"make {turn}"}, f"output {turn}")
        transcript.write_file(f"file{turn}.py", f"value = {turn}\n").reply(f"answer {turn}")
    return transcript


def as_an_earlier_adapter(sandbox, misread=lambda records: records):
    """Import, then leave the home as a release would whose adapter made these mistakes."""
    sandbox.run("sync")
    (log,) = sandbox.logs()
    header, *records = map(json.loads, log.read_text().splitlines())
    lines = "".join(json.dumps(record) + "\n" for record in [header, *misread(records)])
    for path in (log, *sandbox.agentlog_home.glob("copies/*/*.jsonl")):
        path.write_text(lines)
    make_outdated(sandbox)
    return log


def make_outdated(sandbox):
    for path in (sandbox.agentlog_home / "cursors").iterdir():
        cursor = json.loads(path.read_text())
        path.write_text(json.dumps({**cursor, "parser_version": -1, "logs_version": -1}))
    (sandbox.agentlog_home / "warehouse.db").unlink()
    sandbox.run("log")


def fresh_rows(sandbox):
    fresh = Sandbox(sandbox.folder / "fresh")
    if (config := sandbox.agentlog_home / "config.json").exists():
        fresh.configure(**json.loads(config.read_text()))
    # The same user imports, so that the sessions get the same person and machine.
    fresh.run("sync", env={"HOME": str(sandbox.home), "AGENTLOG_HOME": str(fresh.agentlog_home)})
    return all_rows(fresh)


def texts(sandbox):
    return [text for (text,) in sandbox.sql("SELECT text FROM part ORDER BY rowid")]


def misread_at_random(records, rng):
    for record in list(records):
        chance = rng.random()
        if chance < 0.15:
            records.remove(record)
        elif chance < 0.3 and "content" in record:
            record.update(content="misread", type=rng.choice(["user_msg", "harness_msg"]))
        elif chance < 0.3:
            record.update(status="error", tokens_output=999)
        elif chance < 0.4:
            extra = {"type": "assistant_msg", "t": record["t"], "content": "twice"}
            records.insert(records.index(record), {**extra, "id": f"extra{chance}"})
        elif chance < 0.5:
            records.remove(record)
            records.insert(rng.randrange(len(records)), record)
    return records


@pytest.mark.parametrize("seed", range(6))
def test_one_sync_gives_what_a_fresh_import_gives(sandbox, seed):
    sandbox.configure(log_tool_results=seed % 2 == 0)
    transcript = conversation(sandbox)
    log = as_an_earlier_adapter(sandbox, lambda old: misread_at_random(old, random.Random(seed)))
    before = log.read_bytes()
    if seed % 3 == 0:
        transcript.prompt("meanwhile").reply("it went on")
    if seed == 5:
        shutil.rmtree(sandbox.agentlog_home / "cursors")
    sandbox.run("sync")
    assert all_rows(sandbox) == (fresh := fresh_rows(sandbox))
    assert log.read_bytes().startswith(before)
    assert validate_log(log) == []
    corrected = log.read_bytes()
    make_outdated(sandbox)
    sandbox.run("sync")
    assert (log.read_bytes(), all_rows(sandbox)) == (corrected, fresh)
    transcript.prompt("later").reply("still in order")
    sandbox.run("sync")
    assert texts(sandbox)[-2:] == ["later", "still in order"]


def test_a_correction_can_itself_be_corrected(sandbox):
    conversation(sandbox)
    log = as_an_earlier_adapter(sandbox)
    first, second = [r for r in map(json.loads, log.read_text().splitlines()) if "content" in r][:2]
    with log.open("a") as stream:
        stream.write(json.dumps({**first, "revision": 1, "after": second["id"]}) + "\n")
        stream.write(json.dumps({**second, "revision": 1, "type": "withdrawal"}) + "\n")
    assert texts(sandbox)[:2] == ["question 0", "Bash\nmake 0"]
    sandbox.run("sync")
    assert all_rows(sandbox) == fresh_rows(sandbox)


def test_readers_choose_between_the_first_record_and_its_correction(sandbox):
    conversation(sandbox, turns=1)
    log = as_an_earlier_adapter(sandbox, lambda old: [{**old[0], "content": "misread"}, *old[1:]])
    sandbox.run("sync")
    prompts = [record for record in read_log(log) if isinstance(record, UserMsg)]
    assert [(r.id, r.content) for r in prompts] == [
        (prompts[0].id, "misread"),
        (prompts[0].id, "question 0"),
    ]
    assert apply_corrections(read_log(log))[1].content == "question 0"
    exported = sandbox.run("export", "--all").stdout
    assert "question 0" in exported
    assert "misread" not in exported


@pytest.mark.parametrize("kept", [slice(0, 5), slice(7, None), slice(0, 0)])
def test_what_the_transcript_has_lost_stays(sandbox, kept):
    transcript = conversation(sandbox)
    as_an_earlier_adapter(sandbox)
    before = all_rows(sandbox)
    transcript.path.write_text("".join(transcript.path.read_text().splitlines(True)[kept]))
    sandbox.run("sync", code=None)
    assert all_rows(sandbox) == before


def test_an_older_backup_leaves_the_rest_to_be_corrected_later(sandbox):
    transcript = conversation(sandbox)
    as_an_earlier_adapter(sandbox, lambda old: [*old[:-1], {**old[-1], "content": "misread"}])
    whole = transcript.path.read_text()
    for content in ("".join(whole.splitlines(True)[:7]), whole):
        transcript.path.write_text(content)
        sandbox.run("sync")
    assert all_rows(sandbox) == fresh_rows(sandbox)


def test_a_forks_copy_of_a_subagent_does_not_correct_the_original(sandbox):
    origin = Transcript(sandbox, at=days_ago(3)).prompt("question")
    child = origin.subagent("a1b2c3d4e").prompt("look around").reply("looked")
    sandbox.run("sync")
    (log,) = (path for path in sandbox.logs() if child.short in path.name)
    before, fork = log.read_bytes(), Transcript(sandbox)
    for path in (origin.path, child.path):
        copy = Path(str(path).replace(origin.native, fork.native))
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(path.read_text().replace(origin.native, fork.native))
    sandbox.run("sync")
    assert log.read_bytes() == before


def test_what_only_hooks_saw_stays(sandbox):
    conversation(sandbox, turns=1)

    def with_observations(records):
        at, (shell, write) = records[-1]["t"], [r for r in records if r["type"] == "tool_call"]
        write.update(diff="@@ -1,1 +1,1 @@\n-old\n+new", op="modified", lines_removed=1)
        change = {"file": "a.py", "op": "deleted", "lines_delta": -1, "via": "snapshot"}
        return [
            *records,
            {"type": "file_change", "id": "s", "t": at, "call": shell["id"], **change},
            {"type": "event", "id": "u", "t": at, "kind": "changes-unknown"},
            {"type": "session_end", "id": "end", "t": at},
        ]

    log = as_an_earlier_adapter(sandbox, with_observations)
    sandbox.run("sync")
    assert {"s", "u", "end"} <= {record.id for record in apply_corrections(read_log(log))}
    assert ("a.py",) in sandbox.sql("SELECT path FROM file_change")


@pytest.mark.parametrize("was_on", [True, False])
def test_a_change_of_config_neither_fills_in_nor_takes_away(sandbox, was_on):
    switches = ("log_user_messages", "log_assistant_messages", "log_tool_results")
    sandbox.configure(**dict.fromkeys(switches, was_on))
    conversation(sandbox)
    missed = lambda old: old if was_on else [old[0], *old[1:-8], *old[-7:]]  # noqa: E731
    as_an_earlier_adapter(sandbox, missed)
    sandbox.configure(**dict.fromkeys(switches, not was_on))
    sandbox.run("sync")
    for word in ("question", "thought", "output", "answer"):
        assert sum(text.startswith(word) for text in texts(sandbox)) == 3 * was_on


def test_a_secret_that_the_user_had_removed_does_not_come_back(sandbox):
    sandbox.configure(redact_patterns=["question 1"])
    conversation(sandbox)
    as_an_earlier_adapter(sandbox)
    sandbox.configure()
    sandbox.run("sync")
    assert not sandbox.files_holding("question 1")


@pytest.mark.parametrize("command", ["redact", "forget"])
def test_withdrawn_text_is_erased_by_the_commands_that_remove(sandbox, command):
    conversation(sandbox)
    leak = {"type": "assistant_msg", "id": "leak", "content": "copied tool output"}
    as_an_earlier_adapter(sandbox, lambda old: [old[0], {**leak, "t": old[0]["t"]}, *old[1:]])
    other = Transcript(sandbox).prompt("the original")
    sandbox.run("sync")
    assert not sandbox.rows("search", "copied")
    sandbox.run(*(["redact", "--global"] if command == "redact" else ["forget", other.id, "--yes"]))
    assert not sandbox.files_holding("copied tool output")
    assert texts(sandbox).count("question 0") == 1


def test_new_rules_make_the_rows_again_and_spare_a_session_whose_log_is_gone(sandbox):
    for _ in range(2):
        conversation(sandbox)
    sandbox.run("sync")
    before = all_rows(sandbox)
    sandbox.logs()[0].unlink()
    with Warehouse() as warehouse:
        warehouse.db.execute("UPDATE label SET value = 'outdated', version = 0")
        warehouse.db.execute("DELETE FROM turn")
        warehouse.set_state(states.RULES, "0")
    assert all_rows(sandbox) == before


def test_a_clock_that_is_set_back_gives_no_negative_time(sandbox):
    def at(minute, second=0):
        return datetime(2026, 3, 1, 12, minute, second, tzinfo=timezone.utc).isoformat()

    call = {"type": "tool_call", "tool": "Bash", "family": "shell", "status": "completed"}
    log = [
        {"type": "session_start", "t": at(30), "agent": "mine", "session": "clock"},
        {"type": "user_msg", "id": "p1", "t": at(30), "content": "first"},
        {**call, "id": "c1", "message": "m1", "t": at(30, 5), "ended": at(10)},
        {**call, "id": "c2", "message": "m2", "t": at(10, 5), "ended": at(10, 8)},
        {"type": "assistant_msg", "id": "r1", "t": at(11), "content": "done"},
        {"type": "request", "id": "u1", "message": "r1", "t": at(11), "started": at(10, 8)},
        {"type": "user_msg", "id": "p2", "t": at(12), "content": "second"},
        {"type": "assistant_msg", "id": "r2", "t": at(13), "content": "done again"},
    ]
    for length in range(2, len(log) + 1):
        add_log(sandbox, log[:length])
        in_steps = all_rows(sandbox)
    assert sandbox.sql("SELECT ended_at - started_at FROM tool_call") == [(None,), (3000,)]
    assert sandbox.sql("SELECT max(completed_at - requested_at) FROM message") == [(0,)]
    times = sandbox.sql("SELECT created_at FROM message ORDER BY seq")
    assert min(times) == times[0]
    assert times[-1] >= times[-2]
    least = "SELECT min(min(ended_at - started_at, model_ms, tool_ms, idle_ms)) FROM turn"
    assert sandbox.sql(least) == [(0,)]
    sandbox.run("doctor", "--rebuild")
    assert all_rows(sandbox) == in_steps
