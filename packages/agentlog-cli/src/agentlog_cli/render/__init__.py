"""Sessions as text, Markdown and HTML."""
