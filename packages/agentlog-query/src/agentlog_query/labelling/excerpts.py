"""A session's logged text, and the one way to take an excerpt of it: redact whole, then cut."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from agentlog_format.times import now_ms
from agentlog_query.warehouse import Warehouse
from agentlog_writer.privacy.secrets import Redactor

IDLE_MS = 60 * 60 * 1000
GAP = " [...] "

# Not `labelled_call.subject`, which is cut before it can be redacted.
_CALLS = """
    SELECT id, message_id, name, family, status = 'error', exit_code, coalesce(file,
        CASE WHEN json_valid(input_json) THEN CAST(coalesce(
            json_extract(input_json, '$.command'), json_extract(input_json, '$.pattern'),
            json_extract(input_json, '$.url'), json_extract(input_json, '$.description')
        ) AS TEXT) END, '')
    FROM tool_call WHERE session_id = ? ORDER BY started_at, rowid
"""
_TEXTS = """
    SELECT message_id, text FROM part WHERE session_id = ? AND kind = 'text' AND text != ''
    ORDER BY idx
"""
_MESSAGES = """
    SELECT id, actor, created_at FROM message
    WHERE session_id = ? AND actor IN ('user', 'assistant') ORDER BY seq
"""
_FAILED_OUTPUT = """
    SELECT c.id, p.text FROM part p JOIN tool_call c ON c.id = p.tool_call_id
    WHERE p.session_id = ? AND p.kind = 'tool_result' AND c.status = 'error'
"""
_RULE_LABELS = """
    SELECT c.id, l.name FROM tool_call c JOIN label l ON l.record_id = c.id
    WHERE c.session_id = ? AND l.labeller = 'rules'
"""


class CallSummary(NamedTuple):
    id: str
    message_id: str
    name: str
    family: str
    has_failed: bool
    exit_code: int | None
    subject: str


@dataclass
class Exchange:
    """A prompt, the calls that followed and the last thing that the agent said."""

    prompt_id: str
    prompt: str
    at: int
    reply_id: str = ""
    reply: str = ""
    calls: list[CallSummary] = field(default_factory=list)


class SessionText:
    """Its properties hold raw text, read when first needed; `excerpt` makes that fit to send."""

    def __init__(self, warehouse: Warehouse, redactor: Redactor, row: tuple[str, int, int]) -> None:
        self._warehouse, self._redactor = warehouse, redactor
        self.session_id, self.is_top, self.is_interactive = row
        self._redacted: dict[str, str] = {}

    def excerpt(self, text: str, chars: int) -> str:
        """Return the text's start and end: a long message often ends with its point."""
        clean = self._clean(text)
        if len(clean) <= chars:
            return clean
        tail = chars // 3
        return clean[: chars - tail] + GAP + clean[-tail:]

    def ending(self, text: str, chars: int) -> str:
        clean = self._clean(text)
        return clean if len(clean) <= chars else GAP + clean[-chars:]

    def json_excerpt(self, text: str, chars: int) -> str:
        """As a record, since a key can give a secret away and an escape can hide one."""
        (line,) = self._redactor.redact_lines([b'{"input":%s}\n' % text.encode()])
        return self.excerpt(line.decode().strip().removeprefix('{"input":')[:-1], chars)

    def input_of(self, call: CallSummary) -> str:
        query = "SELECT coalesce(input_json, '{}') FROM tool_call WHERE id = ?"
        return self._warehouse.value(query, (call.id,)) or "{}"

    def learn_secrets(self) -> None:
        """Text that is not sent may show that a bare word in text that is sent is a secret."""
        for (text,) in self._rows("SELECT text FROM part WHERE session_id = ? AND text != ''"):
            self._redactor.redact(text)
        for call in self.calls:
            self.json_excerpt(self.input_of(call), 0)

    @cached_property
    def calls(self) -> list[CallSummary]:
        return [CallSummary(*row) for row in self._rows(_CALLS)]

    @cached_property
    def failed_output(self) -> dict[str, str]:
        return dict(self._rows(_FAILED_OUTPUT))

    @cached_property
    def rule_labels(self) -> set[tuple[str, str]]:
        """The calls' labels that the rules gave, each as the call's id and the label's name."""
        return set(self._rows(_RULE_LABELS))

    @cached_property
    def exchanges(self) -> list[Exchange]:
        texts: dict[str, list[str]] = {}
        for message_id, text in self._rows(_TEXTS):
            texts.setdefault(message_id, []).append(text)
        exchanges: list[Exchange] = []
        holder: dict[str, Exchange] = {}
        for message_id, actor, at in self._rows(_MESSAGES):
            text = "\n".join(texts.get(message_id, ())).strip()
            if actor == "user":
                exchanges.append(Exchange(message_id, text, at))
            elif exchanges:
                holder[message_id] = exchanges[-1]
                if text:
                    exchanges[-1].reply_id, exchanges[-1].reply = message_id, text
        for call in self.calls:
            if call.message_id in holder:
                holder[call.message_id].calls.append(call)
        return exchanges

    @cached_property
    def events(self) -> list[tuple[int, str, str]]:
        """The time, kind and data of each interruption, refusal and error, in order."""
        return self._rows(
            "SELECT at, kind, coalesce(data_json, '{}') FROM event WHERE session_id = ?"
            " AND kind IN ('interrupted', 'tool-rejected', 'error') ORDER BY at, id"
        )

    @cached_property
    def is_idle(self) -> bool:
        latest = "SELECT max(ended_at) FROM session WHERE root_session_id = ?"
        return bool((self._rows(latest)[0][0] or 0) <= now_ms() - IDLE_MS)

    def _clean(self, text: str) -> str:
        if text not in self._redacted:
            self._redacted[text] = self._redactor.redact(text).strip()
        return self._redacted[text]

    def _rows(self, query: str) -> list[Any]:
        return self._warehouse.db.execute(query, (self.session_id,)).fetchall()
