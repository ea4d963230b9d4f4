import json
from datetime import datetime, timezone
from importlib.resources import files

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agentlog_format
from agentlog_format import (
    LogReader,
    ToolCall,
    UserMsg,
    encode_record,
    load_schema,
    read_log,
    validate_log,
)
from agentlog_format.layout import log_name, parse_log_name
from docs.generated import generate_schema
from support.transcripts import SIMPLEST_LOG

EXAMPLES = sorted((files("agentlog_format") / "examples").iterdir(), key=str)
GOOD = b'{"v":1,"type":"user_msg","t":"2025-03-10T14:30:45Z","content":"hello"}'


def contents(tmp_path, data):
    path = tmp_path / "log.jsonl"
    path.write_bytes(data)
    return [record.content for record in read_log(path)], [p.line for p in validate_log(path)]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_examples_are_valid(example):
    validator = jsonschema.Draft202012Validator(load_schema())
    for line in example.read_bytes().splitlines():
        validator.validate(json.loads(line))
    assert validate_log(example) == []


def test_the_simplest_log_reads_whole():
    calls = [record for record in read_log(SIMPLEST_LOG) if isinstance(record, ToolCall)]
    assert [(call.file, call.op, call.lines_delta) for call in calls] == [
        ("src/auth.ts", "modified", 42),
        ("src/auth.test.ts", "created", 80),
    ]


def test_the_packaged_schema_is_that_of_the_types():
    def unordered(choices):
        return (
            {**choices, "anyOf": sorted(choices["anyOf"], key=str)}
            if "anyOf" in choices
            else choices
        )

    # Releases of msgspec differ in the order of a field's alternatives.
    packaged, generated = (
        json.loads(json.dumps(schema), object_hook=unordered)
        for schema in (load_schema(), generate_schema())
    )
    assert packaged == generated


def test_the_schema_refuses_a_record_without_its_required_fields():
    validator = jsonschema.Draft202012Validator(load_schema())
    assert not validator.is_valid({"v": 1, "type": "tool_call", "t": "2025-03-10T14:30:45Z"})


def test_the_specification_names_every_type_and_field():
    specification = (files("agentlog_format") / "SPEC.md").read_text(encoding="utf-8")
    for definition in load_schema()["$defs"].values():
        fields = definition["properties"]
        for name in (*fields, *fields["type"]["enum"]) if "type" in fields else ():
            assert f"`{name}" in specification


def test_every_public_name_loads():
    assert all(getattr(agentlog_format, name) for name in agentlog_format.__all__)


@given(
    st.text(),
    st.datetimes(datetime(1971, 1, 1), datetime(2999, 12, 31), timezones=st.just(timezone.utc)),
)
def test_a_record_survives_a_round_trip_as_one_line(text, moment):
    record = UserMsg(t=moment, content=text)
    line = encode_record(record)
    assert line.count(b"\n") == 1
    assert LogReader().decode(line) == [record]


@given(st.binary(max_size=20), st.integers(0, len(GOOD)), st.integers(0, 10))
def test_no_damage_makes_the_decoder_raise_or_go_uncounted(noise, at, cut):
    reader = LogReader()
    line = GOOD[:at] + noise + GOOD[at + cut :]
    assert reader.decode(line) or reader.damaged or reader.unknown


@pytest.mark.parametrize(
    ("data", "texts", "bad_lines"),
    [
        (GOOD, ["hello"], []),
        (b"\xef\xbb\xbf" + GOOD + b"\r\n\r\n" + GOOD + b"\r\n", ["hello"] * 2, []),
        (b"\0\0\0" + GOOD + b"\n", ["hello"], []),
        (GOOD + GOOD + b"\n", ["hello"] * 2, []),
        (GOOD[:-5] + GOOD + b"\n", ["hello"], [1]),
        (b"not json\n" + GOOD + b"\n", ["hello"], [1]),
        (GOOD + b"\n" + GOOD[:30], ["hello"], [2]),
        (GOOD.replace(b"hello", b"a\\ud800b") + b"\n", ["a?b"], []),
        (GOOD.replace(b"hello", b"a\xffb") + b"\n", ["a\ufffdb"], []),
        (GOOD.replace(b"hello", "a\u2028b".encode()) + b"\n", ["a\u2028b"], []),
        (GOOD.replace(b'"hello"', b"[" * 100_000) + b"\n" + GOOD + b"\n", ["hello"], [1]),
        (GOOD.replace(b'"v":1', b'"v":1,"chars":' + b"9" * 30) + b"\n", [], [1]),
        (GOOD.replace(b"2025", b"0001") + b"\n" + GOOD.replace(b"2025", b"9999"), [], [1, 2]),
        (GOOD.replace(b"45Z", b"45") + b"\n", ["hello"], []),
        (GOOD.replace(b"user_msg", b"from_the_future") + b"\n", [], []),
        (GOOD.replace(b'"v":1', b'"v":2') + b"\n", [], []),
        (GOOD.replace(b'"v":1', b'"v":1,"new_field":[1]') + b"\n", ["hello"], []),
    ],
    ids=range(17),
)
def test_a_bad_line_costs_that_line_at_most(tmp_path, data, texts, bad_lines):
    assert contents(tmp_path, data) == (texts, bad_lines)


def test_a_line_past_the_limit_is_skipped_and_counted(tmp_path, monkeypatch):
    monkeypatch.setattr("agentlog_format.jsonl.MAX_LINE_BYTES", 200)
    long = GOOD.replace(b"hello", b"x" * 1000)
    assert contents(tmp_path, long + b"\n" + GOOD + b"\n") == (["hello"], [1])


def test_both_forms_of_file_name_are_read():
    started = datetime(2025, 3, 10, 14, 30, 22, 123456, timezone.utc)
    assert parse_log_name(SIMPLEST_LOG.name) == (started, None, "def456ab")
    assert parse_log_name(log_name(started, "claude", "def456ab")) == (
        started,
        "claude",
        "def456ab",
    )
    assert parse_log_name("notes.jsonl") is None


@given(st.text(min_size=1), st.text(min_size=1))
def test_no_id_leads_out_of_the_folder(agent, short):
    name = log_name(datetime(2025, 1, 1), agent, short)
    assert parse_log_name(name)
    assert not set(name) & set("/\\\0:")
