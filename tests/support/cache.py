"""A folder outside the checkout for what is slow to install or build, shared by every clone."""

import os
import shutil
import subprocess
from pathlib import Path

import portalocker

LONGEST_BUILD_SECONDS = 1800


def cache_folder():
    """Return `AGENTLOG_DEV_CACHE`, or `agentlog-dev` in the user's cache folder."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("AGENTLOG_DEV_CACHE") or user_cache / "agentlog-dev")


# Read at import: tests move HOME, and the cache and the installers' settings must not follow.
CACHE = cache_folder()
DEVELOPER_ENV = dict(os.environ)

# False during a test that is not marked `client`, so that the default run downloads nothing large.
is_open = True


def cached(name, build):
    """Return the cache's folder `name`, calling `build(folder)` first unless it is complete."""
    assert is_open, f"a test that needs {name} must be marked `client`"
    folder = CACHE / name
    done = folder / ".complete"
    if done.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with portalocker.Lock(f"{folder}.lock", timeout=LONGEST_BUILD_SECONDS):
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            done.touch()
    return folder


def run_installer(*command, cwd=None):
    """Run a package tool with the developer's own registry settings; raise with its output."""
    command = [str(part) for part in command]
    done = subprocess.run(command, cwd=cwd, env=DEVELOPER_ENV, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
