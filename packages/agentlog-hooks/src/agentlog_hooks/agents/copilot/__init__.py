"""Copilot CLI: a hook file of our own, transcripts under `~/.copilot/session-state`."""
