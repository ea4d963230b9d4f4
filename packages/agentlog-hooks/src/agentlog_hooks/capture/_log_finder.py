"""Finding the repository and the logs of a session that may have been logged before."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from agentlog_format import LogReader, SessionStart, read_log
from agentlog_format.jsonl import complete_lines
from agentlog_format.layout import is_piece, log_name, repository_sessions, whole_log_name
from agentlog_format.times import to_ms
from agentlog_writer.appending.places import Place, open_place
from agentlog_writer.home import Home
from agentlog_writer.home.moves import all_moves, moved_path
from agentlog_writer.home.pieces import Pieces
from agentlog_writer.home.repositories import Repository, all_repositories


class LogFinder:
    """Reads each repository's config, and lists each folder of logs, once."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._moves = all_moves(home)
        self._places: dict[tuple[str | None, str | None], Place] = {}
        self._names: dict[Path, dict[str, list[str]]] = {}

    def place(self, start: SessionStart) -> Place:
        """Return the place of a session's folder, following any move since it started."""
        return self._place(start.root or start.cwd, to_ms(start.t))

    def place_of_logs(self, start: SessionStart, known_logs: Collection[str]) -> Place:
        """Return where a session is logged. That stays the same once its worktree is removed."""
        place = self.place(start)
        if place.repository or not place.root or os.path.isdir(place.root):
            return place
        logs = known_logs or self._logs_anywhere(start)
        root = next(filter(None, (_repository_of(self._home, log) for log in logs)), None)
        return self._place(root, to_ms(start.t)) if root else place

    def other_names(self, place: Place, new_name: str, session_id: str) -> set[str]:
        """Return the names of a session's logs that no cursor lists.

        A release may have read its header differently, or another home folder written its pieces.
        """
        return {
            name
            for folder in place.log_folders()
            for part in _name_parts(new_name)
            for name in self._names_by_part(folder).get(part, ())
            if (header := read_header(folder / name)) and header.session_id == session_id
        }

    def _logs_anywhere(self, start: SessionStart) -> Iterator[str]:
        """Yield a session's logs when no cursor lists them. A clone's copy does not count."""
        name = log_name(start.t, start.agent, start.session)
        for repository in self._repositories:
            pieces = Pieces(self._home, repository)
            own = (pieces.folder / piece for piece in pieces.names(name))
            for path in (repository_sessions(repository.root) / name, *own):
                if (header := read_header(path)) and header.root == repository.root:
                    yield str(path)
        yield str(self._home.sessions / name)

    @cached_property
    def _repositories(self) -> list[Repository]:
        return all_repositories(self._home)

    def _place(self, folder: str | None, at: int) -> Place:
        key = folder, folder and moved_path(folder, at, self._moves)
        if key not in self._places:
            self._places[key] = open_place(self._home, folder, at)
        return self._places[key]

    def _names_by_part(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._names:
            names = self._names[folder] = defaultdict(list)
            with suppress(OSError):
                for name in os.listdir(folder):
                    for part in _name_parts(name):
                        names[part].append(name)
        return self._names[folder]


def find_logs(place: Place, log_names: Iterable[str]) -> list[str]:
    """Return the paths of a session's logs, wherever they are kept."""
    names, logs = set(log_names), []
    if place.pieces:
        names.update(*map(place.pieces.names, set(map(whole_log_name, names))))
    for name in sorted(names):
        paths = (os.path.join(folder, name) for folder in place.log_folders())
        found = [path for path in paths if os.path.isfile(path) and not os.path.islink(path)]
        # A piece's private copy is whole, and stays when git takes the piece away.
        logs += found[:1] if is_piece(name) else found
    return logs


def read_header(path: str | Path) -> SessionStart | None:
    if os.path.islink(path) or not os.path.isfile(path):
        return None
    return next((r for r in islice(read_log(path), 1) if isinstance(r, SessionStart)), None)


def corrected_header(paths: Iterable[str], session_id: str) -> SessionStart | None:
    """Return a session's header with its corrections, decoding no other record."""
    reader, headers = LogReader(), []
    for path in paths:
        with open(path, "rb") as stream:
            lines = (line for line, _ in complete_lines(stream) if b'"session_start"' in line)
            headers += [r for line in lines for r in reader.decode(line) if type(r) is SessionStart]
    own = (header for header in headers if header.session_id == session_id)
    return max(own, key=lambda header: header.revision, default=None)


def _name_parts(name: str) -> tuple[str, str]:
    """Split a log's name in two: the start time with the agent, and the short id."""
    start, _, short_id = name.rpartition("_")
    return start, short_id


def _repository_of(home: Home, log: str) -> str | None:
    folder = Path(log).parent
    if folder == home.sessions:
        header = read_header(log)
        return header.root if header else None
    if folder.parent == home.copies:
        return next((each.root for each in all_repositories(home) if each.key == folder.name), None)
    # A commit can change the header of a repository's log, so go by the log's folder.
    root = folder.parent.parent
    return str(root) if folder == repository_sessions(root) else None
