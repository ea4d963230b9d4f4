"""Skip a test for want of a program, except in CI, where every test must run."""

import os
import shutil

import pytest

from support.cache import DEVELOPER_ENV


def unavailable(reason):
    """Skip the running test, or fail it when `CI` is set."""
    if DEVELOPER_ENV.get("CI", "").lower() in ("true", "1"):
        pytest.fail(f"{reason} (in CI this test must run)", pytrace=False)
    pytest.skip(reason)


def find_program(name):
    """Return the path of one of the developer's programs, or None."""
    # Debian keeps `ip` in a folder that is on root's PATH only.
    return shutil.which(name, path=DEVELOPER_ENV["PATH"] + os.pathsep + "/usr/sbin")


def need_program(name):
    """Return the path of a program that the running test cannot do without."""
    return find_program(name) or unavailable(f"needs {name}, which is not on PATH")
