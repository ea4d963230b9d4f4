"""Hook files in a repository: safe from committed links, and removed cleanly."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from agentlog_writer.errors import ConfigError
from agentlog_writer.home.git import try_git


def read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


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
