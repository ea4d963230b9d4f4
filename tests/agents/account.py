"""What a set of logs says happened, however the facts were spread over records."""

import json

import msgspec

from agentlog_format import (
    AssistantMsg,
    Event,
    FileChange,
    HarnessMsg,
    Reasoning,
    Request,
    SessionStart,
    Title,
    ToolCall,
    ToolResult,
    UserMsg,
    read_log,
)
from agents.conformance import Tokens, Truth

_OUTCOME = [name for name in ToolResult.__struct_fields__ if name not in ("t", "id", "call")]
_CHANGE = ("op", "lines_delta", "lines_added", "lines_removed", "diff")


class Account:
    """Reads the logs of an agentlog home as the specification tells a reader to."""

    def __init__(self, *folders):
        self.logs = [path for folder in folders for path in sorted(folder.glob("sessions/*.jsonl"))]
        self.starts, self.titles = {}, {}
        # By session and id: messages, calls and events, in order, each call with its outcome.
        self.records = {}
        self.requests, self.changes = {}, {}
        for path in self.logs:
            start, *records = read_log(path)
            assert isinstance(start, SessionStart)
            self.starts[start.session_id] = start
            for record in records:
                self._take(record.origin or start.session_id, record)

    def _take(self, session, record):
        record.origin = None
        if isinstance(record, Title):
            if record.custom or not self.titles.get(session, record).custom:
                self.titles[session] = record
        elif isinstance(record, Request):
            known = self.requests.get((session, record.message))
            if not known or _output(record) >= _output(known):
                self.requests[session, record.message] = record
        elif isinstance(record, ToolResult) and (session, record.call) in self.records:
            for name in _OUTCOME:
                setattr(self.records[session, record.call], name, getattr(record, name))
        elif isinstance(record, FileChange):
            self._take_change(session, record.call or record.id, record)
        else:
            if isinstance(record, ToolCall) and record.op:
                self._take_change(session, record.id, record)
                record = msgspec.structs.replace(record, **dict.fromkeys(_CHANGE))
            self.records.setdefault((session, record.id), record)

    def _take_change(self, session, call, record):
        change = {name: getattr(record, name) for name in ("file", *_CHANGE)}
        self.changes.setdefault((session, call, record.file), change)

    def of(self, shape, session=None):
        """Return the records of one type, in order."""
        found = self.records.items()
        return [r for (key, _), r in found if type(r) is shape and session in (None, key)]

    def texts(self, shape, session=None):
        return [record.content for record in self.of(shape, session)]

    def events(self, kind):
        return [event for event in self.of(Event) if event.kind == kind]

    def truth(self):
        calls, requests = self.of(ToolCall), self.requests.values()
        counts = (sum(getattr(r, f"tokens_{k}") or 0 for r in requests) for k in Tokens._fields)
        return Truth(
            sessions=len(self.starts),
            prompts=len(self.of(UserMsg)),
            replies=len(self.of(AssistantMsg)),
            requests=len(requests),
            tokens=Tokens(*counts),
            calls=len(calls),
            failed_calls=sum(call.status == "error" for call in calls),
            changes=in_order(
                (change["file"], change["op"], change["lines_added"], change["lines_removed"])
                for change in self.changes.values()
            ),
        )

    def facts(self):
        """Return all that must not depend on when the captures ran."""
        order = {}
        for (session, key), record in self.records.items():
            if isinstance(record, (UserMsg, AssistantMsg, Reasoning, HarnessMsg, ToolCall)):
                order.setdefault(session, []).append(key)
        # A response may be logged once more as it grows, at a later time and with another id.
        usage = {
            key: (r.model, r.purpose, r.cost, *(getattr(r, f"tokens_{k}") for k in Tokens._fields))
            for key, r in self.requests.items()
        }
        return {
            "sessions": {key: (s.t, s.cwd, s.root, s.parent) for key, s in self.starts.items()},
            "titles": {session: title.content for session, title in self.titles.items()},
            "records": self.records,
            "order": order,
            "usage": usage,
            "changes": self.changes,
        }


def warehouse_truth(sandbox):
    """Return the truth as the warehouse has it, through the real command."""
    sums = ", ".join(f"total(tokens_{name})" for name in Tokens._fields)
    (row,) = sandbox.rows(
        "sql",
        f"""SELECT (SELECT count(*) FROM session) AS sessions,
            (SELECT count(*) FROM message WHERE actor = 'user') AS prompts,
            (SELECT count(*) FROM part JOIN message ON message.id = message_id
                WHERE actor = 'assistant' AND part.kind = 'text') AS replies,
            (SELECT count(*) FROM message WHERE coalesce(model, tokens_input) NOT NULL) AS requests,
            (SELECT json_array({sums}) FROM message) AS tokens,
            (SELECT count(*) FROM tool_call) AS calls,
            (SELECT count(*) FROM tool_call WHERE status = 'error') AS failed_calls,
            (SELECT json_group_array(json_array(path, op, lines_added, lines_removed))
                FROM file_change) AS changes""",
    )
    row["tokens"] = Tokens(*map(int, json.loads(row["tokens"])))
    row["changes"] = in_order(map(tuple, json.loads(row["changes"])))
    return Truth(**row)


def in_order(changes):
    return tuple(sorted(changes, key=repr))


def _output(request):
    return (request.tokens_output or 0) + (request.tokens_reasoning or 0)
