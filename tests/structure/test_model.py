"""The model alone, with no database, gives the rows that the warehouse holds of a session."""

import json
import random
from collections import Counter
from io import BytesIO

import pytest
from msgspec.structs import astuple

from agentlog_query.model import rows
from agentlog_query.model.entries import EntryReader
from agentlog_query.model.session_rows import session_rows
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home import Home
from agents.conformance import install, load_cases
from support.timed_log import moment

ROW_TYPES = [each for each in rows.Row.__subclasses__() if each.__module__ == rows.__name__]
FIXTURES = [fixture for case in load_cases().values() for fixture in case.TRUTHS]
LOG_NAME = "2025-03-10_120000000000_claude_abcd1234.jsonl"
OTHER_SESSION = "0199aaaa-bbbb-7ccc-8ddd-eeeeeeee0001"
TEXTS = ("fix the login bug", "ログインを直して", "")
OUTPUTS = ("ok", "bash: rg: command not found", "No such file or directory", None)
COMMANDS = (
    *("pytest -q", "git commit -m done", "grep -r login .", "./deploy.sh", "sleep 5"),
    *("claude -p 'write the notes' &", f"codex exec resume {OTHER_SESSION} more"),
)


def rows_of_model(log):
    entries = list(EntryReader().read(BytesIO(log)))
    found = {row_type.TABLE: Counter() for row_type in ROW_TYPES}
    for row in session_rows(entries[0][0], entries):
        found[row.TABLE][astuple(row)] += 1
    return found


def rows_of_warehouse(folder, pieces):
    """Index a log in a home of its own, after each piece that is appended."""
    home = Home(folder)
    home.sessions.mkdir(parents=True)
    with Warehouse(home) as warehouse:
        for piece in pieces:
            with (home.sessions / LOG_NAME).open("ab") as log:
                log.write(piece)
            warehouse.refresh()
        found = {row_type.TABLE: read_table(warehouse, row_type) for row_type in ROW_TYPES}
        # The warehouse sets aside the changes that it credits to someone else.
        found["file_change"] += read_table(warehouse, rows.ChangeRow, "echoed_change")
        return found


def with_waits_as_tool_time(found):
    """Only the warehouse can tell a wait within a call, since that depends on subagents too."""
    turns = [rows.TurnRow(*values) for values in found["turn"].elements()]
    for turn in turns:
        turn.tool_ms += turn.human_wait_ms
        turn.idle_ms -= turn.human_wait_ms
        turn.human_wait_ms = 0
    return {**found, "turn": Counter(map(astuple, turns))}


def read_table(warehouse, row_type, table=None):
    columns = ", ".join(row_type.__struct_fields__)
    return Counter(warehouse.db.execute(f"SELECT {columns} FROM {table or row_type.TABLE}"))


