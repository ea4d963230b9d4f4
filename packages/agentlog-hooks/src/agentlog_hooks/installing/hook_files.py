"""Hook files in a repository: kept out of git, safe from committed links, and removed cleanly."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from agentlog_writer.errors import ConfigError
from agentlog_writer.home.checkouts import find_git_checkout
from agentlog_writer.home.files import write_atomically
from agentlog_writer.home.git import try_git

_COMMENT = b"# added by agentlog\n"


def read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def set_excluded(root: str, file: str, excluded: bool) -> None:
    """Add or remove our rule for a file in git's exclude file, which is never committed."""
    checkout = find_git_checkout(root)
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


def refuse_committed_link(root: str, name: str) -> None:
    """Raise ConfigError if a committed symlink puts a file outside its repository.

    A symlink that the user made is followed.
    """
    path = Path(root, name)
    if path.resolve().is_relative_to(Path(root).resolve()):
        return
    steps = (Path(name), *Path(name).parents)
    links = [step.as_posix() for step in steps if Path(root, step).is_symlink()]
    if links and try_git(root, "ls-files", "--", *links):
        raise ConfigError(f"{path} leads out of the repository by a committed link; replace that")


def remove(root: str, name: str) -> None:
    """Remove a file, and the folders on the way to it that this leaves empty."""
    Path(root, name).unlink()
    with suppress(OSError):
        for folder in list(Path(name).parents)[:-1]:
            Path(root, folder).rmdir()
