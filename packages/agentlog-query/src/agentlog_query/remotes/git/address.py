"""What a remote's name or address means in a checkout, and the git settings for reaching it."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field

from agentlog_query.errors import RemoteError
from agentlog_writer.home.checkouts import project_address
from agentlog_writer.home.files import abbreviate_home, file_key
from agentlog_writer.home.git import run_git

Setting = tuple[str, str]

_URL_KEY = r"remote\..+\.url"
# Git takes an address for a folder unless it has a colon before its first slash.
_HAS_HOST = r"(?![A-Za-z]:[/\\])[^/]*:"
# In ssh://git@host, the name is an account's. In https://TOKEN@host, it is a secret.
_CREDENTIALS = r"(?<=://)(?:(?<!ssh://)\S*|[^\s/]*:\S*)@|\?[^\s']*=[^\s']*"


@dataclass(frozen=True)
class GitRemote:
    # The remote's name or, if it has none, its address.
    name: str
    # It may hold credentials, so it reaches git through the environment and is never shown.
    url: str = field(repr=False)
    # The checkout that git runs in, since a setting may name a program by a relative path.
    folder: str
    settings: list[Setting] = field(repr=False)

    @property
    def address(self) -> str:
        return without_credentials(self.url)

    @property
    def key(self) -> str:
        """Return a file name that is the same for a repository's ssh and https addresses."""
        return file_key(project_address(self.address) or self.address)

    @property
    def label(self) -> str:
        """Return what messages call it."""
        return abbreviate_home(without_credentials(self.name))


def find_remote(typed: str, top: str, cwd: str, *, for_push: bool) -> GitRemote:
    """Return the remote that `git push` or `git fetch` would use for a name or an address."""
    settings = parse_settings(run_git(top, "config", "--list", "-z"))
    push_urls = [value for key, value in settings if key == f"remote.{typed}.pushurl" and for_push]
    urls = push_urls or [value for key, value in settings if key == f"remote.{typed}.url"]
    given = urls[0] if urls else typed
    rules = ("pushinsteadof", "insteadof") if for_push and not push_urls else ("insteadof",)
    url = next(filter(None, (_rewritten(given, rule, settings) for rule in rules)), given)
    if not re.match(_HAS_HOST, url):
        url = os.path.realpath(os.path.join(top if urls else cwd, os.path.expanduser(url)))
        if not (urls or re.search(r"[/\\]", typed) or (typed and os.path.isdir(url))):
            names = sorted({key[7:-4] for key, _ in settings if re.fullmatch(_URL_KEY, key)})
            advice = f"give one of {', '.join(names)}" if names else "add it with `git remote add`"
            raise RemoteError(
                f"there is no git remote {typed!r} here; {advice}, or give an address"
            )
    return GitRemote(typed if urls else url, url, top, settings)


def parse_settings(listed: bytes) -> list[Setting]:
    """Read the output of `git config --list -z`. A key without a value means true."""
    entries = (entry.partition("\n") for entry in os.fsdecode(listed).split("\0") if entry)
    return [(key, value if has_value else "true") for key, has_value, value in entries]


def without_credentials(text: str) -> str:
    """Return an address, or a message that quotes one, without its password or token."""
    return re.sub(_CREDENTIALS, "", text)


def _rewritten(url: str, rule: str, settings: list[Setting]) -> str | None:
    """Apply the `url.<base>.insteadOf` or `pushInsteadOf` with the longest match, as git does."""
    matches = [
        (prefix, key.removeprefix("url.").removesuffix(f".{rule}"))
        for key, prefix in settings
        if key.startswith("url.") and key.endswith(f".{rule}") and url.startswith(prefix)
    ]
    if not matches:
        return None
    prefix, base = max(matches, key=lambda match: len(match[0]))
    return base + url.removeprefix(prefix)
