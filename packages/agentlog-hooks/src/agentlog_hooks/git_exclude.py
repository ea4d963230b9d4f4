"""Keeping hook files out of git, through the exclude file that is never committed."""

from __future__ import annotations

from pathlib import Path

from agentlog_writer.checkouts import find_checkout
from agentlog_writer.files import write_atomically

_COMMENT = b"# added by agentlog\n"


def set_excluded(root: str, file: str, excluded: bool) -> None:
    """Add or remove our rule for a file, given relative to the repository's root."""
    checkout = find_checkout(root)
    if not (checkout and checkout.common_git_dir):
        return
    path = Path(checkout.common_git_dir, "info", "exclude").resolve()
    rules = path.read_bytes() if path.exists() else b""
    rule = _COMMENT + f"/{file}\n".encode()
    if excluded and rule not in rules:
        separator = b"\n" if rules and not rules.endswith(b"\n") else b""
        write_atomically(path, rules + separator + rule, 0o644)
    elif not excluded and rule in rules:
        write_atomically(path, rules.replace(rule, b""))
