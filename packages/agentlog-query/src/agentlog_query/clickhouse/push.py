"""Bringing ClickHouse up to date with the user's sessions, and with what was removed.

For each batch of sessions, the records that are there and the new ones go into a scratch warehouse.
So the rows follow from what others may see, by the same code as at home. Only the rows that differ
are sent. A session's stamp is saved last, so the next push finishes one that was killed.
"""

from __future__ import annotations

import zlib
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any

import msgspec

from agentlog_format import LogReader
from agentlog_format.jsonl import in_batches
from agentlog_query.clickhouse.address import Address
from agentlog_query.clickhouse.connection import RefusedError
from agentlog_query.clickhouse.rows import SessionRows
from agentlog_query.clickhouse.scratch import ScratchWarehouse, SessionLog
from agentlog_query.clickhouse.store import ClickHouse, with_related
from agentlog_query.clickhouse.tables import (
    OWNER,
    ROW_HEADER,
    TABLES,
    live,
    session_key,
    stored_columns,
)
from agentlog_query.people import my_addresses
from agentlog_query.remotes.outgoing import Outgoing, machine_id, record_key
from agentlog_query.remotes.removals import Removals
from agentlog_query.remotes.results import Progress, Pushed
from agentlog_query.sqlite.sql_parts import Sql
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.files import file_key

# ClickHouse wants few, large inserts. A batch is in memory several times over.
_BATCH_BYTES = 32 * 10**6
_CHECKED_AT_ONCE = 200
_OWN = "(SELECT * FROM _{} FINAL WHERE pushed_by = currentUser())"
_STAMPS = f"SELECT name, stamp FROM {_OWN.format('sent')} WHERE machine = ?"
_IS_OWN = f"""
    SELECT session_key, {OWNER} = currentUser() FROM _claim WHERE session_key IN ? GROUP BY 1
"""
_FORGOTTEN = "SELECT file_key FROM _claim WHERE is_forgotten AND pushed_by = currentUser()"
_HEADERS = f"""
    SELECT _session_id, line, JSONExtractString(line, 'user') FROM {_OWN.format("record")}
    WHERE _number = 0
"""
_DIGESTS = "SELECT _session_id, _number, _digest FROM {} WHERE _session_id IN ?"
_ERASE = """
    ALTER TABLE _{} DELETE WHERE _session_id IN ? AND _version < ?
    SETTINGS mutations_sync = 1
"""
# A project that is only a folder here is named by the header, where the home folder is masked.
_PROJECTS = "SELECT id, CASE WHEN project IS NOT repo_root THEN project END FROM session"
_encode = msgspec.json.Encoder().encode


def push(address: Address, warehouse: Warehouse, outgoing: Outgoing, progress: Progress) -> Pushed:
    with closing(ClickHouse(outgoing.home, address, may_create=True)) as remote:
        return _Pusher(remote, warehouse, outgoing).run(progress)


