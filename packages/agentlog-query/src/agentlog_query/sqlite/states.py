"""The names of the values in `index_state`."""

# The stamps of files in the home folder, as of when the warehouse last followed them.
LABELS = "labels"
REMOVALS = "removals"
MOVES = "moves"
# Work that a killed command leaves for the next.
# As JSON: the sessions being forgotten or redacted, and the logs that could not be changed.
FORGETTING = "forgetting"
REDACTING = "redacting"
UNERASED = "unerased"
# What it still takes to clear deleted rows from the disk.
PURGE = "purge"
# As JSON: the names of the logs with new damage, which `sync` restores from the transcripts.
DAMAGED_LOGS = "damaged logs"
# When the machine had started, in epoch seconds, as of the last check for such damage.
MACHINE_STARTED = "machine started"
# The `RULES_VERSION` that made the rows.
RULES = "rules"

UNFINISHED = (FORGETTING, REDACTING, UNERASED, PURGE)