class RandomLog:
    """Records of every type, with long pauses, a clock that is set back, and corrections."""

    def __init__(self, seed, *, with_repeats=False):
        self.rng, self.records, self.at = random.Random(seed), [], 0
        self.message, self.calls = "m0", []
        parent = self.pick(None, None, f"claude:{OTHER_SESSION}")
        header = {"agent": "claude", "session": "abcd1234", "cwd": "/work/app", "parent": parent}
        self.add("session_start", **header, scripted=self.pick(True, False))
        steps = [self.prompt, self.reply, self.reply, self.call, self.call, self.call, self.result]
        steps += [self.change, self.other]
        steps += [self.correct] * (seed % 3 == 0) + [self.repeat] * with_repeats
        for _ in range(self.rng.randrange(1, 120)):
            self.at += self.pick(0, 1, 1, 2, 5, 30, 900, -20)
            self.rng.choice(steps)()

    def lines(self):
        return [json.dumps(record).encode() + b"\n" for record in self.records]

    def pick(self, *choices):
        return self.rng.choice(choices)

    def add(self, record_type, **fields):
        fields = {"t": moment(self.at), "id": f"r{len(self.records)}", **fields}
        fields["origin"] = self.pick(*[None] * 30, "claude:copied-from")
        known = {name: value for name, value in fields.items() if value is not None}
        self.records.append({"v": 1, "type": record_type, **known})
        return fields["id"]

    def prompt(self):
        command = self.pick(None, None, {"name": "review"})
        without_id = self.pick({}, {}, {"id": None})
        record_type = self.pick("user_msg", "user_msg", "harness_msg")
        self.add(record_type, content=self.pick(*TEXTS), command=command, **without_id)

    def reply(self):
        self.message = self.pick(self.message, f"m{len(self.records)}")
        text_type = self.pick("assistant_msg", "reasoning")
        self.add(text_type, content=self.pick(*TEXTS), message=self.message, branch="main")
        usage = {"tokens_input": 10, "tokens_output": self.rng.randrange(99), "cost": 0.25}
        self.add("request", message=self.message, ended=moment(self.at + 3), model="big", **usage)

    def call(self):
        fields = self.pick(
            *[{"tool": "Bash", "family": "shell", "input": {"command": self.pick(*COMMANDS)}}] * 3,
            {"tool": "Edit", "file": "a.py", "op": "modified", "lines_delta": self.pick(2, 0)},
            {"tool": "Ask", "family": "question"},
            {"tool": "Run", "family": "dispatch", "input": {"task": "write the notes"}},
        )
        outcome = self.pick({}, self.outcome(), self.outcome())
        message = self.pick(self.message, self.message, None)
        self.calls.append(self.add("tool_call", message=message, **fields, **outcome))

    def outcome(self):
        status = self.pick("completed", "error")
        return {
            "status": status,
            "ended": self.pick(None, moment(self.at + 2), moment(self.at + 40)),
            "exit_code": self.pick(None, 1, 127) if status == "error" else self.pick(None, 0),
            "cause": self.pick(None, None, "rejected") if status == "error" else None,
            "result": self.pick(*OUTPUTS),
        }

    def result(self):
        by_id = {record.get("id"): record for record in self.records}
        if pending := [call for call in self.calls if "status" not in by_id[call]]:
            self.calls.remove(call := self.pick(*pending))
            self.add("tool_result", call=call, **self.outcome())

    def change(self):
        call, lines = self.pick(None, *self.calls[-2:]), self.pick(0, 3)
        file = self.pick("a.py", "b.py")
        self.add("file_change", call=call, file=file, op="modified", lines_delta=lines)

    def other(self):
        self.add("title", content=self.pick(*TEXTS), custom=self.pick(True, False))
        self.add("event", kind="interrupted", data={"messageId": self.message})

    def repeat(self):
        if "id" in (record := self.pick(*self.records)):
            self.records.append(record)

    def correct(self):
        if "id" in (record := self.pick(*self.records)):
            withdrawal = {"v": 1, "type": "withdrawal", "t": record["t"], "id": record["id"]}
            replacement = self.pick(withdrawal, {**record, "t": moment(self.at)})
            self.records.append({**replacement, "revision": 1})


@pytest.mark.parametrize("seed", range(60))
def test_a_random_log_gives_the_rows_of_indexing_it_at_once_and_in_steps(tmp_path, seed):
    log = RandomLog(seed)
    lines = log.lines()
    cuts = sorted(log.rng.choices(range(len(lines)), k=10))
    pieces = [b"".join(lines[start:end]) for start, end in zip([0, *cuts], [*cuts, None])]
    at_once = rows_of_warehouse(tmp_path / "at-once", [b"".join(lines)])
    assert rows_of_warehouse(tmp_path / "in-steps", pieces) == at_once
    expected = rows_of_model(b"".join(lines))
    assert with_waits_as_tool_time(at_once) == with_waits_as_tool_time(expected)


@pytest.mark.parametrize("seed", range(20))
def test_a_random_log_with_repeated_lines_gives_the_rows_of_indexing_it(tmp_path, seed):
    log = b"".join(RandomLog(seed, with_repeats=True).lines())
    indexed = rows_of_warehouse(tmp_path / "indexed", [log])
    assert with_waits_as_tool_time(indexed) == with_waits_as_tool_time(rows_of_model(log))


def test_the_random_logs_fill_every_table():
    filled = set()
    for seed in range(10):
        found = rows_of_model(b"".join(RandomLog(seed).lines()))
        filled.update(table for table, counts in found.items() if counts)
    assert filled == {row_type.TABLE for row_type in ROW_TYPES}


@pytest.mark.parametrize("fixture", FIXTURES)
def test_a_recorded_session_gives_the_warehouses_rows(sandbox, fixture):
    sandbox.configure(log_tool_results=True)
    install(fixture, sandbox.folder / fixture)
    sandbox.run("sync", "--from", sandbox.folder / fixture)
    assert sandbox.logs()
    for path in sandbox.logs():
        expected = rows_of_model(path.read_bytes())
        assert expected["turn"]
        assert rows_of_warehouse(sandbox.folder / path.stem, [path.read_bytes()]) == expected
