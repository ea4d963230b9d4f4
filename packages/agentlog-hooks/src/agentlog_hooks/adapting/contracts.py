"""What an agent's store and triggers hand to capture, and the helpers that they share."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

Phase = Literal["start", "prompt", "tool", "stop", "end"]
# The events that Claude Code introduced and other agents have adopted.
COMMON_PHASES: dict[str, Phase] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "stop",
    "SessionEnd": "end",
}


class LastRead(Protocol):
    """How a source stood when it was last read to its end, and which parser read it."""

    @property
    def fingerprint(self) -> str: ...

    @property
    def parser_version(self) -> int: ...


class Source(NamedTuple):
    """One conversation as its agent stores it, with any subagents stored along with it."""

    agent: str
    # The agent's id of the session. It names the cursor, so it must survive a move of the files.
    key: str
    path: str
    # Changes whenever there may be more to read.
    fingerprint: str
    # The files and folders of which at least one changes whenever the fingerprint does.
    watch: tuple[str, ...]

    def is_new(self, last_read: LastRead, parser_version: int) -> bool:
        """Tell whether there may be anything to capture. All of capture decides that here.

        `last_read` is the source's cursor, or the copy of it that `sync` keeps in the warehouse
        so as not to open thousands of cursors.
        """
        is_same = last_read.fingerprint == self.fingerprint
        return not (is_same and last_read.parser_version == parser_version)


class Trigger(NamedTuple):
    """What a hook's payload says: which conversation to read now."""

    event: str
    # "stop" is the end of a turn; "end" is the client leaving the session. The client must await
    # "prompt", whose hook takes the first snapshot of the turn and then detaches by itself.
    phase: Phase
    # A folder of the project that the agent runs in.
    folder: str
    # What `Store.find` takes.
    locator: str
    # The agent's id of the session, if the event is about one.
    session: str | None = None
    # Why the session ended.
    reason: str | None = None
    # True if the client waits for this hook, so that the work must go on in the background.
    detach: bool = False
    # True if the payload has changes that the transcript will lack; see `Triggers.changes`.
    has_changes: bool = False
    # True if the payload has token counts that the transcript will lack; see `Triggers.usage`.
    has_usage: bool = False
    # Seconds for which the client may go on writing a turn after its "stop" or "end".
    write_delay: float = 0
    # False if the client keeps snapshots of the working tree itself, or does not time its calls.
    needs_snapshots: bool = True
    # The id of the shell call that has ended, and for how many ms its command really ran.
    run_time: tuple[str, int] | None = None
    # True if a call now waits for the user's approval, in a client that gives no `run_time`.
    asks_approval: bool = False
    # The session or subagent whose request for approval the user answered, and the epoch ms.
    approval: tuple[str, int] | None = None
    # Where the agent works now, if that may be a linked worktree of `folder`'s repository.
    cwd: str | None = None


def common_trigger(payload: dict[str, Any], phases: Mapping[str, Phase]) -> Trigger | None:
    """Read the payload fields that Claude Code introduced and other agents have adopted.

    Return None if the session has no transcript. An event that is not in `phases` is "tool".
    """
    if not payload.get("transcript_path"):
        return None
    return Trigger(
        event=payload["hook_event_name"],
        phase=phases.get(payload["hook_event_name"], "tool"),
        folder=payload["cwd"],
        locator=payload["transcript_path"],
        session=payload["session_id"],
        reason=payload.get("reason"),
    )


def data_folder(user_home: Path | None, name: str, variable: str) -> Path:
    """Return `~/<name>`, or the folder that a variable names. `user_home` overrides both."""
    if user_home is None and (moved := os.environ.get(variable)):
        return Path(moved).expanduser()
    return (user_home or Path.home()) / name
