"""Claude Code: hooks in its settings, transcripts under `~/.claude/projects`."""
