"""Sharing sessions through a remote. These modules decide what goes, and `git` carries it."""
