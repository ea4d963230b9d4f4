"""One hook event: what the client waits for, and what is done once it has gone on."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from agentlog_format.ids import full_id
from agentlog_format.times import now, to_ms
from agentlog_hooks.adapting.contracts import Trigger
from agentlog_hooks.agents import Agent, find_agent
from agentlog_hooks.capture.health import note_event, noting_errors
from agentlog_hooks.capture.open_sessions import TRANSCRIPT_LAG_SECONDS, OpenSession, catch_up
from agentlog_hooks.hook._background import continue_in_background, release_client
from agentlog_hooks.hook._sender import is_left_to_another_hook, sender_of
from agentlog_hooks.worktree.snapshots import is_large, take_snapshot
from agentlog_hooks.worktree.timings import note_approval, note_approval_request, note_run_time
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import Checkout, find_checkout
from agentlog_writer.home.files import open_private, write_atomically
from agentlog_writer.home.recording import is_recorded
from agentlog_writer.home.removals import is_forgotten
from agentlog_writer.home.repositories import follow_move

# A hook that has been waiting for longer than this was killed.
_ABANDONED_SECONDS = 2.0
# The longest that a client is held up: for a snapshot, and for a session's last capture.
_SNAPSHOT_WAIT_SECONDS = 1.0
_END_WAIT_SECONDS = 8.0


def run_hook(home: Home, arguments: Sequence[str], payload: bytes) -> str | None:
    """Handle `agentlog hook AGENT [ARGUMENT...]`. If a recorded session ended, return its root.

    This may return twice: in the process that the client started, and later in a background one.
    """
    with noting_errors(home, None, "hook"):
        hooked = find_agent(arguments[0] if arguments else "")
        fields = json.loads(payload or b"{}")
        agent = sender_of(fields, hooked)
        trigger = agent.triggers.parse(fields, arguments[1:])
        checkout = find_checkout(home, trigger.folder) if trigger else None
        if not (trigger and checkout) or is_left_to_another_hook(agent, hooked, checkout.top):
            return None
        follow_move(home, checkout.root)
        if is_recorded(home, checkout.root):
            with noting_errors(home, checkout.root, agent.id):
                if trigger.session and is_forgotten(home, full_id(agent.id, trigger.session)):
                    return None
                hook = _Hook(home, agent, trigger, checkout)
                if hook.detaches and not continue_in_background(arguments, payload, hook.max_wait):
                    return None
                hook.run(fields)
                return checkout.root if trigger.phase == "end" else None
    return None


class _Hook:
    """One event of a session in a repository that is being recorded."""

    def __init__(self, home: Home, agent: Agent, trigger: Trigger, checkout: Checkout) -> None:
        self._home, self._agent, self._trigger, self._root = home, agent, trigger, checkout.root
        self._session_id = full_id(agent.id, str(trigger.session))
        compared = self._session_id if trigger.needs_snapshots and trigger.session else None
        self._session = OpenSession(agent.id, trigger.locator, self._root, compared, time.time())
        self._session.save(home)
        note_event(home, self._root, agent.id, trigger.event)
        # The agent may be working in a linked worktree.
        current = find_checkout(home, trigger.cwd) if trigger.cwd else None
        self._current = current if current and current.root == self._root else None
        self._checkout = self._current or checkout
        starts_or_ends_turn = trigger.phase in ("prompt", "stop", "end")
        self.detaches = trigger.detach or starts_or_ends_turn
        self._awaits_snapshot = bool(compared) and starts_or_ends_turn and not is_large(checkout)
        self._awaits_capture = trigger.phase == "end" and not trigger.detach

    @property
    def max_wait(self) -> float:
        """For how many seconds the client may be held up."""
        if self._awaits_capture:
            return _END_WAIT_SECONDS
        return _SNAPSHOT_WAIT_SECONDS if self._awaits_snapshot else 0

    def run(self, payload: dict[str, Any]) -> None:
        home, trigger = self._home, self._trigger
        if trigger.asks_approval:
            note_approval_request(home, self._session_id)
            return
        if trigger.approval:
            note_approval(home, self._session_id, *trigger.approval)
            return
        if trigger.has_changes:
            from agentlog_hooks.capture.payload_changes import record_changes

            changes = self._agent.triggers.changes(payload)
            record_changes(home, self._session_id, changes, self._checkout)
        if trigger.run_time:
            note_run_time(home, self._session_id, *trigger.run_time)
        if trigger.phase in ("prompt", "end"):
            # The files of a hook that was killed must go, since another process may get its id.
            _open_gate(home.open_sessions / os.path.basename(str(trigger.session)))
        if trigger.phase == "end":
            self._end_session()
        elif trigger.phase == "stop":
            self._end_turn(payload)
        else:
            self._follow_turn()

    def _follow_turn(self) -> None:
        """Capture after an event, in one process for a whole burst of tool calls.

        While this works, `<gate>.worker` holds its process id. gate.sh then creates `<gate>.due`
        instead of starting Python, and this captures once more.
        """
        phase = self._trigger.phase
        if phase == "prompt":
            self._snapshot()
        self._yield_to_client()
        own = self._home.open_sessions / self._session.key
        gate = os.environ.get("AGENTLOG_GATE") or own
        waiting, due = Path(f"{own}.waiting"), Path(f"{gate}.due")
        # If another hook is already waiting for the transcript, its read covers this event too.
        if not _claim(waiting):
            return
        write_atomically(Path(f"{gate}.worker"), f"{os.getpid()}\n".encode())
        try:
            time.sleep(TRANSCRIPT_LAG_SECONDS)
            waiting.unlink(missing_ok=True)
            while True:
                # During a burst of calls, a snapshot would only show one of them half done.
                if phase == "tool" and not due.exists() and self._snapshot():
                    # The next call may have begun meanwhile, and the transcript must show that.
                    time.sleep(TRANSCRIPT_LAG_SECONDS)
                self._session.capture(self._home, final=False)
                if not due.exists():
                    break
                due.unlink(missing_ok=True)
                time.sleep(TRANSCRIPT_LAG_SECONDS)
        finally:
            _open_gate(gate)
        if phase == "start":
            catch_up(self._home, self._root)

    def _end_turn(self, payload: dict[str, Any]) -> None:
        has_snapshot = self._snapshot()
        self._yield_to_client()
        time.sleep(TRANSCRIPT_LAG_SECONDS)
        if self._trigger.write_delay:
            self._session.read(self._home, final=False)
            time.sleep(self._trigger.write_delay)
        usage = self._agent.triggers.usage(payload) if self._trigger.has_usage else []
        self._session.capture(self._home, final=True, observed={str(self._trigger.session): usage})
        if self._session.compared and not has_snapshot:
            from agentlog_hooks.worktree.snapshot_changes import note_missing_baseline

            note_missing_baseline(self._home, self._session_id, self._root, self._checkout.top)

    def _end_session(self) -> None:
        at = now()
        if self._awaits_snapshot:
            self._snapshot()
        if not self._awaits_capture:
            self._yield_to_client()
        from agentlog_format import SessionEnd

        time.sleep(self._trigger.write_delay)
        end = SessionEnd(t=at, id=f"end:{to_ms(at)}", reason=self._trigger.reason)
        try:
            self._session.capture(
                self._home, final=True, observed={str(self._trigger.session): [end]}
            )
            self._home.spool.of(self._session_id).unlink(missing_ok=True)
            if not self._awaits_snapshot:
                self._yield_to_client()
                self._snapshot()
        finally:
            self._session.settle(self._home, logged_until=None)
        release_client()

    def _snapshot(self) -> bool:
        """Tell whether one was taken. A failure here must not keep the conversation unlogged."""
        if self._session.compared:
            phase, top = self._trigger.phase, self._checkout.top
            with noting_errors(self._home, self._root, self._agent.id):
                follow = phase != "prompt" and not self._current
                return take_snapshot(
                    self._home, self._session_id, phase, top, follow=follow, when_slow=self._go_on
                )
        return False

    def _go_on(self) -> None:
        """Send the prompt during a slow scan. The model's answer takes longer than the scan."""
        if self._trigger.phase == "prompt":
            release_client()

    def _yield_to_client(self) -> None:
        """Let the client go on, and work at a low priority from here."""
        if self.detaches:
            release_client()
        if hasattr(os, "nice"):
            os.nice(10)


def _open_gate(gate: str | Path) -> None:
    """Have gate.sh start a process for the session's next call."""
    for suffix in (".worker", ".due"):
        Path(f"{gate}{suffix}").unlink(missing_ok=True)


def _claim(marker: Path) -> bool:
    """Create a marker file, and return False if a running hook has done so already."""
    try:
        os.close(open_private(marker, os.O_EXCL))
    except FileExistsError:
        with suppress(FileNotFoundError):
            return time.time() - marker.stat().st_mtime > _ABANDONED_SECONDS
    return True
