"""Copilot CLI's to-do list: a table that the model changes with SQL or, earlier, a checklist."""

from __future__ import annotations

import re

from agentlog_format import Event, ToolCall
from agentlog_hooks.adapting.todos import todo, todos_event
from agentlog_hooks.adapting.wire import field_of

_CHECKBOX = r"(?m)^[ \t]*(?:[-*]|\d+\.) \[(.)\] (.+)"
_TOKEN = r"""'[^']*(?:''[^']*)*'|"[^"]*"|--.*|\w+|\S"""


def todo_events(call: ToolCall) -> list[Event]:
    if call.family == "todo":
        boxes = re.findall(_CHECKBOX, str(field_of(call.input, "todos")))
        listed = (todo(None, text, "done" if mark in "xX" else "pending") for mark, text in boxes)
        return todos_event(call, listed, is_whole=True)
    if call.tool != "sql":
        return []
    items: list[dict[str, str]] = []
    is_whole = False
    for words in _statements(str(field_of(call.input, "query"))):
        if words[0] in ("insert", "replace", "update", "delete") and "todos" in words[:5]:
            if changed := _changed_items(words):
                items += changed
            elif words[0] != "update" or "status" in words:
                # Any item may have been closed, so none is known to be open.
                items, is_whole = [], True
    return todos_event(call, items, is_whole=is_whole) if items or is_whole else []


def _statements(query: str) -> list[list[str]]:
    """Return each statement's tokens. Names are in lower case, and strings keep their quotes."""
    statements: list[list[str]] = [[]]
    for token in re.findall(_TOKEN, query):
        if token == ";":
            statements.append([])
        elif not token.startswith("--"):
            statements[-1].append(token if token[0] in "'\"" else token.lower())
    return list(filter(None, statements))


def _changed_items(words: list[str]) -> list[dict[str, str]]:
    """Return the rows that a statement inserts, or changes by their ids; none if it is unclear."""
    if "values" in words:
        columns, *rows = _bracketed_lists(words) or [[]]
        inserted = (dict(zip(columns, row)) for row in rows if len(row) == len(columns))
        return [
            todo(row["id"], row.get("title"), row.get("status", "pending"))
            for row in inserted
            if "id" in row
        ]
    where = words.index("where") if "where" in words else len(words)
    ids = [word for word in words[where + 3 :] if word not in ("(", ",", ")")]
    if words[where + 1 : where + 3] not in (["id", "="], ["id", "in"]):
        return []
    if not all(word[0] in "'\"" or word.isdigit() for word in ids):
        return []
    triples = zip(words[:where], words[1:], words[2:])
    values = {name: value for name, sign, value in triples if sign == "="}
    status = "'deleted'" if words[0] == "delete" else values.get("status", "")
    if status[:1] not in ("'", '"'):
        return []
    return [todo(_unquoted(each), None, _unquoted(status)) for each in ids]


def _bracketed_lists(words: list[str]) -> list[list[str]]:
    """Return the first token of each entry in each outermost pair of brackets."""
    lists: list[list[str]] = []
    depth = 0
    for word, following in zip(words, words[1:]):
        depth += (word == "(") - (word == ")")
        if depth == 1 and word == "(":
            lists.append([])
        if depth == 1 and word in ("(", ",") and lists:
            lists[-1].append(_unquoted(following))
    return lists


def _unquoted(token: str) -> str:
    return token[1:-1].replace("''", "'") if token[0] in "'\"" else token
