"""The warehouse, and keeping it up to date with the session logs."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from agentlog_query.sqlite import states
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.log_folders import changed_folders, project_folders
from agentlog_query.sqlite.sql_parts import Sql, repository_condition, select_values, text_condition
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home.checkouts import checkout_state
from agentlog_writer.home.files import DamagedStateError
from agentlog_writer.home.repositories import follow_move

if TYPE_CHECKING:
    from agentlog_query.selection import Selection
    from agentlog_query.store import Unfetched

_READ_WAIT_SECONDS = 3
_HAS_MESSAGE = """EXISTS (SELECT 1 FROM session o JOIN message m ON m.session_id = o.id
    WHERE (o.id = s.id OR o.root_session_id = s.id) AND {})"""


class Warehouse(Database):
    """The warehouse of a home folder: by default, the user's own.

    >>> with Warehouse() as warehouse:
    ...     warehouse.refresh()
    ...     hits = search(warehouse, "jwt refactor")
    """

    unfetched: Unfetched | None = None

    # With these and `Database`, it is a `Store`.
    select_values = staticmethod(select_values)
    in_project = staticmethod(repository_condition)

    def sessions_with_text(self, text: str) -> Sql:
        return text_condition(text).inside("SELECT session_id FROM part p WHERE {}")

    def fits_glob(self, column: str, pattern: str) -> Sql:
        return Sql(f"m.{column} GLOB ?", (pattern,))

    def has_message(self, in_range: Sql, candidates: Sql) -> Sql:
        return in_range.inside(_HAS_MESSAGE)

    def own_condition(self, field: str | None, typed: str, selection: Selection) -> Sql | None:
        return None

    def is_behind(self, root: str | None = None) -> bool:
        """Tell whether `refresh` has work to do."""
        changed = changed_folders(self, project_folders(self, root))
        return bool(changed or self.changed_checkouts([root])) or self.is_stale()

    def changed_checkouts(self, roots: Iterable[str | None]) -> list[str]:
        """Return those that are new, have a new origin, or hold another repository than before."""
        query = "SELECT state FROM checkout WHERE CAST(root AS BLOB) = ?"
        return [
            root
            for root in filter(None, roots)
            if (state := checkout_state(self.home, root))
            and str(state) != self.value(query, (root.encode(errors="replace"),))
        ]

    def note_checkouts(self, roots: Iterable[str | None]) -> None:
        """Save the projects of some checkouts, for `refresh` to apply."""
        if changed := self.changed_checkouts(roots):
            from agentlog_writer.home.projects import note_checkouts

            note_checkouts(self.home, changed)

    def learn_checkout(self, root: str) -> None:
        """Get ready for questions about a checkout in which `init` may not have run."""
        if self.changed_checkouts([root]):
            # On a busy or read-only disk, the answer covers the sessions that ran in it.
            failures = suppress(sqlite3.OperationalError, OSError, AgentlogError)
            with failures, self.waiting_at_most(_READ_WAIT_SECONDS):
                self.refresh(root)

    def follow_move(self, root: str | None) -> None:
        """Save the move of a repository that is now at `root`, for `refresh` to apply."""
        # `status` reports a damaged entry, and the home folder's logs can be indexed without it.
        with suppress(DamagedStateError):
            if root:
                follow_move(self.home, root)

    def refresh(self, root: str | None = None) -> None:
        """Index what is new in the home folder's logs and in a repository's, or in all of them.

        Logs that were imported or pulled are always indexed, as they can be of any project.
        This also finishes any prune, forget or redact that was cut short.
        """
        self.follow_move(root)
        self.note_checkouts([root])
        if self.is_stale():
            self._apply_pending_changes()
        if has_old_archives := self.is_stale(states.OLD_ARCHIVES):
            root = None
        if changed := changed_folders(self, project_folders(self, root)):
            from agentlog_query.sqlite.index.indexer import Indexer

            Indexer(self).index_folders(changed)
        if self.is_stale(states.RECEIVED):
            from agentlog_query.sqlite.index.sources import index_sources

            index_sources(self)
        if has_old_archives:
            from agentlog_query.receiving.upgrade import import_old_archives

            import_old_archives(self)
        # Last, since indexing notes the checkouts that new sessions ran in.
        if self.is_stale(states.PROJECTS):
            from agentlog_query.sqlite.index.indexer import Indexer

            Indexer(self).apply_projects()
        if self.is_stale(states.PURGE):
            from agentlog_query.sqlite.index.rewriting import purge_deleted_bytes

            purge_deleted_bytes(self)

    def _apply_pending_changes(self) -> None:
        from agentlog_query.sqlite import label_file
        from agentlog_query.sqlite.index import erase, indexer, moves, redact

        if self.is_stale(states.LABELS):
            with self.writing():
                label_file.update_copy(self)
        if self.is_stale(states.FORGETTING):
            erase.list_as_forgotten(self)
        if self.is_stale(states.MOVES):
            moves.apply_moves(self)
        if self.is_stale(states.REDACTING):
            redact.finish_redaction(self)
        if self.is_stale(states.REMOVALS, states.UNERASED):
            erase.apply_removals(self)
        # Before indexing, which takes in the logs of the project's other checkouts too.
        if self.is_stale(states.PROJECTS):
            indexer.Indexer(self).apply_projects()
        if self.is_stale(states.RULES):
            indexer.Indexer(self).apply_current_rules()
