"""Whether a log that its writer names itself may be appended to, given `stop` and `forget`."""

from __future__ import annotations

import os
from datetime import datetime
from itertools import islice

from agentlog_format import Record, SessionStart, read_log
from agentlog_format.ids import SHORT_ID_LENGTH, full_id, native_id
from agentlog_format.layout import parse_log_name
from agentlog_format.times import to_ms
from agentlog_writer.appending.current_turn import CurrentTurn
from agentlog_writer.home import Home
from agentlog_writer.home.paths import absolute
from agentlog_writer.home.removals import (
    all_removals,
    find_removal,
    is_forgotten_log,
    removals_digest,
)
from agentlog_writer.home.restrictions import Restrictions


class OwnLog:
    """Remembers a log's header, which says whose session it is and where that runs."""

    def __init__(self, home: Home, path: str) -> None:
        self._home = home
        self._path, self._turn = path, CurrentTurn()
        self._start: SessionStart | None = None
        self._has_looked_for_start = False
        # The removals as they stood when the log was last found to be a forgotten session's.
        self._barred_under: str | None = None

    def note(self, record: Record | None) -> None:
        if isinstance(record, SessionStart):
            self._start, self._barred_under = record, None
        elif not (self._start or self._has_looked_for_start):
            self._has_looked_for_start = True
            first = islice(read_log(self._path), 1) if os.path.isfile(self._path) else ()
            self._start = next((r for r in first if isinstance(r, SessionStart)), None)

    def admits(self, record: Record, restrictions: Restrictions) -> bool:
        """Apply the rules of the repositories that the log, its session and the turn are in."""
        folder = absolute(os.path.dirname(self._path))
        cwd = self._start and (self._start.cwd or self._start.root)
        # A record's paths are relative to the top of its checkout.
        top = folder.removesuffix("/.agentlog/sessions")
        return self._turn.admits(record, restrictions, absolute(cwd or ".", top), folder)

    def is_removed(self, moment: datetime) -> bool:
        """Tell whether `forget` or `prune` bars a record. Call it under the folder's lock."""
        if start := self._start:
            native = (start.session_id or start.session).removeprefix(f"{start.agent}:")
            removal = find_removal(self._home, full_id(start.agent, native), start.parent)
            return bool(removal and removal.bars(to_ms(moment)))
        if os.access(self._path, os.F_OK) or not (digest := removals_digest(self._home)):
            return False
        if digest != self._barred_under and self._name_is_forgotten():
            self._barred_under = digest
        return digest == self._barred_under

    def _name_is_forgotten(self) -> bool:
        """`forget` has deleted the header with the log, and left only the name to go by."""
        file_name = os.path.basename(self._path)
        if is_forgotten_log(self._home, file_name):
            return True
        # Earlier releases noted only the session's id.
        name = parse_log_name(file_name)
        return name is not None and any(
            removal.is_forgotten
            and removal.session_id.startswith(f"{name.agent}:" if name.agent else "")
            and to_ms(name.started) <= removal.removed_at
            and name.short_id in _short_ids(native_id(removal.session_id))
            for removal in all_removals(self._home)
        )


def _short_ids(native: str) -> tuple[str, ...]:
    return native, native[:SHORT_ID_LENGTH], native[-SHORT_ID_LENGTH:]
