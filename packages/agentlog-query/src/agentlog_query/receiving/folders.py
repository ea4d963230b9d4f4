"""Reading a copy of a home folder, or a repository's `.agentlog`. Nothing in it is changed."""

from __future__ import annotations

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from agentlog_format import SessionStart
from agentlog_format.layout import FOLDER, list_logs
from agentlog_format.times import to_ms
from agentlog_query.sqlite.index.archives import is_archive
from agentlog_query.sqlite.index.copies import is_barred
from agentlog_query.sqlite.index.log_reading import lines_of, read_header
from agentlog_query.sqlite.index.received import is_marked_received
from agentlog_query.sqlite.log_folders import COUNTED
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home
from agentlog_writer.home.files import DamagedStateError, load_state
from agentlog_writer.home.moves import Move, moved_path
from agentlog_writer.home.removals import Removal
from agentlog_writer.home.sources import SOURCE_FILE, LogSource, source_folders
from agentlog_writer.home.users import recorded_addresses

T = TypeVar("T")

_MAX_STATE_BYTES = 16 << 20
_AGENT_FOLDERS: tuple[str, ...] = (".claude", ".codex", ".gemini", ".copilot", "opencode")
_AGENT_FOLDERS += (".cursor", ".pi", ".cline", ".qwen", "kilo")


class FoundSession(NamedTuple):
    """The logs that a folder has of one session, from one source."""

    header: SessionStart
    paths: list[Path]
    # None if the folder's owner recorded it, and else where they had it from.
    source: LogSource | None


def is_state_file(path: Path) -> bool:
    """A link could lead to a device that never ends, and reading a pipe would wait for ever."""
    return not path.is_symlink() and path.is_file() and path.stat().st_size <= _MAX_STATE_BYTES


class CopiedFolder:
    """A folder with logs, or the one that holds such a `.agentlog`. Close it after use."""

    def __init__(self, path: Path) -> None:
        self._shown = path
        self.home = home = Home(path / FOLDER if (path / FOLDER).is_dir() else path)
        self.is_home = any(
            map(os.path.exists, (home.warehouse, home.copies, home.received, home.repositories))
        )
        self._stack = ExitStack()
        # Files among the logs that hold several sessions, and databases that cannot be read.
        self.archives: list[Path] = []
        self.unreadable: set[Path] = set()
        self.damaged_logs = 0

    def close(self) -> None:
        self._stack.close()

    def state(self, path: Path, shape: type[T]) -> T | None:
        """Return one of its JSON files, or None if that is missing or damaged."""
        with suppress(DamagedStateError):
            return load_state(path, shape) if is_state_file(path) else None
        return None

    def states(self, folder: Path, shape: type[T]) -> list[T]:
        return list(filter(None, (self.state(path, shape) for path in folder.glob("*.json"))))

    @cached_property
    def addresses(self) -> set[str]:
        """Those of the person whose home folder it is. Before release 0.3 none was saved."""
        return recorded_addresses(self.home) if is_state_file(self.home.addresses) else set()

    @cached_property
    def removals(self) -> dict[str, Removal]:
        found = self.states(self.home.removals.folder, Removal)
        return {removal.session_id: removal for removal in found}

    def sessions(self) -> list[FoundSession]:
        """Return the owner's sessions first, so that no other log can take their place."""
        moves = self.state(self.home.moves, list[Move]) or []
        roles = dict(self.rows(self.home.warehouse, "log_file", "path, role"))
        found: dict[tuple[object, ...], FoundSession] = {}
        for path, source in self._logs():
            # A false claim to a session's id was ignored there too.
            if roles.get(path.relative_to(self.home.path).as_posix(), COUNTED) != COUNTED:
                continue
            if is_archive(path):
                self.archives.append(path)
            elif header := read_header(path):
                header.root = header.root and moved_path(header.root, to_ms(header.t), moves)
                session = FoundSession(header, [], source)
                found.setdefault((header.session_id, source), session).paths.append(path)
            else:
                self.damaged_logs += path.stat().st_size > 0
        if not (found or self.archives or self.is_home):
            raise AgentlogError(self._why_nothing_is_found())
        return sorted(found.values(), key=lambda s: not (s.source is None or s.source.is_backup))

    def lines(self, session: FoundSession) -> Iterator[bytes]:
        """Leave out what was removed there, in case the folder was copied before that finished."""
        removal = self.removals.get(str(session.header.session_id))
        lines = chain.from_iterable(map(lines_of, session.paths))
        return (line for line in lines if not (removal and is_barred(line, removal)))

    def rows(self, database: Path, table: str, columns: str) -> list[tuple[Any, ...]]:
        """Return columns of a table, or no rows if the database lacks it or cannot be read."""
        # Not a view, whose query could run for ever.
        is_table = "SELECT 1 FROM sqlite_master WHERE name = ? AND type = 'table' AND rootpage"
        try:
            db = self._databases[database] = self._databases.get(database) or self._open(database)
            if db and db.execute(is_table, (table,)).fetchone():
                return db.execute(f"SELECT {columns} FROM {table}").fetchall()
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if "no such column" not in str(error):
                self.unreadable.add(database)
        return []

    @cached_property
    def _databases(self) -> dict[Path, sqlite3.Connection | None]:
        return {}

    def _open(self, path: Path) -> sqlite3.Connection | None:
        """SQLite must write to read a database's journal, so one that has a journal is copied."""
        if not path.is_file():
            return None
        journals = [Path(f"{path}{suffix}") for suffix in ("-wal", "-journal")]
        address = f"{path.as_uri()}?mode=ro&immutable=1"
        if journals := [file for file in journals if file.is_file() and file.stat().st_size]:
            scratch = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
            for file in (path, *journals):
                shutil.copyfile(file, scratch / file.name)
            address = (scratch / path.name).as_uri()
        db = self._stack.enter_context(closing(sqlite3.connect(address, uri=True)))
        db.execute("PRAGMA trusted_schema = OFF")
        return db

    def _logs(self) -> Iterator[tuple[Path, LogSource | None]]:
        home = self.home
        own = [home.sessions if self.is_home or home.sessions.is_dir() else home.path]
        copies = sorted(home.copies.iterdir()) if home.copies.is_dir() else []
        for path in chain.from_iterable(map(_logs_in, own + copies)):
            yield path, LogSource("") if is_marked_received(path) else None
        for folder in source_folders(home):
            source = self.state(folder / SOURCE_FILE, LogSource) or LogSource("")
            yield from ((path, source) for path in _logs_in(folder))

    def _why_nothing_is_found(self) -> str:
        path = self.home.path
        if path.name in _AGENT_FOLDERS or any((path / name).is_dir() for name in _AGENT_FOLDERS):
            way = "`agentlog sync --from HOME` reads the agents' own transcripts"
        else:
            way = f"give a {FOLDER} folder, or an archive from `agentlog export`"
        return f"{self._shown} holds no agentlog logs; {way}"


def _logs_in(folder: Path) -> list[Path]:
    return sorted(Path(entry.path) for entry in list_logs(folder))
