"""What a push sends: which sessions, and their records as others may see them."""

from __future__ import annotations

import os
import posixpath
import re
from collections import Counter
from collections.abc import Container, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from msgspec.structs import replace

from agentlog_format import FileChange, HarnessMsg, Record, SessionStart, ToolCall, read_log
from agentlog_format.times import to_ms
from agentlog_query.model.entries import with_full_id
from agentlog_query.sharing import HomeMasker
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.index.log_reading import logs_of, read_header
from agentlog_query.sqlite.index.rewriting import latest_corrections, latest_version
from agentlog_query.sqlite.log_folders import COUNTED
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import Checkout, remote_of
from agentlog_writer.home.config import load_config
from agentlog_writer.home.files import file_key, write_atomically
from agentlog_writer.home.locks import folder_lock
from agentlog_writer.home.paths import absolute
from agentlog_writer.home.policies import make_policy
from agentlog_writer.home.recording import recording_everywhere_since
from agentlog_writer.home.restrictions import NONE, Rules, load_restrictions
from agentlog_writer.home.sources import load_source, source_folders
from agentlog_writer.home.users import User, recorded_addresses
from agentlog_writer.privacy.policy import Policy

RECORD_KEY_BYTES = 10

# A log in the home folder is from before `init` or outside any repository, unless `init --global`
# had run by then.
_SESSIONS = f"""
    SELECT s.id, s.spawned_by_session_id, s.project IS ?1, s.user, s.is_received,
        min(l.repo_root NOTNULL) OR (s.started_at >= ?3 AND NOT s.is_received) IS 1,
        min(l.path), sum(l.indexed_bytes), sum(l.checksum)
    FROM session s JOIN log_file l ON l.session_id = s.id AND l.role = '{COUNTED}'
    WHERE ?2 OR s.project = ?1 GROUP BY s.id ORDER BY s.started_at DESC
"""
_PLACE = "SELECT repo_root, project_dir, worktree, started_at FROM session WHERE id = ?"
_FOLDERS = "SELECT logged, folder FROM file_folder WHERE session_id = ?"


class Scope(NamedTuple):
    """What a push sends besides this project's sessions since `init`."""

    imported: bool = False
    other_projects: bool = False

    def covers(self, session: OwnSession) -> bool:
        return (self.imported or session.is_recorded) and (
            self.other_projects or session.is_of_project
        )


class OwnSession(NamedTuple):
    id: str
    # A hash of the id, by which a remote knows the session.
    key: str
    # Those of the session that it is a subagent of, and so on upwards.
    parent_keys: list[str]
    is_of_project: bool
    is_recorded: bool
    size: int
    # It differs once the session's logs have changed.
    stamp: str


def record_key(record: Record) -> bytes:
    """Return what tells a record from the others of its session, corrections included."""
    return bytes.fromhex(file_key(f"{record.revision}:{record.id}"))


def machine_id(home: Home) -> str:
    """Return a random name, since containers often share a host name."""
    path = home.machine_id
    with folder_lock(path.parent):
        if not (path.exists() and re.fullmatch(b"[0-9a-f]{12}", path.read_bytes())):
            write_atomically(path, os.urandom(6).hex().encode())
        return path.read_text("ascii")


