"""The history of files: which sessions changed them, and why."""
