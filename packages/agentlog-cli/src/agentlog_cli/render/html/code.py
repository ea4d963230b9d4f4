"""Highlighted code and diffs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from html import escape
from time import thread_time
from typing import NamedTuple

from markupsafe import Markup
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, get_all_lexers
from pygments.token import Token, _TokenType

from agentlog_cli.output import clean

# Beyond these, code is shown plain: some lexers take quadratic time on one long line.
MAX_HIGHLIGHTED_CHARS = 150_000
_MAX_LINE_CHARS = 1000
# Several times what ordinary code takes. Whatever a lexer has not reached by then stays plain.
_MIN_SECONDS, _SECONDS_PER_CHAR = 0.02, 1e-5

_CSS_CLASSES = (
    (Token.Comment, "c"),
    (Token.Keyword, "k"),
    (Token.Operator.Word, "k"),
    (Token.String, "s"),
    (Token.Number, "m"),
    (Token.Name.Function, "f"),
    (Token.Name.Class, "f"),
    (Token.Name.Decorator, "f"),
    (Token.Name.Builtin, "m"),
    (Token.Name.Tag, "t"),
    (Token.Generic.Inserted, "t"),
    (Token.Generic.Deleted, "k"),
    (Token.Generic.Heading, "f"),
    (Token.Generic.Subheading, "f"),
)
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})")


class DiffLine(NamedTuple):
    """`kind` is added, removed, kept or note. `number` is in the old file if it was removed."""

    kind: str
    number: int | None
    code: Markup


def highlight(code: str, language: str = "") -> Markup:
    """Return code as HTML. `language` is a language's name or a file's."""
    return Markup("\n".join(highlight_lines(code.split("\n"), language)))


def highlight_lines(lines: Sequence[str], language: str) -> list[Markup]:
    lines = [clean(line).replace("\n", "") for line in lines]
    code = "\n".join(lines)
    fits = len(code) <= MAX_HIGHLIGHTED_CHARS and max(map(len, lines), default=0) <= _MAX_LINE_CHARS
    name = _language_names().get(_language_key(language)) if fits and lines else None
    if not name:
        return [Markup(escape(line)) for line in lines]
    marked = "".join(_spans(_lexer(name), code)).split("\n")
    # A lexer that lost or added a line would put the rest beside the wrong numbers.
    return list(map(Markup, marked[:-1] if len(marked) == len(lines) + 1 else map(escape, lines)))


def diff_lines(diff: str, file: str) -> Iterator[DiffLine]:
    """Yield the lines of unified hunks, numbered, in the colours of the file's language."""
    lines = diff.removesuffix("\n").split("\n")
    code = highlight_lines([line[1:] if line[:1] in "+- " else "" for line in lines], file)
    old = new = None
    for line, marked in zip(lines, code):
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
        kind = {"+": "added", "-": "removed", " ": "kept"}.get(line[:1])
        if not kind:
            yield DiffLine("note", None, Markup(escape(clean(line))))
            continue
        yield DiffLine(kind, old if kind == "removed" else new, marked)
        if old is not None and new is not None:
            old, new = old + (kind != "added"), new + (kind != "removed")


def _language_key(language: str) -> str:
    name = language.rpartition("/")[2].lower()
    return "*." + name.rpartition(".")[2] if "." in name else name


@lru_cache(maxsize=1)
def _language_names() -> dict[str, str]:
    """Pygments' own look-up by file name tries every pattern and every installed plugin."""
    names: dict[str, str] = {}
    lexers = [each for each in get_all_lexers(plugins=False) if each[1]]
    # Where languages share an ending, the one that is named after it wins, then the shortest name.
    for _, aliases, patterns, _ in sorted(lexers, key=lambda each: -len(each[1][0])):
        names.update((pattern.lower(), aliases[0]) for pattern in patterns)
    for _, aliases, patterns, _ in lexers:
        names.update((alias, aliases[0]) for alias in aliases)
        names.update((f"*.{alias}", aliases[0]) for alias in aliases if f"*.{alias}" in patterns)
    # This one would turn escapes in its input into other text.
    return {key: name for key, name in names.items() if name != "raw"}


@cache
def _lexer(name: str) -> Lexer:
    return find_lexer_class_by_name(name)(stripnl=False, ensurenl=False)


def _spans(lexer: Lexer, code: str) -> Iterator[str]:
    deadline, done = thread_time() + _MIN_SECONDS + len(code) * _SECONDS_PER_CHAR, 0
    for token, text in lexer.get_tokens(code + "\n"):
        if thread_time() > deadline:
            yield escape(f"{code}\n"[done:])
            return
        done += len(text)
        if name := _class_of(token):
            pieces = escape(text).split("\n")
            yield "\n".join(piece and f'<span class="{name}">{piece}</span>' for piece in pieces)
        else:
            yield escape(text)


@cache
def _class_of(token: _TokenType) -> str | None:
    return next((name for family, name in _CSS_CLASSES if token[: len(family)] == family), None)
