"""Finding logs that lost data while their size and time stayed the same, as in a power cut."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path

from agentlog_format.layout import repository_sessions
from agentlog_query.sqlite import states
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.log_folders import index_again

# How far two estimates of one start of the machine can differ.
_TOLERANCE_SECONDS = 10


def check_logs_after_restart(warehouse: Database) -> None:
    """If the machine has restarted since the last check, check the logs written in between."""
    started, last = int(time.time() - time.monotonic()), warehouse.state(states.MACHINE_STARTED)
    if last is None or abs(started - int(last)) > _TOLERANCE_SECONDS:
        check_logs(warehouse, written_after=min(int(last or 0), started))
        warehouse.set_state(states.MACHINE_STARTED, str(started))


def check_logs(warehouse: Database, written_after: int = 0) -> None:
    """Have `refresh` read again each log whose end is no longer what was indexed."""
    from agentlog_format.jsonl import checksum_before
    from agentlog_query.sqlite.index.copies import compare_with_original_again

    rows = warehouse.db.execute(
        "SELECT path, repo_root, indexed_bytes, checksum FROM log_file WHERE modified_ns >= ?",
        (written_after * 10**9,),
    )
    for path, root, indexed_bytes, checksum in rows.fetchall():
        copy = warehouse.home.path / path
        with suppress(FileNotFoundError):
            if root and _ends_in_zeros(repository_sessions(root) / copy.name):
                compare_with_original_again(copy)
                index_again(warehouse)
            with copy.open("rb") as stream:
                has_changed = checksum_before(stream, indexed_bytes) != checksum
            if has_changed:
                warehouse.db.execute("UPDATE log_file SET modified_ns = 0 WHERE path = ?", (path,))
                index_again(warehouse)


def _ends_in_zeros(path: Path) -> bool:
    with suppress(OSError):
        # A commit can put a link to anything here.
        if not path.is_symlink():
            with path.open("rb") as stream:
                stream.seek(-1, os.SEEK_END)
                return stream.read(1) == b"\0"
    return False
