"""Storing the logs of a source: one log for each session, under a name that we choose.

>>> logs = ReceivedLogs(home, LogSource("origin refs/agentlog/1f3a", user, project), root)
>>> logs.add(header, lines)
>>> warehouse.refresh()

Each step can be repeated, so a caller that was killed can simply do its work again.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec

from agentlog_format import SessionStart
from agentlog_format.jsonl import DECODE_ERRORS
from agentlog_format.layout import APPENDED, list_logs
from agentlog_format.times import to_ms
from agentlog_query.model.entries import with_full_id
from agentlog_query.receiving.cleaning import LineCleaner, is_usable_header
from agentlog_query.sqlite.index.log_reading import lines_of
from agentlog_query.sqlite.index.received import removal_of_log, source_log_key, source_log_name
from agentlog_writer.home import Home
from agentlog_writer.home.config import load_config
from agentlog_writer.home.files import file_key, remove_folder, replacing, write_state
from agentlog_writer.home.locks import append_locked, folder_lock
from agentlog_writer.home.policies import make_policy
from agentlog_writer.home.removals import folder_removal
from agentlog_writer.home.sources import (
    SOURCE_FILE,
    LogSource,
    note_received_change,
    received_digest,
)


class Stored(NamedTuple):
    """What became of the lines of one session."""

    # Those that its log did not have before, without the header.
    records: int = 0
    damaged_lines: int = 0
    # Records that lost text, or were left out, because of this machine's config.
    withheld: int = 0
    # True if the session was pruned or forgotten here, so that some or all were left out.
    is_removed: bool = False


class ReceivedLogs:
    """One source's logs. What is stored passes the global config, and that of `root` if given."""

    def __init__(self, home: Home, source: LogSource, root: str | None = None) -> None:
        self._home, self._source, self._folder = home, source, source.folder(home)
        self._policy = make_policy(home, load_config(home, root))
        self._paths: dict[str, Path] = {}
        self._listed_as_of: str | None = ""

    def add(self, header: SessionStart, lines: Iterable[bytes]) -> Stored:
        """Append to a session's log the lines that it lacks, which may include the header."""
        return self._store(header, lines, is_whole=False)

    def replace(self, header: SessionStart, lines: Iterable[bytes]) -> Stored:
        """Make these lines the whole of a session's log. The index loses the old ones too."""
        return self._store(header, lines, is_whole=True)

    def lines(self, session_id: str) -> Iterator[bytes]:
        """Yield the lines of a session's log, if this source has one."""
        if self._folder.exists():
            with self._changing():
                path = self._paths.get(file_key(session_id))
            yield from lines_of(path) if path and path.exists() else ()

    def drop(self, session_id: str) -> None:
        """Delete a session's log, if this source has one."""
        if self._folder.exists():
            with self._changing():
                if path := self._paths.pop(file_key(session_id), None):
                    path.unlink(missing_ok=True)

    def drop_where(self, is_gone: Callable[[str], bool]) -> int:
        """Delete the logs for whose `file_key(session_id)` this is true, and count them."""
        if not self._folder.exists():
            return 0
        with self._changing():
            keys = list(filter(is_gone, self._paths))
            for key in keys:
                self._paths.pop(key).unlink(missing_ok=True)
        return len(keys)

    def drop_all(self) -> None:
        """Delete the source, with all its logs."""
        self.drop_where(lambda key: True)
        remove_folder(self._folder)
        note_received_change(self._home)

    def _store(self, header: SessionStart, lines: Iterable[bytes], *, is_whole: bool) -> Stored:
        header = with_full_id(header)
        header.user = header.user or self._source.user
        if not is_usable_header(header):
            return Stored(damaged_lines=1)
        key, folders = file_key(str(header.session_id)), (header.cwd, header.root)
        with self._changing():
            # Under the lock, so that a removal either sees these lines or is seen here.
            removal = removal_of_log(self._home, header)
            in_forgotten_folder = folder_removal(self._home, folders, to_ms(header.t))
            if in_forgotten_folder or (removal and removal.is_forgotten):
                return Stored(is_removed=True)
            cleaner = LineCleaner(self._policy, header, removal)
            (first,) = self._policy.encode([header])
            write = self._replace if is_whole else self._append
            new_path = self._folder / source_log_name(key, header.t)
            added = write(new_path, first, cleaner.batches(lines))
        return Stored(added, cleaner.damaged, cleaner.withheld, bool(removal))

    def _append(self, new_path: Path, header: bytes, batches: Iterable[list[bytes]]) -> int:
        key = source_log_key(new_path.name)
        path, added = self._paths.get(key, new_path), 0
        held = _HeldLines(lines_of(path) if path.exists() else [header])
        for batch in batches:
            if new := held.missing(batch):
                append_locked(path, b"".join(new), header)
                self._paths[key], added = path, added + len(new)
        if held.fuller:
            whole = [held.fuller.get(_identify(line)[0], line) for line in lines_of(path)]
            self._replace(new_path, header, [whole])
        return added + len(held.fuller)

    def _replace(self, new_path: Path, header: bytes, batches: Iterable[list[bytes]]) -> int:
        key = source_log_key(new_path.name)
        if not ((path := self._paths.get(key)) and path.exists()):
            return self._append(new_path, header, batches)
        held = _HeldLines([header])
        lines = (line for batch in batches for line in held.missing(batch))
        old, written, added = Counter(map(hash, lines_of(path))), 0, 0
        with replacing(path, durable=True) as draft:
            for line in chain([header], lines):
                draft.write(line)
                old[hash(line)] -= 1
                written, added = written + 1, added + (written > 0 and old[hash(line)] < 0)
        if written == 1:
            self._paths.pop(key).unlink()
        elif any(old.values()):
            # The index drops the rows of a log that is gone, and clears their bytes from the disk.
            self._paths[key] = path.rename(new_path)
        return added

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Hold the folder's lock, and tell the index. It is told first too, in case of a kill."""
        with folder_lock(self._folder):
            if self._listed_as_of != received_digest(self._home):
                if not (self._folder / SOURCE_FILE).exists():
                    write_state(self._folder / SOURCE_FILE, self._source._asdict(), durable=True)
                logs = list_logs(self._folder)
                self._paths = {source_log_key(log.name): Path(log.path) for log in logs}
            (self._folder / APPENDED).touch(0o600)
            note_received_change(self._home)
            try:
                yield
            finally:
                note_received_change(self._home)
                self._listed_as_of = received_digest(self._home)


