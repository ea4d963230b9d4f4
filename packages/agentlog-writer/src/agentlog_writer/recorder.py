"""Writing one session's records to the logs that they belong in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import msgspec

from agentlog_format import Record, SessionStart
from agentlog_format.layout import log_name
from agentlog_format.times import to_ms
from agentlog_writer.locks import append_lines
from agentlog_writer.places import Place
from agentlog_writer.removals import find_removal


class Recorder:
    """Applies the policy, leaves out what is barred, and routes each record by its time."""

    def __init__(self, start: SessionStart, place: Place) -> None:
        assert start.session_id, "a session that we write has a full id"
        self.session_id = start.session_id
        self.log_name = log_name(start.t, start.agent, start.session)
        self._place = place
        self._start = msgspec.structs.replace(
            start, root=place.root, worktree=start.worktree or place.worktree, remote=place.remote
        )
        self._header = b""

    def write(self, records: Iterable[Record]) -> dict[str, int]:
        """Append records, and return the new size of each log that grew, by path."""
        removal = find_removal(self.session_id, self._start.parent)
        by_folder: defaultdict[Path | None, list[Record]] = defaultdict(list)
        for record in records:
            at = to_ms(record.t)
            if not (removal and removal.bars(at)):
                by_folder[self._place.folder_for(at)].append(record)
        sizes = {}
        for folder, routed in by_folder.items():
            if folder and (lines := self._place.policy.lines(routed)):
                self._header = self._header or self._place.policy.lines([self._start])[0]
                path = str(folder / self.log_name)
                sizes[path] = append_lines(path, b"".join(lines), self._header)
        return sizes
