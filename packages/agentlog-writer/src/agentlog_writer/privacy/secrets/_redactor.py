"""Replacing secrets in text and in log lines."""

from __future__ import annotations

import json
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, islice

from agentlog_writer.errors import AgentlogError, LockTimeoutError
from agentlog_writer.privacy.secrets._distinctive import is_distinctive, is_random
from agentlog_writer.privacy.secrets._known_secrets import (
    NAMED,
    UNLEARNED,
    KnownSecrets,
    KnownSecretsStorage,
)
from agentlog_writer.privacy.secrets._records import AUTHORIZATION, DecodedLine, Field
from agentlog_writer.privacy.secrets._rule import Span
from agentlog_writer.privacy.secrets._rules import Found, apply_rules
from agentlog_writer.privacy.secrets._values import (
    MARKER_START,
    PASSWORD_SYMBOL,
    compiled,
    contains,
)

# Anything shorter occurs by chance all over a log.
_MIN_NAMED_CHARS = 4
# A marker can give its neighbour the word boundary or the context that it lacked.
_MAX_PASSES = 4
# More secrets than this are a data dump. All are replaced, but only these are learned,
# since every later process would have to load them.
_MAX_LEARNED_AT_ONCE = 10_000
_MARKER = rb"\[REDACTED:[a-z0-9-]{1,30}\]"
# Inside a secret, these stay: a marker, and a line break with the diff's marker that follows it.
_KEPT = rb"(%b|\n(?:@@[-+\d, ]*@@|[-+ ]?))" % _MARKER
# A development database often has one word for its name, its user and its password.
_USER_OR_DATABASE_NAME = (
    rb"(?:(?:USER|USERNAME|_DB|DATABASE|DB_NAME|user|username|database|dbname)"
    rb"[\"']?(?:=| ?[:=] )[\"']?|://)([a-z][a-z_-]{3,40}\d{2,8})(?![\w@-])"
)


class Redactor:
    """Replaces each secret with `[REDACTED:<kind>]`.

    A secret that was once found by its context is also replaced without that context: by this
    redactor, and by any other with the same `storage`. Raises ValueError for a bad extra pattern.
    """

    def __init__(
        self,
        storage: KnownSecretsStorage | None = None,
        extra_patterns: Sequence[str] = (),
        imported: Sequence[KnownSecretsStorage] = (),
    ) -> None:
        self._known = KnownSecrets(storage, [KnownSecrets(each) for each in imported])
        self._custom = None
        if extra_patterns:
            from agentlog_writer.privacy.secrets._custom import CustomPatterns

            self._custom = CustomPatterns(extra_patterns)

    def redact(self, text: str) -> str:
        """Return the text without its secrets. Doing it again changes nothing."""
        self._known.refresh()
        field = Field(text.encode("utf-8", "surrogatepass"))
        found = self._learn([field])
        return self._clean(field, found).decode("utf-8", "surrogatepass")

    def redact_lines(self, lines: list[bytes]) -> list[bytes]:
        """Return JSON log lines without their secrets; a clean line keeps its bytes."""
        self._known.refresh()
        batch = b"".join(lines)
        flagged = apply_rules(batch, encoded=True).spans()
        if not (flagged or self._custom or (flagged := self._known.find(batch))):
            return lines
        ends = list(accumulate(map(len, lines)))
        numbers = {bisect_right(ends, start) for start, _, _ in flagged}
        decoded = {number: DecodedLine(lines[number]) for number in numbers}
        found = self._learn([field for line in decoded.values() for field in line.fields])
        # After learning, so that a secret from one line is also found in the lines before it.
        numbers.update(bisect_right(ends, start) for start, _, _ in self._known.find(batch))
        cleaned = list(lines)
        for number in range(len(lines)) if self._custom else numbers:
            line = decoded.get(number) or DecodedLine(lines[number])
            texts = [field.text for field in line.fields]
            if number in numbers or (self._custom and self._custom.occur_in(texts)):
                cleaned[number] = line.changed(lambda field: self._clean(field, found))
        return cleaned

    def remember(self, secret: str) -> None:
        """Replace this secret from now on, wherever it occurs.

        Raises AgentlogError if it is too short to tell from ordinary text.
        """
        if len(secret.strip()) < _MIN_NAMED_CHARS:
            raise AgentlogError(
                f"a secret of under {_MIN_NAMED_CHARS} characters would match ordinary text; "
                "give more of it"
            )
        self._known.refresh()
        spellings = _spellings(secret.strip().encode("utf-8", "surrogatepass"))
        self._known.add(dict.fromkeys(spellings, NAMED))

    def unlearn(self, value: str) -> bool:
        """Stop replacing a value where no rule finds it, and tell whether it was being replaced.

        It is not learned again, unless it is given to `remember`. An empty value is refused.
        """
        text = value.strip().encode("utf-8", "surrogatepass")
        if not text:
            raise AgentlogError("the value is empty; give the text that should stay")
        self._known.refresh()
        was_known = any(span[:2] == (0, len(text)) for span in self._known.find(text))
        self._known.add(dict.fromkeys(_spellings(text), UNLEARNED))
        return was_known

    def _learn(self, fields: list[Field]) -> dict[Field, list[Span]]:
        """Return what the rules find in each field, and learn what only its context reveals."""
        found = {}
        secrets: dict[bytes, str] = {}
        names: set[bytes] = set()
        for field in set(fields):
            in_field = _find_by_rule(field)
            found[field] = in_field.spans()
            in_context = in_field.by_context + [
                span
                for span in in_field.by_guess
                if not _may_be_name(field.text[span[0] : span[1]])
            ]
            if in_context:
                names.update(compiled(_USER_OR_DATABASE_NAME).findall(field.text))
            recognisable = {span[:2] for span in in_field.by_form}
            for start, end, kind in in_context:
                if (start, end) not in recognisable:
                    secrets.setdefault(field.text[start:end], kind)
        to_learn = {
            spelling: kind
            for secret, kind in islice(secrets.items(), _MAX_LEARNED_AT_ONCE)
            if is_distinctive(secret) and secret not in names
            for spelling in _spellings(secret)
        }
        if to_learn:
            # If they cannot be saved, this process still knows them.
            with suppress(OSError, LockTimeoutError):
                self._known.add(to_learn)
        return found

    def _clean(self, field: Field, found: dict[Field, list[Span]]) -> bytes:
        text, spans = field.text, found.get(field, [])
        if field.is_label:
            return _replace(text, _find_by_rule(field).by_form)
        for _ in range(_MAX_PASSES):
            known = self._known.find(text)
            # A password is often the project's name too, and a path must go on naming its file.
            spans = spans + [span for span in known if not field.is_path or span[2] == NAMED]
            if self._custom:
                spans += self._custom.find(text)
            replaced = _replace(text, spans)
            if replaced == text:
                break
            text = replaced
            spans = _find_by_rule(Field(text, None, field.is_path)).spans()
        return text


