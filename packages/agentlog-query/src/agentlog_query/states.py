"""The names in `index_state` under which a command that is killed leaves work for the next."""

# The digests of the home folder's lists, as of when the warehouse last followed them.
REMOVALS = "removals"
MOVES = "moves"
# The sessions that are being redacted, and the logs that could not be changed, as JSON.
REDACTING = "redacting"
UNERASED = "unerased"
# What it still takes to clear deleted rows from the disk.
PURGE = "purge"
# Set once model labels were looked for in the warehouses that were set aside.
SALVAGED = "salvaged"

UNFINISHED = (REDACTING, UNERASED, PURGE)
