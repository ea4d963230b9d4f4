"""The warehouse, and keeping it up to date with the session logs."""

from __future__ import annotations

from agentlog_query.sqlite import states
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.log_folders import changed_folders, moves_digest
from agentlog_writer.home.removals import removals_digest


class Warehouse(Database):
    """The warehouse of a home folder: by default, the user's own.

    >>> with Warehouse() as warehouse:
    ...     warehouse.refresh()
    ...     hits = search(warehouse, "jwt refactor")
    """

    def has_new_removals(self) -> bool:
        return bool(self.state(states.REMOVALS) != removals_digest(self.home))

    def has_outdated_rows(self) -> bool:
        return bool(self.state(states.RULES) != str(states.RULES_VERSION))

    def has_unfinished_work(self) -> bool:
        """Tell whether an upgrade, move, removal or redaction has yet to be carried through."""
        lists_changed = self._has_new_moves() or self.has_new_removals()
        return lists_changed or self.has_outdated_rows() or any(map(self.state, states.UNFINISHED))

    def is_behind(self, root: str | None = None) -> bool:
        """Tell whether `refresh` has work to do."""
        # First, since looking up a repository is what notices its move.
        return bool(changed_folders(self, root)) or self.has_unfinished_work()

    def refresh(self, root: str | None = None) -> None:
        """Index what is new in the home folder's logs and in a repository's, or in all of them.

        This also finishes any prune, forget or redact that was cut short.
        """
        if self.state(states.FORGETTING):
            from agentlog_query.sqlite.index.erase import list_as_forgotten

            list_as_forgotten(self)
        if self._has_new_moves():
            from agentlog_query.sqlite.index.moves import apply_moves

            apply_moves(self)
        if self.state(states.REDACTING):
            from agentlog_query.sqlite.index.redact import finish_redaction

            finish_redaction(self)
        if self.has_new_removals() or self.state(states.UNERASED):
            from agentlog_query.sqlite.index.erase import apply_removals

            apply_removals(self)
        if self.has_outdated_rows():
            from agentlog_query.sqlite.index.upgrade import apply_current_rules

            apply_current_rules(self)
        if changed := changed_folders(self, root):
            from agentlog_query.sqlite.index.indexer import Indexer

            Indexer(self).index_folders(changed)
        if self.state(states.PURGE):
            from agentlog_query.sqlite.index.rewriting import purge_deleted_bytes

            purge_deleted_bytes(self)

    def _has_new_moves(self) -> bool:
        return bool(self.state(states.MOVES) != moves_digest(self.home))
