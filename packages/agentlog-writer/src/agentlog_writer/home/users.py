"""Who a user is, going by git's config, and which addresses belong to the owner of a home."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import NamedTuple

from agentlog_writer.home import Home
from agentlog_writer.home.files import open_private
from agentlog_writer.home.git import try_git
from agentlog_writer.home.paths import is_local

# The longest e-mail address that there can be.
_MAX_CHARS = 254


class User(NamedTuple):
    """A person as git knows them. Either part may be unknown."""

    address: str | None = None
    name: str | None = None

    @classmethod
    def of(cls, address: str | None, name: str | None) -> User:
        """Like git, drop the spaces and brackets around each part. Each becomes one short line."""
        texts = (os.fsencode(text or "").decode("utf-8", "replace") for text in (address, name))
        return cls(*(" ".join(text.split()).strip("<> ")[:_MAX_CHARS] or None for text in texts))

    @classmethod
    def parse(cls, typed: str) -> User | None:
        """Read `address` or `Name <address>`. Return None for anything else."""
        address = r"[^\s<>@]+@[^\s<>@]+"
        found = re.fullmatch(rf"({address})|([^<>]*)<({address})>", typed.strip())
        return cls.of(found[1] or found[3], found[2]) if found else None


def config_entries(printed: bytes | None) -> list[tuple[str, str]]:
    """Return the names and values that `git config --null` printed, in order."""
    entries = (entry.partition("\n") for entry in os.fsdecode(printed or b"").split("\0") if entry)
    return [(name, value) for name, _, value in entries]


def git_user(folder: str | None, timeout: float | None = None) -> User:
    """Return git's user in a folder of this machine. If that is gone, the global config decides.

    The variables come second, for a CI job with no config: a shell that sets them for one commit
    would otherwise name the user of every session that it happens to import.
    """
    folder = folder if folder and is_local(folder) and os.path.isdir(folder) else os.sep
    printed = try_git(folder, "config", "--null", "--get-regexp", r"^user\.", timeout=timeout)
    config = dict(config_entries(printed))
    return User.of(
        config.get("user.email") or os.environ.get("GIT_AUTHOR_EMAIL"),
        config.get("user.name") or os.environ.get("GIT_AUTHOR_NAME"),
    )


def recorded_addresses(home: Home) -> set[str]:
    """Return, in lower case, each address that git has given for a session recorded here."""
    with suppress(OSError):
        return set(home.addresses.read_text("utf-8", "replace").lower().splitlines()) - {""}
    return set()


def note_address(home: Home, address: str) -> None:
    if address.lower() not in recorded_addresses(home):
        with open(open_private(home.addresses, os.O_APPEND), "ab") as file:
            file.write(f"\n{address}".encode() if file.tell() else address.encode())
