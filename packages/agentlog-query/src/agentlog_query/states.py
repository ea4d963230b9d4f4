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

UNFINISHED = (FORGETTING, REDACTING, UNERASED, PURGE)
