"""Bringing sessions home from ClickHouse, as the received logs of each of their users."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from agentlog_format.jsonl import in_batches
from agentlog_query.clickhouse.history import RemoteHistory
from agentlog_query.clickhouse.scratch import SessionLog
from agentlog_query.clickhouse.store import ClickHouse
from agentlog_query.clickhouse.tables import OWNER, live, session_key
from agentlog_query.receiving.logs import ReceivedLogs
from agentlog_query.remotes.results import Progress, Pulled
from agentlog_query.selection import Selection
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.files import DamagedStateError, file_key, load_state, write_state
from agentlog_writer.home.sources import LogSource, all_sources

_SESSIONS_AT_ONCE = 200
_FAMILIES = "SELECT id FROM session WHERE root_session_id IN ?"
_STAMPS = f"""
    SELECT _session_id, toString((count(), sum(_digest))) FROM {live("record")}
    WHERE _session_id IN ? GROUP BY 1
"""
_FORGOTTEN = f"""
    SELECT session_key FROM _claim WHERE session_key IN ? GROUP BY 1
    HAVING has(groupArrayIf(pushed_by, is_forgotten), {OWNER})
"""
_LOGGED = "SELECT session_id FROM log_file WHERE path > ?1 || '/' AND path < ?1 || '0'"


def pull(
    history: RemoteHistory, warehouse: Warehouse, selection: Selection, progress: Progress
) -> Pulled:
    """Store the selected sessions, and bring those that were pulled before up to date."""
    remote, home, name = history.remote, warehouse.home, f"ClickHouse {history.address.key}"
    logs_of = cache(lambda source: ReceivedLogs(home, source, selection.root))
    sources = {source for source in all_sources(home) if source.name == name}
    pulled = {each: source for source in sources for each in _sessions_of(warehouse, source)}
    chosen = history.session_ids(selection).rows
    wanted = {*pulled, *chosen}
    wanted.update(each for (each,) in remote.db.execute_for(wanted, _FAMILIES))
    wanted -= {
        each for (each,) in warehouse.db.execute("SELECT id FROM session WHERE NOT is_received")
    }
    counts, users, tops = Counter[str](), set(), set()
    ids = {session_key(each): each for each in pulled}
    for (key,) in remote.db.execute_for(ids, _FORGOTTEN):
        logs_of(pulled[ids[key]]).drop(ids[key])
        counts["removed_sessions"] += 1
    stamps_file = home.remote_caches / history.address.key / "pulled.json"
    known = _load_stamps(stamps_file)
    stamps = dict(remote.db.execute_for(wanted, _STAMPS))
    changed = [s for s in sorted(stamps) if s not in pulled or known.get(file_key(s)) != stamps[s]]
    for done, log in enumerate(_logs(remote, changed), 1):
        progress(done, len(changed))
        if not (header := log.header):
            counts["damaged_lines"] += len(log.lines)
            continue
        source = LogSource(name, header.user, log.project or None)
        if pulled.get(log.id, source) != source:
            logs_of(pulled[log.id]).drop(log.id)
        stored = logs_of(source).replace(header, log.lines)
        counts.update(records=stored.records, withheld_records=stored.withheld)
        counts.update(damaged_lines=stored.damaged_lines)
        if stored.records:
            users.add(str(header.user))
            tops.add(header.parent or log.id)
    write_state(stamps_file, {file_key(each): stamp for each, stamp in stamps.items()})
    counts["sessions"] = len(tops)
    accounts = remote.value("SELECT uniqExact(pushed_by) FROM _claim")
    figures = (counts[field] for field in Pulled._fields[3:-1])
    return Pulled._make((history.address.address, accounts, sorted(users), *figures, []))


def _load_stamps(path: Path) -> dict[str, str]:
    """Without them, the sessions are only fetched again."""
    with suppress(DamagedStateError):
        return load_state(path, dict[str, str]) or {}
    return {}


def _sessions_of(warehouse: Warehouse, source: LogSource) -> list[str]:
    folder = source.folder(warehouse.home).relative_to(warehouse.home.path).as_posix()
    return [each for (each,) in warehouse.db.execute(_LOGGED, (folder,))]


def _logs(remote: ClickHouse, session_ids: list[str]) -> Iterator[SessionLog]:
    for batch in in_batches(session_ids, _SESSIONS_AT_ONCE, lambda _: 1):
        yield from remote.logs(batch).values()
