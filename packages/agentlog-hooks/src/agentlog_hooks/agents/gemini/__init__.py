"""Gemini CLI: hooks in its settings, chats under `~/.gemini/tmp`."""
