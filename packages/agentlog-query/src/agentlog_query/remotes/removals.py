"""Applying `forget` and `redact` to sessions as a remote holds them.

This works on the remote's own lines, not on the logs here: `prune` may have deleted those.
"""

from __future__ import annotations

import os
from collections.abc import Container, Mapping
from functools import cached_property

from agentlog_format import FileChange, LogReader, Record, SessionStart, encode_record
from agentlog_format.times import to_ms
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.index.redact import redacted_lines
from agentlog_query.sqlite.index.rewriting import latest_corrections, latest_version
from agentlog_writer.home.config import load_config
from agentlog_writer.home.files import file_key
from agentlog_writer.home.policies import make_redactor
from agentlog_writer.home.removals import forget_if_in_folder, is_forgotten
from agentlog_writer.privacy.secrets import Redactor

# `forget` puts such an event in place of a change that was really the forgotten session's.
_REPLACED_CHANGES = "SELECT id FROM event WHERE session_id = ? AND kind = 'changes-unknown'"


class Removals:
    FORGOTTEN, REDACTED = "forgotten", "redacted"

    def __init__(self, warehouse: Database) -> None:
        self._warehouse, self._home = warehouse, warehouse.home
        last_forget = "SELECT count(*) || ' ' || max(forgotten_at) FROM forgotten"
        redactions = self._home.redactions
        # Each differs after a `forget` or a `redact`, and is None if that has never run.
        self.stamps: dict[str, str | None] = {
            self.FORGOTTEN: warehouse.value(last_forget),
            self.REDACTED: redactions.read_text("ascii", "replace")
            if redactions.exists()
            else None,
        }

    def forgotten_among(self, header_lines: Mapping[str, bytes], *, ran_here: bool) -> set[str]:
        """Return the keys of the sessions that were forgotten, or whose parent or folder was."""
        children: dict[str, list[str]] = {}
        gone = [key for key in header_lines if key in self._forgotten_keys]
        for key, line in header_lines.items():
            for header in LogReader().decode(line):
                if isinstance(header, SessionStart):
                    children.setdefault(file_key(header.parent or ""), []).append(key)
                    if ran_here and self._is_of_forgotten_folder(header):
                        gone.append(key)
        for key in (parents := [*gone, *self._forgotten_keys]):
            below = children.pop(key, [])
            parents += below
            gone += below
        return set(gone)

    def cleaned(self, lines: list[bytes], gone: Container[str], *, redact: bool) -> list[bytes]:
        """Return a session's lines without what it copied from a forgotten one, or its secrets."""
        decode = LogReader().decode
        entries = [(line, record) for line in lines for record in decode(line)[:1]]
        if not (entries and isinstance(header := entries[0][1], SessionStart)):
            return lines
        events = self._warehouse.db.execute(_REPLACED_CHANGES, (header.session_id,))
        replaced = {event.removeprefix(f"{header.session_id}/") for (event,) in events}
        latest = latest_corrections(record for _, record in entries)

        def is_removed(record: Record) -> bool:
            origin = record.origin and file_key(record.origin)
            is_copy = origin and (origin in gone or origin in self._forgotten_keys)
            return bool(is_copy) or (type(record) is FileChange and record.id in replaced)

        kept = [
            encode_record(latest_version(latest, record)) if record.id in latest else line
            for line, record in entries
            if record is header or not is_removed(record)
        ]
        return list(redacted_lines(self._redactor, kept)) if redact else kept

    def _is_of_forgotten_folder(self, header: SessionStart) -> bool:
        """`forget --project` cannot list a session that was pruned, but it notes the folder."""
        folders = (folder and os.path.expanduser(folder) for folder in (header.root, header.cwd))
        forget_if_in_folder(self._home, str(header.session_id), folders, to_ms(header.t))
        return is_forgotten(self._home, str(header.session_id))

    @cached_property
    def _forgotten_keys(self) -> set[str]:
        rows = self._warehouse.db.execute("SELECT session_id FROM forgotten")
        return {file_key(session_id) for (session_id,) in rows}

    @cached_property
    def _redactor(self) -> Redactor:
        return make_redactor(self._home, load_config(self._home))
