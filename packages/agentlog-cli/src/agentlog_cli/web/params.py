"""A page's query parameters, and links that carry them to other pages."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping
from datetime import date
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode

from agentlog_query.errors import QueryError
from agentlog_query.filters import syntax
from agentlog_query.filters.dates import parse_span
from agentlog_query.filters.periods import NAMED_RANGES, named_range, typed_bounds
from agentlog_query.selection import Selection

PAGE_ROWS = 50

_SCOPE = ("range", "since", "until", "project", "q")
_CREDENTIALS = ("token", "ticket")
_LARGEST_NUMBER = 10**15


class PageParams:
    """`range` names a range, or `since` and `until` give its days. `q` is a filter."""

    def __init__(self, root: str | None, arguments: Mapping[str, str]) -> None:
        self.root = root
        self.arguments = {k: v for k, v in arguments.items() if v and k not in _CREDENTIALS}
        # A project that is typed takes the place of the one that was picked.
        self.names_project = bool(re.search(r"(?i)(?:^|\s)project:\S", self["q"]))
        if self.names_project:
            self.arguments.pop("project", None)
        if self["range"] in NAMED_RANGES:
            self.range = self["range"]
            self.since, self.until = named_range(self.range)
            self.arguments.pop("since", None)
            self.arguments.pop("until", None)
        else:
            self.since, self.until = self["since"], self["until"]
            self.range = "custom" if self.since or self.until else "all"

    def __getitem__(self, name: str) -> str:
        return self.arguments.get(name, "")

    def replace(self, **changes: object) -> PageParams:
        texts = {name: "" if value is None else str(value) for name, value in changes.items()}
        return PageParams(self.root, {**self.arguments, **texts})

    def number(self, name: str, default: int = 0) -> int:
        text = self[name] or str(default)
        if not (text.isdecimal() and len(text) < 20 and int(text) < _LARGEST_NUMBER):
            raise QueryError(f"{name} must be a whole number, not {text[:40]!r}")
        return int(text)

    @property
    def page(self) -> int:
        return max(self.number("page"), 1)

    @property
    def offset(self) -> int:
        return (self.page - 1) * PAGE_ROWS

    @cached_property
    def selection(self) -> Selection:
        since = parse_span(self.since)[0] if self.since else None
        until = parse_span(self.until)[1] if self.until else None
        if since is not None and until is not None and since >= until:
            raise QueryError("the range ends before it begins; swap its dates")
        return Selection(self.root, since, until, cwd=os.getcwd(), query=self._query)

    @property
    def _query(self) -> str:
        if not self["project"]:
            return self["q"]
        return f"project:{syntax.quote(syntax.exactly(self['project']))} {self['q']}".strip()

    @property
    def cache_key(self) -> tuple[object, ...]:
        """Equal for two requests that get the same answer while the warehouse is unchanged."""
        dated = (term for term in self.selection.terms() if term.field in syntax.DATE_FIELDS)
        # An age such as `since:7d` means another moment each time.
        moments = tuple(parse_span(typed) for term in dated for typed in term.values)
        return tuple(sorted(self.arguments.items())), self.selection, moments, date.today()

    @property
    def for_terminal(self) -> str:
        """The arguments that give a command the same selection, quoted for a shell."""
        bounds = {"since": self.since, "until": self.until}
        dates = [syntax.Term(name, (typed,)) for name, typed in bounds.items() if typed]
        terms = map(syntax.written, (*dates, *syntax.parse_filter(self._query)))
        return shlex.join([*terms, *([] if self.root else ["--global"])])

    def link(self, path: str, **more: object) -> str:
        """Return the address of another page, for the same range and filter."""
        return address(path, **{**{name: self[name] for name in _SCOPE}, **more})

    def link_keeping_all(self, path: str, /, **changes: object) -> str:
        """Return an address with all of these parameters, except for the changes."""
        return address(path, **self.replace(**changes).arguments)

    def during(self, since: int, until: int) -> PageParams:
        first, last = typed_bounds(since, until)
        return self.replace(range=None, since=first, until=last)

    def narrowed_to(self, field: str, *values: str) -> PageParams:
        """Return these parameters with a filter field set to the given values."""
        query = syntax.replace_field(self["q"], field, values)
        return self.replace(q=query, project=None if field == "project" else self["project"])

    def only(self, field: str, value: str | None) -> PageParams:
        """Narrow to one value that is logged, or with None to what has no value."""
        return self.narrowed_to(field, syntax.exactly(value))


def address(path: str, /, **arguments: object) -> str:
    given = {name: value for name, value in arguments.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, safe=':/,')}" if given else path


def hit_address(hit: Any, query: str | None = None) -> str:
    """Return the address of a match, with the words to mark. `query` is searched for there."""
    words = " ".join(dict.fromkeys(hit.snippet[start:end] for start, end in hit.highlights))
    part = hit.kind if hit.kind in ("reasoning", "tool_call", "compaction") else None
    return session_address(hit.session, hit.message, part=part, mark=words, q=query)


def session_address(session_id: str, record: str | None = None, **arguments: object) -> str:
    """Return the address of a session, or of a message or call in it."""
    at = record and record.removeprefix(f"{session_id}/")
    return address(f"/sessions/{quote(session_id, safe=':/')}", at=at, **arguments)
