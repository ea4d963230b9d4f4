"""The names in `index_state` under which a command that is killed leaves work for the next."""

# The digests of the home folder's lists, as of when the warehouse last followed them.
REMOVALS = "removals"
MOVES = "moves"
# As JSON: the sessions being forgotten or redacted, and the logs that could not be changed.
FORGETTING = "forgetting"
REDACTING = "redacting"
UNERASED = "unerased"
# What it still takes to clear deleted rows from the disk.
PURGE = "purge"
# Set once model labels were looked for in the warehouses that were set aside.
SALVAGED = "salvaged"
# As JSON: the names of the logs with new damage, which `sync` restores from the transcripts.
DAMAGED_LOGS = "damaged logs"
# When the machine had started, in epoch seconds, as of the last check for such damage.
MACHINE_STARTED = "machine started"
# The `RULES_VERSION` that made the rows.
RULES = "rules"

# Raise it when the same logs should give other rows. The next command then indexes them again.
RULES_VERSION = 2

UNFINISHED = (FORGETTING, REDACTING, UNERASED, PURGE)
