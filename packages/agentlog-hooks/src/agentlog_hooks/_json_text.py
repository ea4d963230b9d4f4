"""Changing one top-level member of a JSON file, and no other byte of it."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\n]*|/\*.*?\*/|[{}\[\],:]|[^\s"{}\[\],:/]+', re.DOTALL)


class CommentInValue(Exception):
    """Raised when the member to be replaced holds a comment, which would be lost."""


class _Member(NamedTuple):
    key: str
    # From the end of the `{` or `,` before it.
    lead: int
    value_start: int
    value_end: int
    # After its comma, if it has one.
    end: int
    has_comment: bool


def set_member(text: str, key: str, value: object) -> str:
    """Return the text of a JSON object with `key` set to `value`, or removed if that is None."""
    opening, members = _scan(text)
    member = next((member for member in reversed(members) if member.key == key), None)
    if member and member.has_comment:
        raise CommentInValue
    if value is None:
        return _without(text, member, members) if member else text
    newline = "\r\n" if "\r\n" in text else "\n"
    indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    indent = indented[1] if indented else "  "
    rendered = json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", newline + indent)
    if member:
        return text[: member.value_start] + rendered + text[member.value_end :]
    # As the first member, so that no other line needs a comma.
    added = f"{newline}{indent}{json.dumps(key)}: {rendered}{',' if members else newline}"
    return text[:opening] + added + text[opening:]


def _without(text: str, member: _Member, members: list[_Member]) -> str:
    start = member.lead
    key_start = text.rindex(member.key, start, member.value_start) - 1
    kept = text[start:key_start].rstrip()
    if member.end == member.value_end and member is not members[0]:
        start -= 1  # The last member takes the comma before it along.
    return text[:start] + (kept and kept + "\n") + text[member.end :]


def _scan(text: str) -> tuple[int, list[_Member]]:
    """Return where the object opens, and its members."""
    members: list[_Member] = []
    tokens: list[re.Match[str]] = []
    depth = opening = lead = 0
    has_comment = False
    for token in _TOKEN.finditer(text):
        mark = token[0]
        if mark.startswith(("//", "/*")):
            has_comment = has_comment or depth > 1
        elif depth == 0:
            if mark == "{":
                depth, opening, lead = 1, token.end(), token.end()
        elif depth == 1 and mark in ",}":
            if len(tokens) > 2:
                key, start, end = tokens[0][0].strip("\"'"), tokens[2].start(), tokens[-1].end()
                after = token.end() if mark == "," else end
                members.append(_Member(key, lead, start, end, after, has_comment))
            tokens, lead, has_comment = [], token.end(), False
        else:
            tokens.append(token)
            depth += (mark in "{[") - (mark in "}]")
    return opening, members
