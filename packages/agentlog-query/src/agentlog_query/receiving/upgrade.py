"""The one-time step for archives among the logs, which releases before 0.3 read by themselves.

Those releases copied each session of an archive into an ordinary log, and such logs stay as they
are. This step imports the archives that they had not got to.
"""

from __future__ import annotations

from contextlib import suppress

from agentlog_query.receiving.archives import UnreadableArchiveError
from agentlog_query.receiving.importing import Importer
from agentlog_query.sqlite import states
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.index.received import TrackedFiles
from agentlog_query.sqlite.waiting_archives import note_imported, waiting_archives
from agentlog_writer.home.users import User


def import_old_archives(warehouse: Database) -> None:
    """Every folder must have been indexed, which lists its archives."""
    for path in waiting_archives(warehouse):
        # One that cannot be read stays on the list, and `status` names it.
        with suppress(OSError, UnreadableArchiveError):
            status = path.stat()
            unpacked_as = warehouse.state(f"archive {path.as_uri()}")
            if unpacked_as == f"{status.st_size} {status.st_mtime_ns}":
                note_imported(warehouse.home, path)
            else:
                # Anyone can have committed it, so its sessions are not taken for this user's.
                user = User() if path.name in TrackedFiles(path.parent) else None
                Importer(warehouse, str(path), user).import_file(path)
    with warehouse.writing() as db:
        db.execute("DELETE FROM index_state WHERE name LIKE 'archive file:%'")
        warehouse.set_state(states.OLD_ARCHIVES, None)
