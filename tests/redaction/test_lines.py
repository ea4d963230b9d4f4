"""Log lines lose their secrets at any depth, and keep their structure."""

import json
from random import Random

import pytest

from agentlog_writer.privacy.secrets import Redactor
from redaction.made_up import fill, line

TOKEN = fill("ghp_{a36}", Random(1))[0]
PASSWORD = fill("{a12}7", Random(2))[0]


def redacted(*lines, redactor=None):
    return [json.loads(each) for each in (redactor or Redactor()).redact_lines(list(lines))]


def test_a_clean_line_keeps_its_bytes_beside_one_that_changes():
    clean = b'{ "content" : "caf\\u00e9 \\/ token", "cost": 1.50 }\n'
    assert Redactor().redact_lines([clean, line(content=TOKEN), clean])[::2] == [clean, clean]
    assert Redactor().redact_lines([]) == []


@pytest.mark.parametrize(
    "value",
    [
        {"password": PASSWORD},
        {"env": {"API_KEY": PASSWORD}},
        {"headers": {"x-api-key": [PASSWORD]}},
        {"headers": {"Authorization": f"Bearer {PASSWORD}"}},
        {"env": [{"name": "DB_PASSWORD", "value": PASSWORD}]},
        {"env": [{"value": PASSWORD, "type": "text", "name": "DB_PASSWORD"}]},
        {"headers": [{"name": "Authorization", "value": f"Bearer {PASSWORD}"}]},
        {"api_key": ["", PASSWORD]},
        {"pw": PASSWORD},
        {"element": "Password textbox", "ref": "e7", "text": PASSWORD},
        {"selector": "input[type=password]", "value": PASSWORD},
        {"fields": [{"name": "Password", "type": "textbox", "ref": "e7", "value": PASSWORD}]},
        {"args": ["--password", PASSWORD]},
        {"a": [[{"id": f"password={PASSWORD}"}]]},
        {"body": json.dumps({"password": PASSWORD})},
    ],
)
def test_a_secret_goes_at_any_depth(value):
    (record,) = redacted(line(input=value))
    assert PASSWORD not in str(record)
    assert record["input"].keys() == value.keys()


def test_a_secret_in_the_next_line_hides_none_in_this_one():
    first = line(content=f"gh secret set DB; export DB_PASSWORD={PASSWORD}")
    assert PASSWORD not in str(redacted(first, line(content="echo swordfish | gh secret set A")))


def test_secrets_as_keys_go_and_both_values_stay():
    (record,) = redacted(line(input={TOKEN: 1, TOKEN + "b": 2}))
    assert TOKEN not in str(record)
    assert list(record["input"].values()) == [1, 2]


def test_any_json_spelling_of_a_secret_is_found():
    escaped = "".join(f"\\u{ord(character):04x}" for character in TOKEN)
    lone_surrogate = f'{{"content": "\\ud800 {TOKEN}"}}\n'
    assert redacted(f'{{"content": "{escaped}"}}\n'.encode(), lone_surrogate.encode()) == [
        {"content": "[REDACTED:github]"},
        {"content": "? [REDACTED:github]"},
    ]


@pytest.mark.parametrize(
    "shape", ['{"content":"§', '{"a":' + "[" * 5000 + '"§"' + "]" * 5000 + "}"]
)
def test_a_line_that_cannot_be_decoded_is_redacted_as_text(shape):
    (result,) = Redactor().redact_lines([shape.replace("§", TOKEN).encode() + b"\n"])
    assert result.decode() == shape.replace("§", "[REDACTED:github]") + "\n"


def test_a_secret_learned_in_a_batch_goes_from_earlier_lines_but_not_from_ids_or_paths():
    first = line(id=PASSWORD, file=f"{PASSWORD}/a.py", content=f"try {PASSWORD}")
    record, _ = redacted(first, line(content=f"PASSWORD={PASSWORD}"))
    assert record["content"] == "try [REDACTED:password]"
    assert (record["id"], record["file"]) == (PASSWORD, f"{PASSWORD}/a.py")


def test_a_named_secret_goes_from_paths_but_renames_no_field():
    redactor = Redactor()
    redactor.remember("content")
    (record,) = redacted(line(content="my content", file="content.txt"), redactor=redactor)
    assert (record["content"], record["file"]) == ("my [REDACTED:named]", "[REDACTED:named].txt")


def test_a_private_key_given_as_a_list_of_lines_goes():
    body = fill("M{b63} x{b63}", Random(3))[0].split()
    lines = ["+-----BEGIN PRIVATE " + "KEY-----", *("+" + part for part in body)]
    (record,) = redacted(line(input={"lines": lines}))
    assert record["input"]["lines"] == [lines[0], *["+[REDACTED:private-key]"] * 2]


def test_a_named_secret_leaves_the_names_that_sessions_are_counted_by():
    redactor, names = Redactor(), {"agent": "claude", "model": "claude-haiku", "tool": "claude"}
    redactor.remember("claude")
    record = json.loads(redactor.redact_lines([line(content="ask claude", **names)])[0])
    assert "claude" not in record["content"]
    assert record.items() >= names.items()
