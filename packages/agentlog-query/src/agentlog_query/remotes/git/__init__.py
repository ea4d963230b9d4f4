"""Pushing and pulling sessions through a git remote. `_layout` describes what the remote holds."""
