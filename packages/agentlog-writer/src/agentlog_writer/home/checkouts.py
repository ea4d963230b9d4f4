"""Which repository a folder belongs to, read from the files git keeps."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Optional

from agentlog_format.layout import FOLDER
from agentlog_writer.home import Home
from agentlog_writer.home.moves import all_moves, moved_path
from agentlog_writer.home.paths import absolute, is_absolute, on_disk, real_path

_WORKTREES = os.sep.join(("", ".git", "worktrees", ""))


class Checkout(NamedTuple):
    """`top` is the working tree a folder is in; `root` the main checkout, which holds the logs."""

    root: str
    top: str
    common_git_dir: str | None = None


class CheckoutState(NamedTuple):
    """The facts that decide a checkout's project, as far as git's files show them."""

    # As `host/path`, or the real path of a repository on this machine.
    origin: Optional[str]
    # When it was created or cloned, in epoch ms, or 0 if nothing shows that.
    created_at: int
    has_commits: bool


def find_checkout(home: Home, folder: str | os.PathLike[str]) -> Checkout | None:
    """Return the nearest git checkout, or folder with `.agentlog/`, at or above `folder`."""
    for top in _upwards(folder):
        if checkout := _git_checkout_at(top):
            return _after_move(home, checkout) if checkout.root != top else checkout
        ours = os.path.join(top, FOLDER)
        if os.path.isdir(ours) and not is_home_folder(home, ours):
            return Checkout(top, top)
    return None


def find_git_checkout(folder: str | os.PathLike[str]) -> Checkout | None:
    """Return the nearest checkout at or above `folder`, going by git's files alone."""
    return next(filter(None, map(_git_checkout_at, _upwards(folder))), None)


def _upwards(folder: str | os.PathLike[str]) -> Iterator[str]:
    """Yield a local folder's real path, then each folder above it."""
    if "\0" not in os.fspath(folder):
        current, name = on_disk(folder), "."
        while name:
            yield current
            current, name = os.path.split(current)


def _git_checkout_at(top: str) -> Checkout | None:
    dot_git = os.path.join(top, ".git")
    if os.path.isdir(dot_git):
        return Checkout(top, top, dot_git)
    return _linked_checkout(top) if os.path.isfile(dot_git) else None


def _after_move(home: Home, worktree: Checkout) -> Checkout:
    """Find a worktree's main checkout even if that has moved and git was not told."""
    if os.path.isdir(own_git_dir(worktree.top)):
        return worktree
    linked_at = os.stat(os.path.join(worktree.top, ".git")).st_mtime_ns // 1_000_000
    root = moved_path(worktree.root, linked_at, all_moves(home))
    return Checkout(root, worktree.top, os.path.join(root, ".git"))


def is_home_folder(home: Home, folder: str) -> bool:
    """Tell whether a `.agentlog` folder is the user's own rather than a repository's."""
    homes = (str(home.path), os.path.expanduser(f"~/{FOLDER}"))
    return on_disk(folder) in map(on_disk, homes)


def own_git_dir(top: str) -> str:
    """Return where git keeps what belongs to one working tree alone, if it has such a folder."""
    dot_git = os.path.join(top, ".git")
    named = _read_git_file(dot_git).removeprefix("gitdir:").strip()
    return os.path.join(top, named) if named else dot_git


def _linked_checkout(top: str) -> Checkout:
    """A linked worktree or a submodule: `.git` is a file that names the real folder."""
    git_dir = own_git_dir(top)
    main, is_worktree, _ = git_dir.replace("/", os.sep).rpartition(_WORKTREES)
    if is_worktree and not os.path.isdir(git_dir):
        root = on_disk(main)
        return Checkout(root, top, os.path.join(root, ".git"))
    common = on_disk(
        os.path.join(git_dir, _read_git_file(os.path.join(git_dir, "commondir")).strip())
    )
    parent, name = os.path.split(common)
    # A submodule, or a worktree of a bare repository, has no main checkout but itself.
    return Checkout(parent if name == ".git" else top, top, common)


