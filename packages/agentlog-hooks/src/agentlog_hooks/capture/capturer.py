"""Capturing sources into session logs, one pass over each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Union

from agentlog_format import Record
from agentlog_format.ids import full_id
from agentlog_hooks.adapting.contracts import Source
from agentlog_hooks.capture._log_finder import LogFinder
from agentlog_hooks.capture._new_records import CopyFilter, OriginNotLogged
from agentlog_hooks.capture._source_pass import SourcePass
from agentlog_hooks.capture.health import describe_error, note_error, note_success
from agentlog_writer.appending.headers import ThisMachine
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home, default_home
from agentlog_writer.home.locks import FileLock
from agentlog_writer.home.removals import is_forgotten
from agentlog_writer.home.restrictions import load_restrictions

if TYPE_CHECKING:
    from agentlog_hooks.capture._restriction_filter import RestrictionFilter
    from agentlog_hooks.capture.other_home import OtherHome


class Captured(NamedTuple):
    """What one capture did. `sessions` and `damaged` count the whole source, not only this pass."""

    logs: list[str]
    records: int
    unknown: int
    sessions: int
    damaged: int
    client_version: str | None
    # Where the adapter failed on a line, which is not logged yet.
    bug: str | None = None
    sessions_without_user: int = 0


# A source, with what its capture did or why it failed.
CaptureResult = tuple[Source, Union[Captured, str]]


class Capturer:
    """Captures sources, reading each repository's config once.

    The sources are the user's own, unless `other_home` says whose home folder they lie in.
    """

    def __init__(
        self,
        home: Home | None = None,
        *,
        retry_after_bugs: bool = False,
        other_home: OtherHome | None = None,
    ) -> None:
        self._home = home or default_home()
        self._ran_on = other_home or ThisMachine(self._home)
        self._retry_after_bugs = retry_after_bugs
        self._finder = LogFinder(self._home)
        # The repositories for which `status` has been told how a capture of this run went.
        self._reported_roots: set[str | None] = set()

    @cached_property
    def _restrictions(self) -> RestrictionFilter | None:
        if not (restrictions := load_restrictions(self._home)):
            return None
        # Most users have no restricted repository, and need none of this code.
        from agentlog_hooks.capture._restriction_filter import RestrictionFilter

        return RestrictionFilter(restrictions)

    def capture(
        self,
        source: Source,
        *,
        final: bool = True,
        observed: Sequence[Record] = (),
        wait_for_origin: bool = False,
    ) -> Captured:
        """Append what is new in a source, then `observed`: records that only a hook saw."""
        home, session_id = self._home, full_id(source.agent, source.key)
        if self._restrictions:
            self._restrictions.look_ahead([source])
        with FileLock(home.cursors.of(session_id)) as file:
            # Checked under the lock, which `forget` takes to erase what an earlier pass kept.
            if is_forgotten(home, session_id):
                return Captured([], 0, 0, 1, 0, None)
            copies = CopyFilter(home, self._finder, wait_for_origin=wait_for_origin)
            this_pass = SourcePass(
                home, source, file, self._finder, copies, self._restrictions, self._ran_on
            )
            cursor = this_pass.run(observed, final=final, retry_after_bug=self._retry_after_bugs)
        for root in {self._finder.place(start).root for start in cursor.starts.values()}:
            if cursor.bug:
                note_error(home, root, source.agent, cursor.bug)
            elif root not in self._reported_roots:
                note_success(home, root)
            self._reported_roots.add(root)
        return Captured(
            logs=list(this_pass.written_logs),
            records=this_pass.written_records,
            unknown=this_pass.unknown_records,
            sessions=len(cursor.starts),
            damaged=cursor.damaged,
            client_version=next((start.version for start in cursor.starts.values()), None),
            bug=cursor.bug,
            sessions_without_user=sum(
                not cursor.starts[s].user for s in cursor.starts.keys() & cursor.logs.keys()
            ),
        )

    def capture_all(self, sources: Sequence[Source]) -> Iterator[CaptureResult]:
        """Yield a result for each source. One that fails does not stop the others.

        A fork comes after its origin, so that their common history is logged with the origin.
        """
        # Any of the sources may show that the others' folder belongs to a stopped repository.
        # If this fails, each capture looks ahead for itself, and only those concerned report it.
        with suppress(AgentlogError, OSError):
            if self._restrictions:
                self._restrictions.look_ahead(sources)
        waiting, may_wait = list(sources), True
        while waiting:
            forks = []
            for source in waiting:
                try:
                    yield source, self.capture(source, wait_for_origin=may_wait)
                except OriginNotLogged:
                    forks.append(source)
                except Exception as error:
                    yield source, describe_error(error)
            waiting, may_wait = forks, len(forks) < len(waiting)
