"""Reading a session from the logs that count for it.

The logs that were written or committed here follow one another. An imported or pulled log is
another version of the whole session: it adds what the earlier logs lack, each record at its time.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Sequence
from itertools import chain, groupby

from msgspec.structs import replace

from agentlog_format import Event, FileChange, Record, SessionEnd, SessionStart, Title
from agentlog_query.model.entries import LogEntry, corrected_session
from agentlog_query.sqlite.index.log_reading import LogFileRow
from agentlog_query.sqlite.index.ownership import Claim
from agentlog_query.sqlite.log_folders import COUNTED
from agentlog_writer.home import Home
from agentlog_writer.home.paths import is_absolute, is_within, with_slashes

# What only the machine that ran a session knows. A transcript that was copied here has none of it.
RECORDED_FIELDS = ("remote", "commit", "root_commit", "user", "user_name", "machine")


def is_merged(home: Home, logs: Iterable[LogFileRow]) -> bool:
    """Tell whether an imported or pulled log counts beside another log."""
    counted = [log for log in logs if log.role == COUNTED]
    return len(counted) > 1 and any(log.source_folder(home) for log in counted)


def session_entries(
    home: Home, counted: Sequence[Claim]
) -> tuple[SessionStart, Iterable[LogEntry]]:
    """Return a session's header and records, with corrections applied."""
    groups = groupby(counted, key=lambda claim: claim.source and claim.log.path)
    (header, entries), *others = (_read(home, list(claims)) for _, claims in groups)
    for other, more in others:
        is_from_backup = not counted[0].is_received
        old_top, top = _top(header), _top(other)
        if is_from_backup and header.root == header.cwd and is_within(header.cwd, top):
            # Its folder may be missing here, and then only the backup knows the checkout around it.
            entries = [(_moved(record, old_top, top), key, size) for record, key, size in entries]
            header = replace(header, root=other.root, worktree=other.worktree)
        first, second = (other, header) if is_from_backup else (header, other)
        facts = {name: getattr(first, name) or getattr(second, name) for name in RECORDED_FIELDS}
        facts["remote"] = header.remote or other.remote
        facts["user_name"] = (first if first.user or first.user_name else second).user_name
        header = replace(header, **facts)
        entries = _merged(list(entries), more)
    return header, entries


def _top(header: SessionStart) -> str:
    """Return the folder that a log's paths start from."""
    return with_slashes(header.worktree or header.root or header.cwd or "")


def _moved(record: Record, old_top: str, new_top: str) -> Record:
    """Make a record's paths start from another folder."""
    for name in ("file", "moved_from"):
        if path := getattr(record, name, None):
            whole = path if is_absolute(path) else f"{old_top}/{path}"
            setattr(record, name, whole.removeprefix(f"{new_top}/"))
    return record


def _read(home: Home, claims: list[Claim]) -> tuple[SessionStart, Iterable[LogEntry]]:
    has_corrections = any(claim.log.corrections for claim in claims)
    for claim in claims:
        claim.log.rewind()
    header, entries = claims[0].header, chain(*(claim.log.new_entries(home) for claim in claims))
    return corrected_session(header, entries) if has_corrections else (header, entries)


def _merged(entries: list[LogEntry], more: Iterable[LogEntry]) -> list[LogEntry]:
    known = {key for record, _, _ in entries for key in record_keys(record)}
    new = [entry for entry in more if known.isdisjoint(record_keys(entry[0]))]
    return list(heapq.merge(entries, new, key=lambda entry: entry[0].t))


def record_keys(record: Record) -> list[object]:
    """Return what makes a record the same as one of the other version.

    Ids are not enough. Another release may have read a line of the transcript differently, and the
    id of a change depends on the folder that its path starts from.
    """
    keys: list[object] = [record.id] if record.id else []
    if isinstance(record, SessionStart):
        return [SessionStart]
    if isinstance(record, FileChange):
        return [*keys, (record.call or record.t, record.file.rpartition("/")[2])]
    if isinstance(record, (Event, SessionEnd, Title)):
        return [*keys, (record.t, type(record), getattr(record, "kind", None))]
    return [*keys, record.t]
