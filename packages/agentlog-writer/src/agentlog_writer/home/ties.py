"""Ties, which say that a folder or an origin belongs to a repository.

They are saved because the disk stops showing it once a worktree or a clone is deleted.
"""

from __future__ import annotations

from agentlog_writer.home import Home
from agentlog_writer.home.files import DamagedStateError, file_key, load_state, write_state
from agentlog_writer.home.locks import folder_lock

_REMEDY = (
    "sessions in removed folders are not logged until you restore it, or delete it to have"
    " their project worked out from the sessions themselves"
)


class Ties:
    """Maps folders and origins to the keys of repositories.

    Only hashes are stored: a worktree's name often says what the work was.
    """

    def __init__(self, home: Home) -> None:
        self._home = home
        self._keys: dict[str, list[str]] = {}
        self._has_unsaved = False
        # If the file is damaged, it is left for the user to restore, and new ties are not saved.
        self.damage: DamagedStateError | None = None
        try:
            self._merge_saved()
        except DamagedStateError as error:
            self.damage = error

    def keys_for(self, folder_or_origin: str) -> list[str]:
        return self._keys.get(file_key(folder_or_origin), [])

    def add(self, folder_or_origin: str, key: str) -> None:
        """Add a tie, in memory until `save`."""
        if key not in self.keys_for(folder_or_origin):
            self._keys.setdefault(file_key(folder_or_origin), []).append(key)
            self._has_unsaved = True

    def save(self) -> None:
        """Save the new ties, beside any that other processes have saved meanwhile."""
        if self._has_unsaved and not self.damage:
            with folder_lock(self._home.ties.parent):
                self._merge_saved()
                self._has_unsaved = False
                write_state(self._home.ties, self._keys, durable=True)

    def _merge_saved(self) -> None:
        saved = load_state(self._home.ties, dict[str, list[str]], _REMEDY) or {}
        for hashed, keys in saved.items():
            own = self._keys.setdefault(hashed, [])
            own += [key for key in keys if key not in own]
