"""The values in `index_state`, which tell whether the warehouse is up to date.

Each thing that the warehouse depends on has a stamp: a short text that is cheap to get, and differs
after any change. `index_state` keeps the stamp that each had when it was last applied, so there is
work to do wherever the two differ. A log folder's stamp is in `log_folders`.
"""

from __future__ import annotations

from collections.abc import Callable

from agentlog_query.model import RULES_VERSION
from agentlog_writer.home import Home
from agentlog_writer.home.files import file_stamp
from agentlog_writer.home.removals import removals_digest
from agentlog_writer.home.sources import received_digest

# The stamps of files in the home folder.
LABELS = "labels"
REMOVALS = "removals"
MOVES = "moves"
# Named like a log folder's state, so that `index_again` clears it too.
RECEIVED = "folder received"
PROJECTS = "projects"
# Work that a killed command leaves for the next.
# As JSON: the sessions being forgotten or redacted, and the logs that could not be changed.
FORGETTING = "forgetting"
REDACTING = "redacting"
UNERASED = "unerased"
# Set by the migration from release 0.2, until the archives among the logs are imported.
OLD_ARCHIVES = "old archives"
# The next step in clearing deleted rows from the disk: see `purge_deleted_bytes`.
PURGE = "purge"
# Differs after each time that text was erased, so that an open page can drop it too.
LAST_ERASURE = "last erasure"
# As JSON: the names of the logs with new damage, which `sync` restores from the transcripts.
DAMAGED_LOGS = "damaged logs"
# As JSON: the folders of the sources that are indexed, by which one that is deleted is noticed.
SOURCES = "sources"
# As JSON: the sessions that lost a received log, whose model labels may have to go too.
DROPPED = "dropped"
# When the machine had started, in epoch seconds, as of the last check for such damage.
MACHINE_STARTED = "machine started"
# How the names of the states begin that say what was searched for ties to a project.
SEARCHED = "searched "
# The `RULES_VERSION` that made the rows.
RULES = "rules"


# For each state, the value that it has when there is nothing to do.
STAMPS: dict[str, Callable[[Home], str | None]] = {
    LABELS: lambda home: file_stamp(home.labels),
    MOVES: lambda home: file_stamp(home.moves),
    PROJECTS: lambda home: file_stamp(home.projects),
    REMOVALS: removals_digest,
    RECEIVED: received_digest,
    RULES: lambda home: str(RULES_VERSION),
    # Work that a command has begun is done once its state is empty again.
    **dict.fromkeys((FORGETTING, REDACTING, UNERASED, OLD_ARCHIVES, PURGE), lambda home: None),
}