def _replace(text: bytes, spans: list[Span]) -> bytes:
    """Put a marker in the place of each span. Of spans that overlap, the first names them all."""
    if not spans:
        return text
    # A span that covers part of a marker grows to hold all of it.
    markers = [(*marker.span(), "") for marker in compiled(_MARKER).finditer(text)]
    joined: list[Span] = []
    for start, end, kind in sorted(spans + markers, key=lambda span: span[0]):
        if joined and start < joined[-1][1]:
            start, last_end, last_kind = joined.pop()
            end, kind = max(end, last_end), last_kind or kind
        joined.append((start, end, kind))
    pieces, done = [], 0
    for start, end, kind in joined:
        parts = compiled(_KEPT).split(text[start:end])
        parts[::2] = [part and b"%b%b]" % (MARKER_START, kind.encode()) for part in parts[::2]]
        pieces += [text[done:start], *parts]
        done = end
    return b"".join([*pieces, text[done:]])


def _may_be_name(value: bytes) -> bool:
    """A wrong guess hides one word on one line. Once learned, it would hide the word everywhere."""
    return not is_random(value) and not contains(PASSWORD_SYMBOL, value)


def _find_by_rule(field: Field) -> Found:
    text, name, is_path, _ = field
    if name is AUTHORIZATION:
        header = b"authorization:"
        return Found._make(
            [(max(0, start - len(header)), end - len(header), kind) for start, end, kind in spans]
            for spans in _find_by_rule(Field(header + text))
        )
    found = apply_rules(text)
    if is_path:
        return Found(found.by_form, [], [])
    # A value with secrets of its own, such as a key file or a URL, keeps the rest of its text.
    is_whole = not found.by_context and MARKER_START not in text and b"\n" not in text.rstrip()
    if name and is_whole and name.is_secret(text.rstrip(b"\r\n"), literal=True):
        found.by_context.append((0, len(text.rstrip(b"\r\n")), name.marker_kind))
    return found


def _spellings(secret: bytes) -> Iterator[bytes]:
    """Yield a secret as it is, as a URL holds it, and as JSON does, in a log line too."""
    forms = {secret}
    if not secret.isalnum():
        from urllib.parse import quote_from_bytes, unquote_to_bytes

        forms.add(quote_from_bytes(secret, safe="").encode())
        unquoted = unquote_to_bytes(secret)
        if unquoted.isascii() and is_distinctive(unquoted):
            forms.add(unquoted)
    with suppress(ValueError):
        # Found inside JSON text, it was escaped.
        unescaped = json.loads(b'"%b"' % secret).encode()
        if is_distinctive(unescaped):
            forms.add(unescaped)
    for form in forms:
        for _ in range(4):
            yield form
            text = form.decode("utf-8", "replace")
            form = json.dumps(text, ensure_ascii=False)[1:-1].encode()
