"""People and agents edit real code in a git repository. Each line's author is known."""
