"""Reports over many sessions, outlines of one, and the user's own SQL."""
