"""The strings of a log record, at any depth, and putting changed ones back."""

from __future__ import annotations

import json
from typing import Any, Callable, NamedTuple

import msgspec

from agentlog_writer.privacy.secrets._names import SecretName, classify_name

# Records are linked and ordered by these, so they stay even if they equal a secret.
_STRUCTURAL = frozenset(
    {"v", "type", "t", "id", "message", "call", "session", "session_id"}
    | {"parent", "parent_call", "origin", "child"}
)
_PATHS = frozenset({"file", "cwd", "root", "moved_from"})
# Sessions are counted and priced by these, and `op` and `status` must stay words of the format.
_LABELS = frozenset(
    {"agent", "model", "tool", "family", "status", "op", "kind"}
    # A secret file may well hold its owner's address, or the name of the machine.
    | {"user", "user_name", "machine", "commit", "root_commit"}
)
_MAX_NAME_CHARS = 100
FORM_FIELD_KEYS = ("element", "selector", "locator")

AUTHORIZATION = SecretName("authorization", certain=False, is_environment=False)
"""Stands for the header, whose value only the rules for a whole header can judge."""


class Field(NamedTuple):
    """A string, with the kind of secret that its key suggests, if any."""

    text: bytes
    name: SecretName | None = None
    is_path: bool = False
    # From a label, such as a model's name, only a token of a known form is removed.
    is_label: bool = False


def _parse(line: bytes) -> Any:
    try:
        return msgspec.json.decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError):
        # msgspec refuses a lone surrogate, which cannot be written again either.
        lenient = json.loads(line.decode("utf-8", "replace"))
        return json.loads(json.dumps(lenient, ensure_ascii=False).encode("utf-8", "replace"))


def _name(key: object) -> SecretName | None:
    if isinstance(key, str) and key.lower().endswith("authorization"):
        return AUTHORIZATION
    is_name = isinstance(key, str) and len(key) <= _MAX_NAME_CHARS
    return classify_name(str(key).encode()) if is_name else None


def _label(key: str, members: dict[str, Any]) -> object:
    """Return what names a member's value: its key, or a neighbour that says where it goes."""
    if key not in ("value", "text"):
        return key
    # A browser tool typing into a form: {"element": "Password box", "text": ...}
    if any("password" in str(members.get(field, "")).lower() for field in FORM_FIELD_KEYS):
        return "password"
    # {"name": "DB_PASSWORD", "value": ...}
    return members.get("name", members.get("key")) if key == "value" else key


class DecodedLine:
    """A log line and its fields. A line that holds no record is one field of text."""

    def __init__(self, line: bytes) -> None:
        self._line = line
        self._changes: dict[Field, bytes] = {}
        self.fields: list[Field] = []
        try:
            self._record = _parse(line)
            self._copy(self._record)
        except (ValueError, RecursionError):
            self._record, self.fields = {}, [Field(line)]

    def changed(self, change: Callable[[Field], bytes]) -> bytes:
        """Return the line with each field changed. If none differs, it keeps its bytes."""
        for field in self.fields:
            if (text := change(field)) != field.text:
                self._changes[field] = text
        if self._changes and self._record:
            return msgspec.json.encode(self._copy(self._record)) + b"\n"
        return self._changes.get(Field(self._line), self._line)

    def _copy(self, record: Any) -> dict[str, Any]:
        """List a record's fields, and build a copy with the changed ones."""
        if not isinstance(record, dict):
            raise ValueError("not a record")
        copy: dict[str, Any] = {}
        for key, value in record.items():
            if key in _PATHS and isinstance(value, str):
                value = self._text(value, None, is_path=True)
            elif key in _LABELS and isinstance(value, str):
                value = self._text(value, None, is_path=True, is_label=True)
            elif key not in _STRUCTURAL or isinstance(value, (dict, list)):
                value = self._value(value, _name(key))
            # The format's own keys are lower-case words, and no secret may rename them.
            is_format_key = key.replace("_", "").isalpha() and key.islower()
            copy[key if is_format_key else self._key(key, copy)] = value
        return copy

    def _value(self, value: Any, name: SecretName | None) -> Any:
        if isinstance(value, str):
            return self._text(value, name)
        if isinstance(value, dict):
            copy: dict[str, Any] = {}
            for key, item in value.items():
                copy[self._key(key, copy)] = self._value(item, _name(_label(key, value)))
            return copy
        if isinstance(value, list):
            return self._list(value, name)
        if name and name.kind == "password" and type(value) is int and value >= 100_000:
            return self._text(str(value), name)
        return value

    def _list(self, items: list[Any], name: SecretName | None) -> list[Any]:
        copy, flag = [], None
        for item in items:
            copy.append(self._value(item, flag or name))
            # ["--password", ...]
            flag = _name(item) if isinstance(item, str) and item.startswith("--") else None
        # A private key can be a list of lines. Read together, they are learned and so replaced.
        if any(isinstance(item, str) and "PRIVATE KEY" in item for item in items):
            self._text("\n".join(item for item in items if isinstance(item, str)), None)
        return copy

    def _key(self, key: str, taken: dict[str, Any]) -> str:
        clean = self._text(key, None)
        return f"{clean}#{len(taken)}" if clean in taken else clean

    def _text(
        self, text: str, name: SecretName | None, is_path: bool = False, is_label: bool = False
    ) -> str:
        field = Field(text.encode(), name, is_path, is_label)
        self.fields.append(field)
        changed = self._changes.get(field)
        return text if changed is None else changed.decode("utf-8", "replace")
