"""Appending one record to a log of the caller's choosing."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from agentlog_format import Event, LogReader, Record, SessionStart, read_log
from agentlog_format.ids import SHORT_ID_LENGTH, full_id, native_id
from agentlog_format.jsonl import MAX_DEPTH, within_depth
from agentlog_format.layout import SUFFIX, parse_log_name, repository_sessions
from agentlog_format.times import now, to_ms
from agentlog_writer.appending.current_turn import CurrentTurn
from agentlog_writer.appending.log_writer import LogWriter, finish_pieces_at_exit
from agentlog_writer.appending.validation import (
    FIELD_NAMES,
    checked_record,
    json_fields,
    own_fields,
    retry_without_surrogates,
)
from agentlog_writer.errors import InvalidRecordError
from agentlog_writer.home import Home, default_home
from agentlog_writer.home.checkouts import find_checkout
from agentlog_writer.home.config import accept_config_edits, load_config, repository_config_path
from agentlog_writer.home.files import file_stamp
from agentlog_writer.home.paths import absolute
from agentlog_writer.home.pieces import Pieces
from agentlog_writer.home.policies import make_policy
from agentlog_writer.home.removals import Removal, all_removals, is_forgotten_log, removals_digest
from agentlog_writer.home.repositories import find_repository, follow_move, note_repository
from agentlog_writer.privacy.policy import Policy


def append_record(path: str | os.PathLike[str], record: Record | Mapping[str, Any]) -> None:
    """Append one record to a log: checked, redacted, locked and flushed.

    The config is that of the repository around `path`. In a mapping, `v` and `t` may be left out,
    and fields and types of your own are kept. Nothing is written for a repository that has been
    stopped, or a session that has been forgotten. In `.agentlog/sessions/`, a log that git may
    track is written in pieces beside `path`.

    >>> append_record(path, {"type": "user_msg", "content": "add a login page"})
    """
    path = os.fspath(path)
    log = _open_log(default_home(), path, "" if os.path.isabs(path) else os.getcwd())
    given = record if isinstance(record, Mapping) else json_fields(record)
    if not isinstance(given.get("type"), str):
        raise InvalidRecordError('a record needs a "type", such as "user_msg"')
    retry_without_surrogates(log.write, {"v": 1, "t": now(), **given})


@lru_cache(maxsize=64)
def _open_log(home: Home, path: str, cwd: str) -> _NamedLog:
    return _NamedLog(home, os.path.normpath(os.path.join(cwd, path)))


class _NamedLog(LogWriter):
    """Logs every record in one file, whose header says whose session it is and where that runs."""

    def __init__(self, home: Home, path: str) -> None:
        self._home, self._path, self._turn = home, path, CurrentTurn(home)
        self._folder, self.log_name = os.path.split(path)
        checkout = find_checkout(home, self._folder)
        self._root = checkout.root if checkout else None
        own_config = [str(repository_config_path(self._root))] if self._root else []
        self._config_files = [str(home.config), *own_config]
        # A record's paths are relative to the top of its checkout.
        self._top = self._cwd = absolute(self._folder).removesuffix("/.agentlog/sessions")
        self.session_id, self._parent_id = "", None
        self._is_repository_log = bool(
            checkout
            and checkout.common_git_dir
            and Path(os.path.realpath(self._folder)) == repository_sessions(checkout.top)
            and self.log_name.endswith(SUFFIX)
        )
        self._pieces: Pieces | None = None
        self._pieces_policy: Policy | None = None
        self._has_sought_header = False
        # The `removals_digest` when this log's name was last found to be a forgotten session's.
        self._forgotten_as_of: str | None = None

    def write(self, fields: dict[str, Any]) -> None:
        """Append a record, which may have fields or a type of the caller's own."""
        policy = _policy_for(self._home, self._root, *map(file_stamp, self._config_files))
        known = FIELD_NAMES.get(fields["type"])
        # For the caller's own type, the rules see a stand-in: only the time of writing is known.
        record = checked_record(fields) if known else Event(t=now(), kind="unknown")
        self._find_header(record, policy)
        if not known:
            self._append([record], policy, lambda _: _storable(fields))
        elif known.issuperset(fields):
            self._append([record], policy)
        else:
            own = own_fields(fields, policy.config)
            self._append([record], policy, lambda kept: _storable(json_fields(kept) | own))

    def _find_header(self, record: Record, policy: Policy) -> None:
        """The header is the record at hand if that is one, and else the file's first record."""
        start: Record | None = record
        if not (isinstance(start, SessionStart) or self._has_sought_header):
            if pieces := self._pieces_for(self._folder, policy):
                start = next(iter(LogReader().decode(pieces.first_line(self.log_name))), None)
            else:
                start = next(read_log(self._path), None) if os.path.isfile(self._path) else None
        self._has_sought_header = True
        if isinstance(start, SessionStart):
            native = (start.session_id or start.session).removeprefix(f"{start.agent}:")
            self.session_id, self._parent_id = full_id(start.agent, native), start.parent
            self._cwd = absolute(start.cwd or start.root or ".", self._top)

    def _folder_for(self, record: Record) -> str | None:
        return self._folder if self._turn.admit(record, self._cwd, self._folder) else None

    def _pieces_for(self, folder: str, policy: Policy) -> Pieces | None:
        if not (self._root and self._is_repository_log):
            return None
        if policy is not self._pieces_policy:
            if not find_repository(self._home, self._root):
                note_repository(self._home, self._root)
            repository = find_repository(self._home, self._root)
            self._pieces = Pieces(self._home, repository) if repository else None
            self._pieces_policy = policy
            finish_pieces_at_exit(self._home, self._root)
        pieces, gitignore = self._pieces, policy.config.gitignore
        return pieces if pieces and pieces.are_needed(self.log_name, gitignore=gitignore) else None

    def _prepare_log(self, folder: str, records: list[Record], pieces: Pieces | None) -> bytes:
        """The caller writes the header, and each piece repeats it."""
        if not pieces or isinstance(records[0], SessionStart):
            return b""
        line = pieces.first_line(self.log_name)
        return line if b'"session_start"' in line and line.endswith(b"\n") else b""

    def _find_removal(self) -> Removal | None:
        if self.session_id:
            return super()._find_removal()
        # `forget` deletes the header with the log, and leaves only the file's name to go by.
        if os.access(self._path, os.F_OK) or not (digest := removals_digest(self._home)):
            return None
        if digest != self._forgotten_as_of and _is_forgotten_name(self._home, self.log_name):
            self._forgotten_as_of = digest
        return Removal("", 0, through=None) if digest == self._forgotten_as_of else None


def _storable(fields: dict[str, Any]) -> dict[str, Any]:
    return within_depth(json_fields(fields), MAX_DEPTH + 1)


@lru_cache(maxsize=64)
def _policy_for(home: Home, root: str | None, *config_versions: object) -> Policy:
    """The versions are part of the cache's key, so that an edit applies to the next record."""
    if not root:
        return make_policy(home, load_config(home))
    follow_move(home, root)
    return make_policy(home, accept_config_edits(home, root))


def _is_forgotten_name(home: Home, file_name: str) -> bool:
    if is_forgotten_log(home, file_name):
        return True
    # Earlier releases saved only the session's id.
    name = parse_log_name(file_name)
    return name is not None and any(
        removal.is_forgotten
        and removal.session_id.startswith(f"{name.agent}:" if name.agent else "")
        and to_ms(name.started) <= removal.removed_at
        and name.short_id in _short_ids(native_id(removal.session_id))
        for removal in all_removals(home)
    )


def _short_ids(native: str) -> tuple[str, ...]:
    return native, native[:SHORT_ID_LENGTH], native[-SHORT_ID_LENGTH:]
