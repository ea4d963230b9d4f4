"""Importing archives and folders: whose sessions they hold, and what each may change here.

An imported session is never trusted like one that was logged here. It goes to a source for its
user, and that source is a *backup* if the user is this one. Only a backup can complete a session
that this machine has logged too, as it has when the agents' transcripts were copied as well:

    the session is not here yet        all of it is stored
    it is, and the user vouches        the same
    it is, in their home folder        only what hooks saw, which no transcript holds
    it is, in anything else            nothing
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import filterfalse
from pathlib import Path
from typing import IO

from agentlog_format import Event, FileChange, LogReader, SessionEnd, SessionStart, read_log
from agentlog_query.model.rows import SessionRow
from agentlog_query.receiving import decisions
from agentlog_query.receiving.archives import Archive
from agentlog_query.receiving.folders import CopiedFolder, FoundSession, is_state_file
from agentlog_query.receiving.labels import IncomingLabels
from agentlog_query.receiving.logs import ReceivedLogs
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.index.log_reading import logs_of
from agentlog_query.sqlite.index.merging import RECORDED_FIELDS, record_keys
from agentlog_query.sqlite.index.sources import index_sources
from agentlog_query.sqlite.log_folders import COUNTED
from agentlog_query.sqlite.stored_rows import load_row
from agentlog_query.sqlite.waiting_archives import note_imported
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home.files import open_private
from agentlog_writer.home.repositories import all_repositories
from agentlog_writer.home.sources import ASSUMED_OWN, LogSource
from agentlog_writer.home.users import User, git_user, note_address, recorded_addresses

_IMPORT = "import"
# Indexing as the work goes on keeps the progress bar true.
_BYTES_BETWEEN_INDEXING = 16 << 20
_SEEN_BY_HOOKS = (SessionStart, FileChange, Event, SessionEnd)


@dataclass
class Imported:
    """What one path gave. Sessions are counted without their subagents."""

    path: str
    sessions: int = 0
    new_sessions: int = 0
    updated_sessions: int = 0
    labels: int = 0
    # Left out, because they were pruned or forgotten.
    removed_sessions: int = 0
    damaged_lines: int = 0
    # Records that lost text, or were left out, because of this machine's config.
    withheld_records: int = 0
    # How many new sessions name no user, and were taken for this user's own.
    sessions_without_user: int = 0
    # The addresses of a home folder's owner, if that does not seem to be this user.
    other_owner: list[str] = field(default_factory=list)
    # Sessions here that were left as they are: the input has more of them, or has removed them.
    not_completed: list[str] = field(default_factory=list)
    not_removed: list[str] = field(default_factory=list)
    # True if it brought known secrets that the sessions here were not checked for.
    needs_redact: bool = False
    # Its config, if that differs from this machine's.
    other_config: str | None = None
    # Archives among its logs, and databases that are damaged.
    unread_files: list[str] = field(default_factory=list)


class Importer:
    """Imports one path into an up-to-date warehouse. `report` also holds if that fails midway.

    `user` is whose sessions they are, where they do not say. With `is_vouched`, the user has said
    that the input is their own.
    """

    def __init__(
        self,
        warehouse: Database,
        name: str,
        user: User | None = None,
        *,
        is_vouched: bool = False,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        self._warehouse, self._home, self._progress = warehouse, warehouse.home, progress
        self._user, self._is_vouched = user, is_vouched
        self.report = Imported(name)
        if user and user.address and is_vouched:
            note_address(self._home, user.address)
        here = git_user(os.getcwd())
        self._addresses = recorded_addresses(self._home) | {(here.address or "").lower()} - {""}
        self._me = User(here.address or min(self._addresses, default=None), here.name)
        self._logs = cache(partial(ReceivedLogs, self._home))
        self._repositories = {each.root: each for each in all_repositories(self._home)}
        self._labels = IncomingLabels()
        # The sessions whose labels may be saved, and what became of each that is no subagent.
        self._accepted: set[str] = set()
        self._outcomes: dict[str, set[str]] = {}
        # For each pulled source that is being restored, a file that says so in case of a kill.
        self._restoring: dict[LogSource, Path | None] = {}
        self._unindexed = 0
        self._is_own_home = self._has_others = False

    def import_archive(self, stream: IO[bytes]) -> None:
        archive, size = Archive(stream, self.report.path), os.fstat(stream.fileno()).st_size
        try:
            for header, lines in archive.sessions():
                self._add_by_user(header, filterfalse(self._labels.take_line, lines), self._me)
                self._progress(archive.bytes_read >> 20, max(size, archive.bytes_read) >> 20)
        finally:
            self.report.damaged_lines += archive.damaged
            self._finish()

    def import_file(self, path: Path) -> None:
        with path.open("rb") as stream:
            self.import_archive(stream)
        if path.is_file():
            note_imported(self._home, path)

    def import_folder(self, path: Path) -> None:
        with closing(CopiedFolder(path)) as folder:
            if self._home.path.exists() and folder.home.path.samefile(self._home.path):
                raise AgentlogError(f"{path} is agentlog's own folder here; import a copy of one")
            sessions = folder.sessions()
            owner = self._owner(folder)
            if self._is_own_home:
                self._carry_decisions(folder)
            for done, session in enumerate(sessions, 1):
                self._add_found(session, folder.lines(session), owner)
                self._progress(done, len(sessions))
            for marker in filter(None, self._restoring.values()):
                marker.unlink(missing_ok=True)
            self._labels.take_folder(folder, with_runs=self._is_own_home)
            self.report.damaged_lines += folder.damaged_logs
            self.report.unread_files = sorted(map(str, (*folder.archives, *folder.unreadable)))
            self._finish()
            if self._is_own_home:
                decisions.carry_links(
                    self._warehouse, folder, self._accepted, is_vouched=self._is_vouched
                )

    def _owner(self, folder: CopiedFolder) -> User:
        """Return the user of a folder's sessions that name none, and note if it is this user's."""
        named = {self._user.address.lower()} if self._user and self._user.address else None
        addresses = named or folder.addresses
        is_own = self._is_vouched or not addresses or bool(addresses & self._addresses)
        self._is_own_home = is_own and folder.is_home
        if not is_own:
            self.report.other_owner = sorted(addresses)
            return User(min(addresses) if len(addresses) == 1 else None)
        for address in folder.addresses - self._addresses:
            note_address(self._home, address)
            self._addresses.add(address)
        return self._me if self._me.address else User(min(self._addresses, default=None))

    def _carry_decisions(self, folder: CopiedFolder) -> None:
        report, home, warehouse = self.report, self._home, self._warehouse
        report.not_removed = decisions.carry_removals(
            warehouse, folder, is_vouched=self._is_vouched
        )
        decisions.carry_restrictions(warehouse, folder, is_vouched=self._is_vouched)
        if decisions.carry_known_secrets(home, folder):
            report.needs_redact = bool(warehouse.value("SELECT 1 FROM session"))
        own = home.config.read_bytes() if home.config.exists() else None
        if is_state_file(config := folder.home.config) and config.read_bytes() != own:
            report.other_config = str(config)

    def _add_found(self, session: FoundSession, lines: Iterable[bytes], owner: User) -> None:
        header, _, source = session
        if source is None or (source.is_backup and self._is_own_home):
            self._add_by_user(header, lines, owner, may_be_backup=not self.report.other_owner)
        elif source.project and self._is_own_home:
            self._add_pulled(header, lines, source._replace(is_backup=False))
        else:
            user = source.user or header.user
            self._add(header, lines, LogSource(_IMPORT, user and user.lower()))

    def _add_pulled(self, header: SessionStart, lines: Iterable[bytes], source: LogSource) -> None:
        """Restore it under its own source, so that the next pull can replace or drop it.

        Once that source is here, it is left to `pull`, which knows what was forgotten since.
        """
        if source not in self._restoring:
            marker = source.folder(self._home) / "restoring"
            is_left = marker.parent.exists() and not marker.exists()
            self._restoring[source] = None if is_left else marker
            if not is_left:
                os.close(open_private(marker))
        self._add(header, lines if self._restoring[source] else (), source)

    def _add_by_user(
        self, header: SessionStart, lines: Iterable[bytes], owner: User, may_be_backup: bool = True
    ) -> None:
        session_id, is_named = str(header.session_id), bool(header.user)
        if not is_named:
            header.user, user_name = self._user or owner
            header.user_name = header.user_name or user_name
        address = header.user and header.user.lower()
        source = LogSource(_IMPORT, address, is_backup=may_be_backup and address in self._addresses)
        if not is_named and self._user:
            # An earlier import may have taken it for this user's own.
            earlier = list(self._logs(ASSUMED_OWN).lines(session_id))
            if earlier and self._add(header, earlier, source):
                self._logs(ASSUMED_OWN).drop(session_id)
        elif not is_named and may_be_backup:
            source = ASSUMED_OWN
            self._note(header, "without user")
        self._add(header, lines, source)

    def _add(self, header: SessionStart, lines: Iterable[bytes], source: LogSource) -> bool:
        """Store what may be stored of a session, and tell whether that was all of it."""
        session_id = str(header.session_id)
        here = load_row(self._warehouse.db, SessionRow, session_id)
        self._has_others |= not source.is_backup
        self._note(header)
        is_whole = not here or bool(here.is_received)
        if here and not is_whole:
            may_complete = source.is_backup and (self._is_vouched or self._may_complete(here))
            lines = self._completion(header, list(lines), may_complete=may_complete)
            if not lines:
                return False
        self._accepted.add(session_id)
        stored = self._logs(source).add(header, self._counted(lines))
        self.report.damaged_lines += stored.damaged_lines
        self.report.withheld_records += stored.withheld
        if stored.records:
            self._note(header, "updated" if here else "new")
        elif stored.is_removed and not here:
            self._note(header, "removed")
        if self._unindexed > _BYTES_BETWEEN_INDEXING:
            index_sources(self._warehouse)
            self._unindexed = 0
        return is_whole

    def _may_complete(self, session: SessionRow) -> bool:
        """If this machine's hooks were there for a session, no other machine's were."""
        repository = self._repositories.get(session.repo_root or "")
        if repository and repository.is_in_place and repository.since <= session.started_at:
            return self._is_own_home and not repository.was_recording(session.started_at)
        return self._is_own_home

    def _completion(
        self, header: SessionStart, lines: list[bytes], *, may_complete: bool
    ) -> list[bytes]:
        """Return the lines to store of a session that was also logged here. Mostly none."""
        logs = logs_of(self._warehouse, str(header.session_id))
        paths = (self._home.path / log.path for log in logs if log.role == COUNTED)
        records = [record for path in paths if path.exists() for record in read_log(path)]
        known = {key for record in records for key in record_keys(record)}
        headers = [record for record in records if isinstance(record, SessionStart)]
        # Nobody can guess a header, so this shows that both logs are of one conversation.
        may_complete &= (header.t, header.cwd) in {(each.t, each.cwd) for each in headers}
        if may_complete:
            self._accepted.add(str(header.session_id))
        kept, has_new, has_left_out = [], False, False
        for line in lines:
            new = [r for r in LogReader().decode(line) if known.isdisjoint(record_keys(r))]
            may_be_new = self._is_vouched or all(isinstance(r, _SEEN_BY_HOOKS) for r in new)
            if new and not (may_complete and may_be_new):
                has_left_out = True
            else:
                kept.append(line)
                has_new |= bool(new)
        if has_left_out and not self._is_vouched:
            self._note(header, "not completed")
        has_new |= any(
            getattr(header, name) not in {None, *(getattr(each, name) for each in headers)}
            for name in RECORDED_FIELDS
        )
        return kept if may_complete and has_new else []

    def _counted(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        for line in lines:
            self._unindexed += len(line)
            yield line

    def _note(self, header: SessionStart, *outcomes: str) -> None:
        """What happens to a subagent updates its parent."""
        session_id = header.parent or str(header.session_id)
        if header.parent:
            outcomes = tuple("updated" if each == "new" else each for each in outcomes)
        self._outcomes.setdefault(session_id, set()).update(outcomes)

    def _finish(self) -> None:
        report, warehouse = self.report, self._warehouse
        index_sources(warehouse)
        labels = []
        for session_id, missing in self._labels.missing(warehouse).items():
            if session_id in self._accepted:
                labels += missing
            elif session_id in self._outcomes and not self._is_vouched:
                self._outcomes[session_id].add("not completed")
        is_own = self._is_own_home or not self._has_others
        report.labels = self._labels.save(warehouse, labels, with_inputs=is_own)
        outcomes: dict[str, set[str]] = {}
        for session_id, each in self._outcomes.items():
            top = warehouse.value("SELECT root_session_id FROM session WHERE id = ?", (session_id,))
            outcomes.setdefault(top or session_id, set()).update(each)
        counts = Counter(
            next((name for name in ("new", "updated", "removed") if name in each), None)
            for each in outcomes.values()
        )
        report.sessions, report.removed_sessions = len(outcomes), counts["removed"]
        report.new_sessions, report.updated_sessions = counts["new"], counts["updated"]
        report.sessions_without_user = sum({"new", "without user"} <= s for s in outcomes.values())
        report.not_completed = [key for key, each in outcomes.items() if "not completed" in each]