class _Pusher:
    def __init__(self, remote: ClickHouse, warehouse: Warehouse, outgoing: Outgoing) -> None:
        self._remote, self._db, self._warehouse = remote, remote.db, warehouse
        self._outgoing, self._removals = outgoing, Removals(warehouse)
        self._machine = machine_id(outgoing.home)
        self._stamps = dict(self._db.execute(_STAMPS, (self._machine,)))
        self._forgotten = {key for (key,) in self._db.execute(_FORGOTTEN)}
        self._projects = {each: project or "" for each, project in warehouse.db.execute(_PROJECTS)}
        self._changed = {
            each.id: each
            for each in outgoing.sessions(already_sent=self._stamps)
            if self._stamps.get(each.key) != f"{each.stamp} {self._projects[each.id]}"
            and self._forgotten.isdisjoint((each.key, *each.parent_keys))
        }
        stamps = self._removals.stamps.items()
        self._pending = {name: new for name, new in stamps if new and new != self._stamps.get(name)}
        # The sessions that were forgotten, and those from which something else must go.
        self._gone: set[str] = set()
        self._dirty: set[str] = set()
        self._new_records: Counter[str] = Counter()
        self._of_others: set[str] = set()

    def run(self, progress: Progress) -> Pushed:
        if self._pending:
            self._find_removals()
        sizes = {each.id: each.size for each in self._outgoing.own_sessions}
        waiting = list(dict.fromkeys([*self._gone, *self._dirty, *self._changed]))
        done: set[str] = set()
        left = (each for each in waiting if each not in done)
        for batch in in_batches(left, _BATCH_BYTES, lambda each: sizes.get(each, 10**6)):
            related = with_related([self._warehouse, self._remote], batch)
            self._send(related)
            done.update(related)
            progress(len(done.intersection(waiting)), len(waiting))
        self._save_stamps(self._pending, self._now())
        return Pushed(
            self._remote.address.address,
            None,
            sessions=len(+self._new_records),
            records=sum(self._new_records.values()),
            removed_sessions=len(self._gone),
            rewritten_sessions=len(self._dirty),
            imported_left_out=self._outgoing.left_out(already_sent=self._stamps),
            other_account_sessions=len(self._of_others),
        )

    def _find_removals(self) -> None:
        """Several people may share an account, and each removes only their own sessions."""
        addresses = my_addresses(self._outgoing.home, None) | {
            str(self._outgoing.user.address).lower()
        }
        ids: dict[str, str] = {}
        headers: dict[bool, dict[str, bytes]] = {True: {}, False: {}}
        for session, line, user in self._db.execute(_HEADERS):
            if (
                ran_here := (key := file_key(session)) in self._stamps
            ) or user.lower() in addresses:
                ids[key], headers[ran_here][key] = session, line.encode()
        find = self._removals.forgotten_among
        keys = find(headers[True], ran_here=True) | find(
            {**headers[True], **headers[False]}, ran_here=False
        )
        self._gone = {ids[key] for key in keys}
        self._forgotten.update(keys)
        kept = (session for key, session in ids.items() if key not in keys)
        for batch in in_batches(kept, _CHECKED_AT_ONCE, lambda _: 1):
            logs = self._remote.logs(batch).values()
            self._dirty.update(log.id for log in logs if self._cleaned(log.lines) != log.lines)

    def _cleaned(self, lines: list[bytes]) -> list[bytes]:
        redact = Removals.REDACTED in self._pending
        return self._removals.cleaned(lines, self._forgotten, redact=redact)

    def _send(self, related: set[str]) -> None:
        ids = {session_key(each): each for each in related}
        owners = {ids[key]: is_own for key, is_own in self._db.execute_for(ids, _IS_OWN)}
        of_others = {each for each, is_own in owners.items() if not is_own}
        self._of_others.update(of_others.intersection(self._changed))
        there = self._remote.logs(owners)
        logs = [
            log for each in sorted(related - of_others) if (log := self._log(each, there.get(each)))
        ]
        claims = [log for log in logs if log.id not in owners or log.id in self._gone]
        rows = (
            (session_key(log.id), file_key(log.id), int(log.id in self._gone)) for log in claims
        )
        self._insert("_claim", ("session_key", "file_key", "is_forgotten"), rows)
        version, rewritten = self._now(), (self._gone | self._dirty) & there.keys()
        with ScratchWarehouse(self._outgoing.home) as scratch:
            scratch.add([*logs, *(there[each] for each in of_others & there.keys())])
            session_rows = SessionRows(scratch)
            for table in TABLES:
                lines = self._differences(
                    table, logs, session_rows, owners.keys(), rewritten, version
                )
                self._db.insert(f"_{table}", (*ROW_HEADER, *stored_columns(table)), list(lines))
        self._erase(rewritten, version)
        sent = (self._changed[each] for each in (related - of_others) & self._changed.keys())
        self._save_stamps({s.key: f"{s.stamp} {self._projects[s.id]}" for s in sent}, version)

    def _log(self, session_id: str, there: SessionLog | None) -> SessionLog | None:
        """Return what a session's log in ClickHouse is to be."""
        lines = there.lines if there else []
        project = self._projects.get(session_id, there.project if there else "")
        if session_id in self._gone:
            return there and there._replace(lines=[])
        if (own := self._changed.get(session_id)) and self._forgotten.isdisjoint(own.parent_keys):
            decode = LogReader().decode
            sent = {record_key(record) for line in lines[1:] for record in decode(line)}
            header, new = self._outgoing.new_lines(own, sent, self._forgotten)
            lines = [*(lines or [header]), *new] if new else lines
            self._new_records[[own.key, *own.parent_keys][-1]] += len(new)
        if session_id in self._dirty:
            lines = self._cleaned(lines)
        return SessionLog(session_id, project, lines) if lines else None

    def _differences(
        self,
        table: str,
        logs: Sequence[SessionLog],
        session_rows: SessionRows,
        claimed: Container[str],
        rewritten: set[str],
        version: int,
    ) -> Iterator[bytes]:
        """Yield the rows that ClickHouse lacks, and an empty one in place of each that must go."""
        old: dict[str, dict[int, int]] = defaultdict(dict)
        ids = (log.id for log in logs if log.id in claimed)
        for session, number, digest in self._db.execute_for(ids, _DIGESTS.format(live(table))):
            old[session][number] = digest
        empty = b",null" * len(stored_columns(table))
        for log in logs:
            records = ((line.decode(),) for line in log.lines)
            rows = records if table == "record" else session_rows.of(table, log.id)
            start, known = _encode((log.id, log.project))[:-1], old[log.id]
            seed, is_rewritten = zlib.crc32(start), log.id in rewritten
            for number, values in enumerate(map(_encode, rows)):
                digest = zlib.crc32(values, seed)
                if known.pop(number, None) != digest or is_rewritten:
                    yield b"%s,%d,%d,%d,0,%s\n" % (start, number, version, digest, values[1:])
            yield from (b"%s,%d,%d,0,1%s]\n" % (start, n, version, empty) for n in known)

    def _erase(self, session_ids: set[str], version: int) -> None:
        """Delete replaced rows now if the account may. Otherwise ClickHouse's merges do that."""
        try:
            for ids in in_batches(sorted(session_ids), _CHECKED_AT_ONCE, lambda _: 1):
                for table in TABLES:
                    self._db.command(Sql(_ERASE.format(table), (ids, version)))
        except RefusedError as error:
            # A cluster's distributed tables take no deletion either.
            if error.name not in ("ACCESS_DENIED", "NOT_IMPLEMENTED"):
                raise

    def _now(self) -> int:
        """Versions go by the server's clock, since the user's machines may disagree."""
        return int(self._remote.value("SELECT toUnixTimestamp64Micro(now64(6))"))

    def _save_stamps(self, stamps: dict[str, str], version: int) -> None:
        rows = ((self._machine, name, stamp, version) for name, stamp in stamps.items())
        self._insert("_sent", ("machine", "name", "stamp", "_version"), rows)
        self._stamps.update(stamps)

    def _insert(self, table: str, columns: Sequence[str], rows: Iterable[Any]) -> None:
        self._db.insert(table, columns, [_encode(row) + b"\n" for row in rows])
