"""Seeded histories in the forms of the agents other than Claude Code, which has `corpus`.

Each module's `write_history(home, megabytes, seed)` returns the bytes that it wrote. The fields are
the real clients'; the sizes of texts and the mix of tools are estimates.
"""
