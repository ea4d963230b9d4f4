"""The text that asks about a batch of items, and the reading of the answer."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from agentlog_query.labelling.fields import (
    INVALID,
    Answer,
    describe_fields,
    fields_schema,
    object_schema,
    read_fields,
)
from agentlog_query.labelling.instructions import ANSWER_FORM, OPENING
from agentlog_query.labelling.items import Item
from agentlog_query.labelling.tasks import Task

# Claude Code reads the file behind an `@path` into the request, even with no tools. The others
# would not survive a terminal, and a preview is to be exact.
_ESCAPED = re.compile("[@\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_TAGGED = re.compile(r'"r(\d{1,3})"\s*:\s*(?=\{)')
# An honest answer to the largest batch is a tenth of this.
_ANSWER_CHARS = 200_000


class Question(NamedTuple):
    instructions: str
    records: str
    # The form of the answer, for a server that can hold a model to it.
    schema: dict[str, Any]
    # An estimate of the answer's length.
    answer_tokens: int


def record_line(item: Item, number: int) -> str:
    """One line of JSON, so that no logged text can pass for another record."""
    line = json.dumps({"tag": f"r{number}", **item.shown}, ensure_ascii=False)
    return _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


def question_for(task: Task, batch: Sequence[Item]) -> Question:
    form = "\n".join([ANSWER_FORM, *describe_fields(task.fields)])
    records = "\n".join(record_line(item, number) for number, item in enumerate(batch, 1))
    tags = {f"r{number}": {"$ref": "#/$defs/labels"} for number in range(1, len(batch) + 1)}
    schema = {**object_schema(tags), "$defs": {"labels": fields_schema(task.fields)}}
    instructions = "\n\n".join([OPENING, task.guidance, form])
    return Question(instructions, records, schema, len(batch) * task.answer_tokens)


def read_answers(task: Task, text: str, count: int) -> list[Answer | None]:
    """Return each item's answer, or None if that is missing, invalid or given in two ways.

    Each is decoded by itself, so a code fence, a broken neighbour or a cut-off end costs no other.
    """
    # Some servers leave a model's reasoning, with its drafts, in front of the answer.
    text = re.sub(r"(?s)\A\s*<think>.*?(?:</think>|\Z)", "", text)[:_ANSWER_CHARS]
    given: dict[int, list[Answer | None]] = {}
    decoder = json.JSONDecoder(strict=False)
    for found in _TAGGED.finditer(text):
        answer = None
        with suppress(*INVALID, RecursionError):
            answer = read_fields(task.fields, decoder.raw_decode(text, found.end())[0])
        given.setdefault(int(found[1]), []).append(answer)
    versions = (given.get(number, [None]) for number in range(1, count + 1))
    return [first if all(other == first for other in rest) else None for first, *rest in versions]