class Outgoing:
    """The sessions that `user` may send from a checkout of `project`."""

    def __init__(
        self, warehouse: Database, checkout: Checkout, project: str, user: User, scope: Scope
    ) -> None:
        self.home, self.user, self._scope = warehouse.home, user, scope
        self._warehouse, self._checkout, self._project = warehouse, checkout, project
        self._restrictions = load_restrictions(self.home)
        self._policy_at, self._masker_for = cache(self._make_policy), cache(HomeMasker)

    @cached_property
    def own_sessions(self) -> list[OwnSession]:
        """All of the user's own in the projects that the scope covers, newest first."""
        addresses = {str(self.user.address).lower(), *recorded_addresses(self.home)}
        values = self._project, self._scope.other_projects, recording_everywhere_since(self.home)
        rows = self._warehouse.db.execute(_SESSIONS, values)
        sessions, parents = {}, {}
        for id, parent, in_project, user, is_received, in_repository, path, size, checksum in rows:
            if is_received:
                is_own = user in addresses and self._is_backup(path)
            else:
                is_own = user is None or user in addresses
            if is_own:
                parents[id], stamp = parent, f"{size} {checksum}"
                sessions[id] = OwnSession(
                    id, file_key(id), [], in_project, in_repository, size, stamp
                )
        for session in sessions.values():
            parent = parents[session.id]
            while parent and (key := file_key(parent)) not in session.parent_keys:
                session.parent_keys.append(key)
                if parent in sessions and not sessions[parent].is_recorded:
                    sessions[session.id] = session._replace(is_recorded=False)
                parent = parents.get(parent)
        return list(sessions.values())

    def sessions(self, already_sent: Container[str] = ()) -> list[OwnSession]:
        """Return those in the scope. One that was sent with `--all` stays up to date."""
        return [s for s in self.own_sessions if self._scope.covers(s) or s.key in already_sent]

    def left_out(self, already_sent: Container[str]) -> int:
        """Count the sessions, without subagents, that only `--all` would send."""
        tops = (session for session in self.own_sessions if not session.parent_keys)
        return sum(not (self._scope.covers(top) or top.key in already_sent) for top in tops)

    def new_lines(
        self, session: OwnSession, sent: Container[bytes], forgotten: Container[str]
    ) -> tuple[bytes, list[bytes]]:
        """Return a session's header, and a line for each record that has no key in `sent`.

        Copies from the sessions whose keys are in `forgotten` are left out.
        """
        header, records = self._read(session.id)
        records = [
            record
            for record in records
            if record_key(record) not in sent
            and not (record.origin and file_key(record.origin) in forgotten)
        ]
        if not (header and records):
            return b"", []
        root, cwd, worktree, started = self._warehouse.db.execute(_PLACE, (session.id,)).fetchone()
        folders = dict(self._warehouse.db.execute(_FOLDERS, (session.id,)))
        if session.is_of_project:
            root = self._checkout.root
            header.remote = header.remote or remote_of(self._checkout)
        policy, rules = self._policy_at(root), self._rules({root, cwd}, started, root)
        for record in (header, *records):
            self._prepare(record, folders)
        allowed = [record for record in records if self._is_allowed(record, policy, rules)]
        masker = self._masker_for(HomeMasker.names_in((header.root, header.cwd, cwd, worktree)))
        first, *lines = map(masker.mask_line, policy.encode([header, *allowed]))
        return first, lines

    def _read(self, session_id: str) -> tuple[SessionStart | None, list[Record]]:
        """Return a session's header and other records. Each has an id, and no corrected text."""
        logs = [log for log in logs_of(self._warehouse, session_id) if log.role == COUNTED]
        paths = [
            path
            for log in logs
            if not log.source_folder(self.home) or self._is_backup(log.path)
            if (path := self.home.path / log.path).is_file()
        ]
        if not (paths and (header := read_header(paths[0]))):
            return None, []
        records: dict[object, Record] = {}
        for record in _with_ids(record for path in paths for record in read_log(path)):
            if record.revision or not isinstance(record, SessionStart):
                records.setdefault((record.id, record.revision), record)
        latest = latest_corrections(records.values())
        if isinstance(corrected := latest.get(header.id), SessionStart):
            header = replace(with_full_id(corrected), revision=0, after=None)
        return header, [
            latest_version(latest, r) if r.id in latest else r for r in records.values()
        ]

    def _prepare(self, record: Record, folders: dict[str, str]) -> None:
        """Name the user, and make paths relative to the checkout, as the warehouse has them."""

        def in_checkout(path: str) -> str:
            folder, name = posixpath.split(path)
            return posixpath.join(folders.get(folder, folder), name)

        if isinstance(record, SessionStart) and not record.user:
            record.user, record.user_name = self.user.address, record.user_name or self.user.name
        elif isinstance(record, (ToolCall, FileChange)) and record.file:
            record.file = in_checkout(record.file)
            if isinstance(record, FileChange) and record.moved_from:
                record.moved_from = in_checkout(record.moved_from)

    def _is_allowed(self, record: Record, policy: Policy, rules: Rules) -> bool:
        """Apply today's config and stops, which may be stricter than when it was logged."""
        if isinstance(record, HarnessMsg) and record.kind == "output":
            # Its own command was judged when it was logged. With none, it would be withheld.
            record.command_line = "true"
        is_admitted = not self._restrictions or self._restrictions.admit(record, rules)
        return is_admitted and policy.admit(record)

    def _rules(self, folders: set[str | None], at: int, root: str | None) -> Rules:
        if not (restrictions := self._restrictions):
            return NONE
        keys = NONE.union(*(restrictions.keys_of(absolute(f), at) for f in folders if f))
        return restrictions.rules_of(keys, at, root or "")

    def _make_policy(self, root: str | None) -> Policy:
        return make_policy(self.home, load_config(self.home, root)._replace(redact=True))

    def _is_backup(self, log_path: str) -> bool:
        return (self.home.path / log_path).parent in self._backups

    @cached_property
    def _backups(self) -> set[object]:
        return {folder for folder in source_folders(self.home) if load_source(folder).is_backup}


def _with_ids(records: Iterator[Record]) -> Iterator[Record]:
    """Give an id to each record that has none. It stays the same if older ones are pruned."""
    seen: Counter[str] = Counter()
    for record in records:
        if record.id is None:
            name = f"{type(record).__name__}-{to_ms(record.t)}"
            seen[name] += 1
            record.id = f"{name}-{seen[name]}"
        yield record
