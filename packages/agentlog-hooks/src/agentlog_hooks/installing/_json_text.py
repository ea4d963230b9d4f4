"""Editing the text of a JSON file only where its value changes, to keep comments and layout."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple, Union

# The keys and indexes that lead from the top to a value.
_Path = tuple[Union[str, int], ...]

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\n]*|/\*.*?\*/|[{}\[\],:]|[^\s"{}\[\],:/]+', re.DOTALL)


class _JsonItem(NamedTuple):
    """A member of an object or an element of an array, by its offsets in the text."""

    key: str | int
    start: int
    value_start: int
    end: int
    comma: int | None


def rewrite(text: str, old: Any, new: Any, path: _Path = ()) -> str:
    """Return the text of the object or array `old`, changed to hold `new`."""
    if old == new:
        return text
    if isinstance(old, dict):
        editable = [
            k for k in old if k in new and (old[k] == new[k] or _can_edit_into(old[k], new[k]))
        ]
        for key in old:
            if key in editable:
                text = rewrite(text, old[key], new[key], (*path, key))
            else:
                text = _remove(text, path, key)
        for key in reversed(new):
            if key not in editable:
                text = _add(text, path, f"{json.dumps(key)}: ", new[key])
        return text
    kept = 0
    for item in old:
        wanted = new[kept : kept + 1]
        if wanted == [item] or (
            wanted and wanted[0] not in old and _can_edit_into(item, wanted[0])
        ):
            text = rewrite(text, item, wanted[0], (*path, kept))
            kept += 1
        else:
            text = _remove(text, path, kept)
    for value in new[kept:]:
        text = _add(text, path, "", value)
    return text


def _can_edit_into(old: Any, new: Any) -> bool:
    return isinstance(old, (dict, list)) and type(old) is type(new)


def _add(text: str, path: _Path, label: str, value: Any) -> str:
    inside, items, closing = _container(text, path)
    newline = "\r\n" if "\r\n" in text else "\n"
    indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    indent = indented[1] if indented else "  "
    margin = newline + indent * (len(path) + 1)
    added = margin + label + json.dumps(value, indent=indent).replace("\n", margin)
    if not items:
        ending = newline + indent * len(path) if inside == closing else ""
        return text[:inside] + added + ending + text[inside:]
    if label:
        # A member goes first, so that no other line needs a comma.
        return f"{text[:inside]}{added},{text[inside:]}"
    return f"{text[: items[-1].end]},{added}{text[items[-1].end :]}"


def _remove(text: str, path: _Path, key: str | int) -> str:
    inside, items, closing = _container(text, path)
    index = {item.key: index for index, item in enumerate(items)}[key]
    item, previous = items[index], items[index - 1] if index else None
    start = len(text[: item.start].rstrip())
    if "//" in text[previous.end if previous else inside : start]:
        start = item.start  # The line break ends a comment.
    comma = previous.comma if previous else item.comma
    for begin, end in sorted([(start, item.end), *([(comma, comma + 1)] if comma else [])])[::-1]:
        text, closing = text[:begin] + text[end:], closing - (end - begin)
    return text if text[inside:closing].strip() else text[:inside] + text[closing:]


def _container(text: str, path: _Path) -> tuple[int, list[_JsonItem], int]:
    """Return where the inside of an object or array begins, its items, and where it ends."""
    found = _scan(text, 0)
    for key in path:
        found = _scan(text, {item.key: item.value_start for item in found[1]}[key])
    return found


def _scan(text: str, offset: int) -> tuple[int, list[_JsonItem], int]:
    tokens = (t for t in _TOKEN.finditer(text, offset) if not t[0].startswith(("//", "/*")))
    opening = next(token for token in tokens if token[0] in "{[")
    items: list[_JsonItem] = []
    run: list[re.Match[str]] = []
    depth = 0
    for token in tokens:
        if depth or token[0] not in ",}]":
            run.append(token)
            depth += (token[0] in "{[") - (token[0] in "}]")
            continue
        if run:
            is_member = opening[0] == "{"
            key = run[0][0].strip("\"'") if is_member else len(items)
            value, comma = run[2 if is_member else 0], token.start() if token[0] == "," else None
            items.append(_JsonItem(key, run[0].start(), value.start(), run[-1].end(), comma))
            run = []
        if token[0] != ",":
            return opening.end(), items, token.start()
    raise LookupError("the text ends inside a value")
