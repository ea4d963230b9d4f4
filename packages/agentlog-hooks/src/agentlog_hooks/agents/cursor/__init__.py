"""Cursor, in its editor and on its command line."""
