"""Secrets that are named on another line: a private key, a Kubernetes Secret, a table's column."""

from __future__ import annotations

from agentlog_writer.privacy.secrets._lines import end_of_indent, lines_from, start_of_line
from agentlog_writer.privacy.secrets._names import classify_name
from agentlog_writer.privacy.secrets._rule import QUOTE, Rule, Span
from agentlog_writer.privacy.secrets._values import (
    MARKER_START,
    compiled,
    contains,
    is_mixed,
    is_placeholder,
    is_wordlike,
    matches,
)

_DASHES = b"-----"
# Room for PGP's and encrypted keys' header lines, or for indentation, between two body lines.
_MAX_GAP = 200
# An escape is matched only to be skipped. A leading + may be a diff's marker, and stays.
_RUN = rb"\\{1,8}[nrt]|((?:[A-Za-z0-9/]|\\{1,8}/)[A-Za-z0-9+/]*(?:\\{1,8}/[A-Za-z0-9+/]*){0,20}=*)"
# How far a Secret's data may be from its kind. kubectl prints the data first.
_MAX_DISTANCE = 8000
_NEXT_DOCUMENT = rb"""---(?:\s|\\+[nr])|kind\\*"?: ?\\*["']?[A-Z]"""
_ENTRY = (
    rb"""(?:\\*["']?(?P<key>[\w.-]{1,100})\\*["']?: ?)?\\*["']?"""
    rb"""(?P<value>[^\x00-\x20"'\\]{4,20000})[\\"'},]*(?: +#.*|\\+r|\s)*"""
)
_JSON_ENTRY = rb"""(?:\s|\\+n)*\\*"(?P<key>[\w.-]{1,100})\\*": ?\\*"(?P<value>[^"\\]*)\\*",?"""
_NOT_SECRET_KEY = rb"(?i).*(?:user(?:name)?|host|port|name|region|endpoint|type|id|\.crt|\.pub)"


class _PrivateKey(Rule):
    """The body of a PEM, OpenSSH or PGP private key, line by line.

    Only the base64 is replaced, so diff markers, line numbers, quotes and the line count survive.
    """

    def read(self, text: bytes, start: int, found: list[Span], encoded: bool) -> int:
        armour = compiled(self.pattern).search(text, max(0, start - 30), start + 22)
        if armour is None:
            return start
        # Each side is read only as far as the next dashes, which every other armour line has.
        if armour[1] == b"BEGIN":
            end = text.find(_DASHES, armour.end())
            closed = text.startswith(b"-----END", end)
            lines = _body(text, armour.end(), end if end >= 0 else len(text), closed)
        else:
            # Output cut at the top, or a diff's hunk, shows the end of a key without its start.
            begin = max(text.rfind(_DASHES, 0, armour.start()), 0)
            lines = _body(text, begin, armour.start(), closed=True, opened=False)
        found.extend((first, last, self.kind) for first, last in lines)
        return armour.end()


def _body(
    text: bytes, start: int, end: int, closed: bool, opened: bool = True
) -> list[tuple[int, int]]:
    """Return the lines of base64 that follow the opening armour, or lead to the closing one."""
    lines: list[tuple[int, int]] = []
    short_line, reached = None, start
    for run in compiled(_RUN).finditer(text, start, end):
        if run.start() - reached > _MAX_GAP:
            if opened:
                return lines
            lines.clear()
        if not run[1]:
            continue
        if len(run[1]) >= 60 or (len(run[1]) >= 16 and not is_wordlike(run[1])):
            lines.append(run.span())
            short_line, reached = None, run.end()
        elif not run[1].isdigit():
            short_line = run.span()
    if end - reached > _MAX_GAP:
        return lines if opened else []
    if closed and lines and short_line and MARKER_START not in text[reached:end]:
        lines.append(short_line)
    return lines


class _KubernetesSecret(Rule):
    """The values under `data` or `stringData`, in YAML or JSON."""

    def read(self, text: bytes, start: int, found: list[Span], encoded: bool) -> int:
        if text.startswith(b"stringData", start):
            return _read_data(text, start + len(b"stringData"), False, found, encoded)
        kind = compiled(self.pattern).search(text, max(0, start - 24), start + 12)
        if kind is None:
            return start
        first, last = max(0, kind.start() - _MAX_DISTANCE), kind.end() + _MAX_DISTANCE
        if encoded:
            # Other records of the batch are no part of this document.
            first = max(first, text.rfind(b"\n", first, start))
            last = end if (end := text.find(b"\n", start, last)) >= 0 else last
        for boundary in compiled(_NEXT_DOCUMENT).finditer(text, first, kind.start()):
            first = boundary.end()
        if after := compiled(_NEXT_DOCUMENT).search(text, kind.end(), last):
            last = after.start()
        for data in compiled(rb"data(?:(?<![A-Za-z]data)|(?<=\\ndata))").finditer(
            text, first, last
        ):
            _read_data(text, data.end(), True, found, encoded)
        return start


