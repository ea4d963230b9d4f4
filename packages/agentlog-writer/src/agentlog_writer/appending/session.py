"""Logging your own agent's session."""

from __future__ import annotations

import os
import time
import uuid
from typing import Any

from agentlog_format import SessionStart
from agentlog_format.ids import full_id, short_id
from agentlog_format.times import now, to_ms
from agentlog_writer.appending.current_turn import CurrentTurn
from agentlog_writer.appending.headers import ThisMachine
from agentlog_writer.appending.log_writer import finish_pieces_at_exit
from agentlog_writer.appending.places import open_place
from agentlog_writer.appending.recorder import Recorder
from agentlog_writer.appending.validation import checked_record, retry_without_surrogates
from agentlog_writer.home import default_home
from agentlog_writer.home.removals import forget_if_in_folder
from agentlog_writer.home.restrictions import RECHECK_SECONDS

# The agent waits for git only this long, for each of the three questions about its header.
_GIT_SECONDS = 0.5


class Session:
    """One conversation, logged where agentlog would log it and under the same config.

    >>> with Session("my-agent") as log:
    ...     log.user("add a login page")
    ...     log.tool_call("write_file", file="login.py", op="created", lines_delta=40)
    ...     log.assistant("Added login.py.", model="gpt-5", tokens_input=900, tokens_output=70)

    Keyword arguments are fields of the format's records. Pass the same `native_id` to resume.
    """

    def __init__(
        self,
        agent: str,
        native_id: str | None = None,
        *,
        cwd: str | os.PathLike[str] = ".",
        **fields: Any,
    ) -> None:
        self._home = default_home()
        native_id = native_id or str(uuid.uuid4())
        self.id = full_id(agent, native_id)
        self._cwd = os.path.abspath(cwd)
        identity = {"agent": agent, "session": short_id(native_id), "session_id": self.id}
        start = retry_without_surrogates(
            checked_record,
            {"type": "session_start", "t": now(), "cwd": self._cwd, **identity, **fields},
        )
        assert isinstance(start, SessionStart)
        ThisMachine(self._home, _GIT_SECONDS).fill_blanks(start, starts_now="t" not in fields)
        self._start, self._turn = start, CurrentTurn(self._home)
        self._refresh_settings()
        self._id_prefix, self._count = uuid.uuid4().hex[:8], 0

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def user(self, content: str) -> None:
        """Log a prompt."""
        self._write({"type": "user_msg", "content": content})

    def reasoning(self, content: str) -> None:
        """Log the model's reasoning."""
        self._write({"type": "reasoning", "content": content})

    def assistant(self, content: str, **usage: Any) -> None:
        """Log a reply, and its request if you give `model`, `tokens_input` and the like."""
        message = self._next_id()
        requests = [{"type": "request", "message": message, **usage}] if usage else []
        self._write(*requests, {"type": "assistant_msg", "content": content, "message": message})

    def tool_call(
        self, tool: str, *, file: str | os.PathLike[str] | None = None, **fields: Any
    ) -> None:
        """Log a finished call. Give `op` and `lines_delta` if it changed `file`."""
        file = self._place.relative(os.fspath(file), self._cwd) if file else None
        self._write(
            {"type": "tool_call", "tool": tool, "file": file, "status": "completed", **fields}
        )

    def close(self) -> None:
        """Log the end of the session."""
        self._write({"type": "session_end"})

    def _refresh_settings(self) -> None:
        self._place = open_place(self._home, self._cwd)
        self._recorder = Recorder(self._home, self._start, self._place)
        if self._place.repository:
            finish_pieces_at_exit(self._home, self._place.repository.root)
        forget_if_in_folder(
            self._home, self.id, (self._cwd, self._place.root), to_ms(self._start.t)
        )
        self._settings_expire = time.monotonic() + RECHECK_SECONDS

    def _next_id(self) -> str:
        self._count += 1
        return f"{self._id_prefix}-{self._count}"

    def _write(self, *records: dict[str, Any]) -> None:
        if time.monotonic() > self._settings_expire:
            self._refresh_settings()
        stamped = [{"t": now(), "id": self._next_id(), **fields} for fields in records]
        retry_without_surrogates(self._append, stamped)

    def _append(self, given: list[dict[str, Any]]) -> None:
        # A call's file has been made relative to the top of the checkout.
        top = self._place.worktree or self._place.root or self._cwd
        self._recorder.write([r for r in map(checked_record, given) if self._turn.admit(r, top)])