def linked_worktrees(checkout: Checkout) -> list[str]:
    """Return the worktrees that git lists for a repository, whether or not they still exist."""
    entries = Path(checkout.common_git_dir or os.devnull).glob("worktrees/*/gitdir")
    named = ((entry.parent, _read_git_file(str(entry)).strip()) for entry in entries)
    return [os.path.dirname(on_disk(folder / path)) for folder, path in named if path]


def project_address(url: str) -> str | None:
    """Return one spelling for all URLs of a remote repository. It holds no credentials."""
    if is_absolute(path := url.removeprefix("file://")):
        return absolute(path).removesuffix(".git").rstrip("/")
    address = _host_and_path(url)
    return address and address.lower()


def has_same_path(one: str | None, other: str | None) -> bool:
    """Tell whether two addresses differ at most in their host, for which ssh allows aliases."""
    return len({(address or "").lower().partition("/")[2] for address in (one, other)}) == 1


def origin_of(checkout: Checkout | None) -> str | None:
    """Return the `project_address` of the origin, which may be a local folder."""
    return project_address((checkout and _origin_url(checkout)) or "")


def checkout_state(home: Home, root: str) -> CheckoutState | None:
    """Return the state of the main checkout at `root`, or None if that folder is not one."""
    checkout = find_checkout(home, root) if os.path.isdir(root) else None
    if not (checkout and checkout.root == root):
        return None
    if not (git_dir := checkout.common_git_dir):
        return CheckoutState(None, 0, has_commits=False)
    url, created_at = (_origin_url(checkout) or "").removeprefix("file://"), 0
    origin = project_address(url)
    if url and (is_absolute(url) or ":" not in url):
        origin = real_path(absolute(url, root)).removesuffix("/.git")
    with suppress(OSError):
        # Git writes this file once, as it creates the repository.
        created_at = os.stat(os.path.join(git_dir, "description")).st_mtime_ns // 1_000_000
    has_commits = True
    with suppress(OSError):
        has_branches = bool(os.listdir(os.path.join(git_dir, "refs", "heads")))
        has_commits = has_branches or os.path.exists(os.path.join(git_dir, "packed-refs"))
    return CheckoutState(origin, created_at, has_commits)


def refs_stamp(home: Home, root: str) -> str:
    """Return a text that differs once a checkout has new commits. Git replaces a ref's file."""
    checkout = find_checkout(home, root)
    if not (checkout and (git_dir := checkout.common_git_dir)):
        return ""
    paths = [os.path.join(git_dir, name) for name in ("packed-refs", "reftable", "logs/HEAD")]
    paths += (folder for folder, _, _ in os.walk(os.path.join(git_dir, "refs")))
    modified = size = 0
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            modified, size = modified + status.st_mtime_ns, size + status.st_size
    return f"{modified} {size}"


def _origin_url(checkout: Checkout) -> str | None:
    """Return the origin as git's config has it, which may include credentials."""
    if not checkout.common_git_dir:
        return None
    config = _read_git_file(os.path.join(checkout.common_git_dir, "config"))
    url = re.search(r'\[remote "origin"\][^\[]*?^\s*url\s*=\s*(\S+)', config, re.MULTILINE)
    return url[1] if url else None


def remote_of(checkout: Checkout) -> str | None:
    """Return the origin as `host/path`: the same for every clone, and free of credentials."""
    return _host_and_path(_origin_url(checkout) or "")


def _host_and_path(url: str) -> str | None:
    """Return a git URL as `host/path`, or None if it names no host."""
    address = re.fullmatch(
        r"(?!file:)(?:\w+://)?(?:[^/]*@)?(\w[\w.-]+)(?::\d+(?=/))?[:/]/*(.+?)(?:\.git)?/*", url
    )
    return f"{address[1].lower()}/{address[2]}" if address else None


def _read_git_file(path: str) -> str:
    """Return a small file's text, or "" if it cannot be read."""
    try:
        with open(path, encoding="utf-8", errors="replace") as stream:
            return stream.read()
    except OSError:
        return ""