def _read_data(text: bytes, start: int, is_base64: bool, found: list[Span], encoded: bool) -> int:
    """Add the secrets among the entries that follow a key, and return where those end."""
    opener = compiled(rb'\\*"?:(?: ?(\{)|(?= *(?:[\r\n]|\\+[rn])))').match(text, start)
    if opener is None:
        return start
    entries, end = [], opener.end()
    if opener[1]:
        while entry := compiled(_JSON_ENTRY).match(text, end):
            entries.append(entry)
            end = entry.end()
    else:
        first = start_of_line(text, start, 100, encoded)
        depth = end_of_indent(text, first, start) - first
        lines = lines_from(text, end, len(text), encoded)
        next(lines)
        for first, last in lines:
            content = end_of_indent(text, first, last)
            if content < last and content - first <= depth:
                break
            end = last
            if entry := compiled(_ENTRY).fullmatch(text, content, min(last, content + 21_000)):
                entries.append(entry)
    for entry in entries:
        key, value = entry["key"] or b"", entry["value"]
        if matches(_NOT_SECRET_KEY, key):
            continue
        is_encoded = is_base64 and len(value) % 4 == 0 and matches(rb"[\w+/]+=*", value)
        if not value.endswith(b":") and (
            not is_placeholder(value) if is_encoded else is_mixed(value)
        ):
            found.append((*entry.span("value"), "secret"))
    return end


class _Column(Rule):
    """The cells under a heading such as Password, in a Markdown table or a CSV file."""

    def read(self, text: bytes, start: int, found: list[Span], encoded: bool) -> int:
        if not compiled(self.pattern).match(text, start):
            return start
        first = start_of_line(text, start, 300, encoded)
        lines = lines_from(text, start, len(text), encoded)
        last = next(lines_from(text, start, start + 300, encoded))[1]
        heading = text[first:last]
        separator = b"|" if heading.count(b"|") >= 2 else b","
        if separator == b"," and contains(rb", |[(=]", heading):
            return last
        cells = heading.split(separator)
        column = text.count(separator, first, start + 1)
        name = (
            classify_name(cells[column].replace(b"\\r", b"")) if len(cells[column]) < 40 else None
        )
        if len(cells) < 2 or name is None or not name.certain or last == start + 300:
            return start
        next(lines)
        if separator == b"|":
            # Without the line of dashes, this is a row that mentions a secret, not a heading.
            first, end = next(lines, (last, last))
            if not compiled(rb"(?:[-+|: \r]|\\{1,8}r){5,}").fullmatch(text, first, end):
                return last
        for first, end in lines:
            row = text[first:end].split(separator)
            if len(row) != len(cells):
                break
            last = end
            cell = compiled(rb"""[ `*"'\\]*([^\s`"'\\]+?)(?:\\+r|\*\*|[\s`"'\\}])*""")
            value = cell.fullmatch(row[column][:300])
            if value and name.is_secret(value[1], False):
                first += len(separator.join([*row[:column], b""]))
                found.append((first + value.start(1), first + value.end(1), name.marker_kind))
        return last


PRIVATE_KEY = _PrivateKey(
    "private-key",
    ["private key-----", "private key block-----"],
    r"-----(BEGIN|END) (?:[A-Z0-9]{1,12} )?PRIVATE KEY(?: BLOCK)?-----",
    "-----BEGIN RSA PRIVATE "
    + "KEY-----\n«M{b63}»\n«x{b63}»\n«x{b6}=»\n-----END RSA PRIVATE KEY-----",
    "-----BEGIN OPENSSH PRIVATE " + "KEY-----\n«b{b69}»\n«x{b69}»",
    "«x{b63}»\n«x{b20}==»\n-----END PRIVATE KEY-----",
)
STRUCTURES = (
    _KubernetesSecret(
        "secret",
        [": secret", '"secret"', '"secret\\', "stringdata"],
        rf"kind(?:{QUOTE})?: ?(?:{QUOTE})?Secret\b",
        "---\nkind: Secret\nmetadata:\n  name: app\ndata:\n  mailer: «x{b39}»\n---",
        '{"data": {"mailer": "«x{b39}»"}, "kind": "Secret"}',
    ),
    _Column(
        "password",
        [
            *(f"{word} |" for word in ("password", "secret", "token", "key")),
            *("password  ", "password|", ",password", "password,"),
        ],
        r"(?i:,password)|(?i:password),[A-Za-z\"\\]|[A-Za-z]{3,8} {0,40}\|",
        "Accounts\n| User | Password |\n|---|---|\n| admin | «{a13}7» |\n",
        "Accounts\nemail,password\nann@example.com,«{a13}7»\n",
    ),
)
