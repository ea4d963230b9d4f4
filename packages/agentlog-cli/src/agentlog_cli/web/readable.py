"""Which files on disk the page may read. An address or a log can name any path."""

from __future__ import annotations

import os

from agentlog_format.layout import FOLDER
from agentlog_query.errors import NotFoundError
from agentlog_query.history import History
from agentlog_query.provenance.paths import Location
from agentlog_writer.home.checkouts import find_checkout
from agentlog_writer.home.git import try_git
from agentlog_writer.home.repositories import all_repositories
from agentlog_writer.privacy.secret_files.names import is_secret_file


class NotReadableError(NotFoundError):
    """Raised for a file that the page does not open. Its logged changes can still be shown."""


def readable_location(history: History, root: str, path: str) -> Location:
    """Return a file of a repository that the user has used agentlog in, or is serving from."""
    checkout = find_checkout(history.home, os.getcwd())
    if not (checkout and checkout.root == root):
        is_known = any(repository.root == root for repository in all_repositories(history.home))
        checkout = find_checkout(history.home, root) if is_known else None
    if not (checkout and checkout.root == root):
        raise NotReadableError(
            "the page opens files only in repositories that it knows; run `agentlog init` or"
            " `agentlog serve` in this one"
        )
    # Checked before the disk is touched: merely looking at a Windows share signs in to it.
    is_relative = not (os.path.isabs(path) or os.path.splitdrive(path)[0] or "\0" in path)
    real = os.path.realpath(os.path.join(checkout.top, path)) if is_relative else ""
    top = os.path.join(checkout.top, "")
    if not real.startswith(top):
        raise NotReadableError("this file is outside its repository, so the page does not open it")
    inside = real.removeprefix(top).replace(os.sep, "/")
    is_internal = {".git", FOLDER} & set(inside.lower().split("/"))
    if is_internal or is_secret_file(inside) or is_secret_file(path):
        raise NotReadableError("this file may hold secrets, so the page does not open it")
    if not (history.has_logged_change(root, inside) or _is_tracked(checkout.top, inside)):
        raise NotReadableError("the page opens only files that git tracks or a session changed")
    return Location(checkout, inside)


def _is_tracked(top: str, path: str) -> bool:
    return bool(try_git(top, "ls-files", "--", f":(literal){path}"))
