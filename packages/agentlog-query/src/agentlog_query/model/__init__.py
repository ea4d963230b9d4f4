"""One session's records in, its rows out. Nothing here touches a database or a disk.

Start at `session_rows`, which does all of it in one call.
"""

# Raise it when the same logs should give other rows. The next command then indexes them again.
RULES_VERSION = 4
