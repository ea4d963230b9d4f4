"""Restrictions for a writer that gets one record at a time, and cannot look ahead."""

from __future__ import annotations

from agentlog_format import Record, UserMsg
from agentlog_format.times import to_ms
from agentlog_writer.appending.used_paths import used_paths
from agentlog_writer.home.paths import absolute
from agentlog_writer.home.restrictions import NONE, Restrictions


class CurrentTurn:
    """Applies a repository's rules to the rest of a turn, from the record that first uses it."""

    def __init__(self) -> None:
        self._keys = NONE

    def admits(
        self, record: Record, restrictions: Restrictions, folder: str, log_folder: str = ""
    ) -> bool:
        """Withhold in place from the next record of a session in `folder`, and say if any is left.

        Give `log_folder` if the log is not kept for that folder's repository.
        """
        at, folder = to_ms(record.t), absolute(folder)
        used = used_paths(record, folder)
        earlier = NONE if type(record) is UserMsg else self._keys
        paths = (folder, log_folder or folder, *used.certain, *used.named)
        self._keys = earlier.union(*(restrictions.keys_of(path, at) for path in paths))
        return restrictions.admit(
            record, restrictions.rules_of(self._keys, at, log_folder or folder)
        )
