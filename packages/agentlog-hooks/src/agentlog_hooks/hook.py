"""What a hook runs. It prints nothing and raises nothing: the agent must not notice it."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from agentlog_format.ids import full_id
from agentlog_format.layout import home_folder
from agentlog_hooks.agents import Agent, find_agent
from agentlog_hooks.contracts import Trigger
from agentlog_hooks.health import note_event, noting_errors
from agentlog_hooks.open_sessions import OpenSession, catch_up
from agentlog_writer.checkouts import find_checkout
from agentlog_writer.files import open_private
from agentlog_writer.repositories import find_repository

if TYPE_CHECKING:
    from agentlog_format import Record

# Clients write their transcripts in batches, up to 150 ms after the hook fires.
_SETTLE_SECONDS = 0.3
# A hook that has been waiting for longer than this was killed.
_ABANDONED_SECONDS = 2.0


def run_hook(arguments: Sequence[str], payload: bytes) -> bool:
    """Handle `agentlog hook AGENT [ARGUMENT...]`. Return True if a recorded session ended."""
    with noting_errors(None, "hook"):
        agent = find_agent(arguments[0] if arguments else "")
        fields = json.loads(payload)
        trigger = agent.triggers.parse(fields, arguments[1:])
        checkout = find_checkout(trigger.folder) if trigger else None
        repository = find_repository(checkout.root) if checkout else None
        if trigger and repository and repository.is_recording:
            with noting_errors(repository.root, agent.id):
                return _record(agent, trigger, fields, repository.root)
    return False


def _record(agent: Agent, trigger: Trigger, payload: dict[str, Any], root: str) -> bool:
    session = OpenSession(agent.id, trigger.locator, root)
    session.save()
    note_event(root, agent.id, trigger.event)
    if trigger.detach and not _continue_in_background():
        return False
    if trigger.has_changes:
        _spool_changes(agent, trigger, payload)
    if trigger.phase == "end":
        _capture_end(session, trigger)
        return True
    if trigger.phase == "stop":
        time.sleep(_SETTLE_SECONDS)
    elif not _wait_as_only_hook(session.key):
        return False
    if hasattr(os, "nice"):
        os.nice(10)
    session.capture(final=trigger.phase == "stop")
    if trigger.phase == "start":
        catch_up(root)
    return False


def _continue_in_background() -> bool:
    """Return False in the process that the client waits for, and True in its successor."""
    if not hasattr(os, "fork"):
        return True
    if os.fork():
        return False
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard_stream in range(3):
        os.dup2(nowhere, standard_stream)
    return True


def _wait_as_only_hook(key: str) -> bool:
    """Wait for the transcript, unless another hook already does: its read will cover this event."""
    flag = home_folder() / "open" / f"{key}.waiting"
    try:
        os.close(open_private(flag, os.O_EXCL))
    except FileExistsError:
        try:
            if time.time() - flag.stat().st_mtime < _ABANDONED_SECONDS:
                return False
        except FileNotFoundError:
            pass
    time.sleep(_SETTLE_SECONDS)
    flag.unlink(missing_ok=True)
    return True


def _spool_changes(agent: Agent, trigger: Trigger, payload: dict[str, Any]) -> None:
    from agentlog_hooks._spool import spool
    from agentlog_writer.places import Place

    changes = agent.triggers.changes(payload)
    spool(full_id(agent.id, str(trigger.session)), changes, Place(trigger.folder))


def _capture_end(session: OpenSession, trigger: Trigger) -> None:
    from agentlog_format import SessionEnd
    from agentlog_format.times import now, to_ms
    from agentlog_hooks.capture import discard_spool

    at = now()
    end: Record = SessionEnd(t=at, id=f"end:{to_ms(at)}", reason=trigger.reason)
    session.capture(final=True, session=trigger.session, observed=[end])
    discard_spool(full_id(session.agent, str(trigger.session)))
