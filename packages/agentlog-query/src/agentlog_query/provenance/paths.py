"""Finding the file that a user's typed path names."""

from __future__ import annotations

import os
from typing import NamedTuple

from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import Checkout, find_checkout


class Location(NamedTuple):
    """A file, which need not exist, by its path from the top of its checkout."""

    checkout: Checkout
    path: str

    @property
    def absolute(self) -> str:
        return os.path.join(self.checkout.top, *self.path.split("/"))


def locate(home: Home, typed: str, cwd: str) -> Location:
    """Return the file that a typed path names: from `cwd`, or else from the top of its checkout."""
    absolute = os.path.realpath(os.path.join(cwd, os.path.expanduser(typed)))
    if not os.path.exists(absolute) and not typed.startswith(("./", "../")):
        around = find_checkout(home, cwd)
        if around and os.path.exists(from_top := os.path.join(around.top, typed)):
            absolute = os.path.realpath(from_top)
    folder = os.path.dirname(absolute)
    checkout = find_checkout(home, absolute) or Checkout(folder, folder)
    return Location(checkout, os.path.relpath(absolute, checkout.top).replace(os.sep, "/"))
