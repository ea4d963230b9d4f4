"""Restrictions for a writer that gets one record at a time, and cannot look ahead."""

from __future__ import annotations

from agentlog_format import Record, UserMsg
from agentlog_format.times import to_ms
from agentlog_writer.appending.used_paths import used_paths
from agentlog_writer.home import Home
from agentlog_writer.home.paths import absolute
from agentlog_writer.home.restrictions import NONE, recent_restrictions


class CurrentTurn:
    """Applies a repository's rules to the rest of a turn, from the record that first uses it."""

    def __init__(self, home: Home) -> None:
        self._home, self._keys = home, NONE

    def admit(self, record: Record, folder: str, log_folder: str = "") -> bool:
        """Strip what the rules forbid from the next record, and tell whether to log the rest.

        The record's paths start from `folder`. Give `log_folder` if the log may belong to another
        repository than that folder does.
        """
        if not (restrictions := recent_restrictions(self._home)):
            return True
        at, folder = to_ms(record.t), absolute(folder)
        log_folder, used = absolute(log_folder or folder), used_paths(record, folder)
        earlier = NONE if type(record) is UserMsg else self._keys
        paths = (folder, log_folder, *used.certain, *used.named)
        self._keys = earlier.union(*(restrictions.keys_of(path, at) for path in paths))
        restrictions.save_findings()
        return restrictions.admit(record, restrictions.rules_of(self._keys, at, log_folder))
