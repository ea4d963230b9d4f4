"""Our rules in git's exclude file, which is never committed and so holds on every branch."""

from __future__ import annotations

from pathlib import Path

from agentlog_writer.home.checkouts import find_git_checkout
from agentlog_writer.home.files import write_atomically

_COMMENT = b"# added by agentlog\n"


def set_excluded(root: str, pattern: str, excluded: bool) -> None:
    """Add or remove our rule for a path or pattern, which starts from the top of the repository."""
    checkout = find_git_checkout(root)
    if not (checkout and checkout.common_git_dir):
        return
    path = Path(checkout.common_git_dir, "info", "exclude").resolve()
    rules = path.read_bytes() if path.exists() else b""
    rule = _COMMENT + f"/{pattern}\n".encode()
    if excluded and rule not in rules:
        separator = b"\n" if rules and not rules.endswith(b"\n") else b""
        write_atomically(path, rules + separator + rule, 0o644)
    elif not excluded and rule in rules:
        write_atomically(path, rules.replace(rule, b""))
