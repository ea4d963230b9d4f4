"""Which thread a line came from, when a fork or subagent opens with a copy of another's history.

A copy has new times and no mark at its end that survives `codex migrate-rollouts`. It does keep
its turns' ids. Those and a thread's id are version 7 UUIDs, which sort by time, so a turn whose id
is below the thread's was copied.

Codex can also import another agent's session, as turns with numbered ids. Their tool results are
written as replies, and the original is logged, or forgotten, under that agent's name.
"""

from datetime import datetime, timedelta
from typing import Optional

import msgspec

from agentlog_format.ids import full_id

# Where turns have no ids: a copy is written in one burst, and a longer pause than this ends it.
_PAUSE = timedelta(milliseconds=500)
_IMPORTED_TURN = "external-import-turn-"


class Lineage(msgspec.Struct, omit_defaults=True):
    # The threads that were copied, newest first. Empty once the copied lines have ended.
    ancestors: list[str] = []
    # Which of them ran the current turn, if that can be told.
    owner: Optional[str] = None
    turn: Optional[str] = None
    has_prompt: bool = False
    # How many records of each kind the current turn has had.
    counts: dict[str, int] = {}
    # The latest turn was imported from another agent.
    is_imported: bool = False
    # When the first turn after the imported ones began.
    import_ended: Optional[datetime] = None

    @property
    def origin(self) -> Optional[str]:
        return full_id("codex", self.owner) if self.owner else None

    def add_ancestor(self, thread: str) -> None:
        if thread not in self.ancestors:
            self.ancestors.append(thread)
            self.owner = thread if len(self.ancestors) == 1 else None

    def start_turn(self, turn: Optional[str], thread: str, at: datetime) -> None:
        if turn and turn.startswith(_IMPORTED_TURN):
            self.is_imported = True
            return
        self.end_import(at)
        if not (turn and _is_uuid7(turn)) or turn == self.turn:
            return
        self.turn, self.counts = turn, {}
        if turn >= thread or not self.ancestors:
            self.end_copy()
        else:
            older = (other for other in self.ancestors if other <= turn or not _is_uuid7(other))
            self.owner = next(older, None)

    def note_pause(self, before: datetime, now: datetime) -> None:
        if self.has_prompt and not self.turn and now - before > _PAUSE:
            self.end_copy()

    def end_import(self, at: datetime) -> None:
        if self.is_imported:
            self.is_imported, self.import_ended = False, at

    def end_copy(self) -> None:
        self.ancestors, self.owner, self.counts = [], None, {}

    def next_id(self, kind: str, thread: str) -> str:
        """Return an id that is the same in a copy, and after `codex migrate-rollouts`."""
        count = self.counts[kind] = self.counts.get(kind, 0) + 1
        return f"{(self.turn or self.owner or thread)[-12:]}:{kind}{count}"


def _is_uuid7(uuid: str) -> bool:
    return len(uuid) == 36 and uuid[14] == "7"
