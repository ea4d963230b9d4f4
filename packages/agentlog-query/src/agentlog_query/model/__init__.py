"""One session's records in, its rows out. Nothing here touches a database or a disk."""