_NO_TEXT = msgspec.Raw()


class _Identity(msgspec.Struct):
    type: str
    id: object = None
    revision: object = 0
    # The fields that a config can leave out.
    content: msgspec.Raw = _NO_TEXT
    result: msgspec.Raw = _NO_TEXT
    diff: msgspec.Raw = _NO_TEXT
    raw: msgspec.Raw = _NO_TEXT


_decode_identity = msgspec.json.Decoder(_Identity).decode


class _HeldLines:
    """The records in a log: by id and revision, or by their bytes if they have no id."""

    def __init__(self, lines: Iterable[bytes]) -> None:
        self._texts: dict[str, int] = {}
        self._without_id: Counter[int] = Counter()
        # By key, the new lines with a text that the config had left out of the held ones.
        self.fuller: dict[str, bytes] = {}
        for line in lines:
            key, texts = _identify(line)
            if key:
                self._texts.setdefault(key, texts)
            else:
                self._without_id[hash(line)] += 1

    def missing(self, lines: Iterable[bytes]) -> list[bytes]:
        """Return the lines to append, and count them as held."""
        new = []
        for line in lines:
            key, texts = _identify(line)
            if not key:
                self._without_id[hash(line)] -= 1
                if self._without_id[hash(line)] < 0:
                    new.append(line)
            elif key not in self._texts:
                self._texts[key] = texts
                new.append(line)
            elif texts > self._texts[key]:
                self._texts[key], self.fuller[key] = texts, line
        return new


def _identify(line: bytes) -> tuple[str, int]:
    """Return a record's key, which is empty if it has no id, and how many texts it has."""
    try:
        record = _decode_identity(line)
    except DECODE_ERRORS:
        return "", 0
    if record.type == "session_start" and not record.revision:
        return record.type, 0
    texts = sum(map(bool, (record.content, record.result, record.diff, record.raw)))
    return f"{record.revision}:{record.id}" if record.id else "", texts
