"""Session logs whose every time is given, in seconds from one fixed moment."""

import json
from datetime import datetime, timedelta, timezone

ZERO = datetime(2025, 3, 10, 12, tzinfo=timezone.utc)
ZERO_MS = int(ZERO.timestamp() * 1000)

_FAMILIES = {"Bash": "shell", "Read": "read", "Edit": "edit", "Ask": "question", "Task": "subagent"}


def moment(seconds):
    return (ZERO + timedelta(seconds=seconds)).isoformat()


class TimedLog:
    """A log in the home folder. Messages are `m1`, `m2`..., and calls `c1`, `c2`..."""

    def __init__(self, sandbox, native, agent="claude", **header):
        self.id = f"{agent}:{native}"
        short = native[-8:]
        folder = sandbox.agentlog_home / "sessions"
        folder.mkdir(parents=True, exist_ok=True)
        name = "".join(filter(str.isalnum, short))
        self.path = folder / f"2025-03-10_120000000000_{agent}_{name}.jsonl"
        self._messages = self._calls = self._records = 0
        header = {"cwd": str(sandbox.repo), "root": str(sandbox.repo), **header}
        self.add("session_start", 0, agent=agent, session=short, session_id=self.id, **header)

    def add(self, record_type, at, **fields):
        self._records += 1
        record = {"v": 1, "type": record_type, "t": moment(at), "id": f"{self.id}-{self._records}"}
        record.update(fields)
        with self.path.open("a", encoding="utf-8") as stream:
            stream.write(json.dumps({k: v for k, v in record.items() if v is not None}) + "\n")
        return self

    def prompt(self, at, text="do it"):
        return self.add("user_msg", at, content=text, message=self._new_message())

    def reply(self, start, end=None, text="on it", **request):
        message, ended = self._new_message(), moment(start if end is None else end)
        self.add("assistant_msg", start, content=text, message=message)
        request = {"model": "small", "tokens_input": 10, "tokens_output": 5, **request}
        return self.add("request", start, message=message, ended=ended, **request)

    def call(self, start, end, tool="Read", status="completed", **fields):
        """Add a call to the latest reply. With no `end` it is still running."""
        self._calls += 1
        fields = {"id": f"c{self._calls}", "message": f"m{self._messages}", **fields}
        outcome = {} if end is None else {"status": status, "ended": moment(end)}
        fields.setdefault("family", _FAMILIES.get(tool))
        return self.add("tool_call", start, tool=tool, **outcome, **fields)

    def shell(self, start, end, command, exit_code=0, **fields):
        status = "error" if exit_code or "cause" in fields else "completed"
        given = {"command": command, "description": f"try {self._calls}"}
        return self.call(start, end, "Bash", status, input=given, exit_code=exit_code, **fields)

    def _new_message(self):
        self._messages += 1
        return f"m{self._messages}"
