"""OpenCode: a plugin in `.opencode/plugins`, sessions in its SQLite or JSON store."""
