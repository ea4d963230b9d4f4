"""Running git, without changing a repository or running any of its programs."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable, Mapping

from agentlog_writer.errors import AgentlogError

_TIMEOUT_SECONDS = 20
# An empty value, because git before 2.35 would run a monitor named "false". No protocol is
# allowed, because a partial clone would fetch the objects that it lacks.
_SETTINGS = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", "protocol.allow=never")


class GitError(AgentlogError):
    """Raised when git is missing, slow or refuses. The message is safe to log."""


def is_binary(content: bytes) -> bool:
    """Git calls a file binary if it has a NUL this early."""
    return b"\0" in content[:8000]


def git_environment() -> dict[str, str]:
    """Return our environment without git's variables: in a git hook they name another index."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith("GIT_CONFIG_")
    }
    # Into a pipe, git would flush after every commit that it lists.
    return {**inherited, "GIT_NO_LAZY_FETCH": "1", "GIT_FLUSH": "0"}


def run_git(
    folder: str,
    *arguments: str,
    settings: Iterable[str] = (),
    stdin: bytes = b"",
    variables: Mapping[str, str] | None = None,
    exit_codes: Container[int] = (0,),
    timeout: float | None = None,
) -> bytes:
    """Return what a git command prints. Raise GitError unless it ends with one of `exit_codes`."""
    import subprocess

    timeout = timeout or _TIMEOUT_SECONDS
    options = [word for setting in (*_SETTINGS, *settings) for word in ("-c", setting)]
    try:
        done = subprocess.run(
            ["git", "-C", folder, "--no-optional-locks", *options, *arguments],
            input=stdin,
            capture_output=True,
            env={**git_environment(), **(variables or {})},
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise GitError(f"git {arguments[0]} took over {timeout} s") from None
    except OSError:
        raise GitError("git could not be run") from None
    if done.returncode not in exit_codes:
        raise GitError(f"git {arguments[0]} failed")
    return done.stdout


def is_ignored(root: str, path: str) -> bool:
    """Tell whether git would leave a file out of a commit. One that it tracks is not ignored."""
    return try_git(root, "check-ignore", "-q", path) is not None


def try_git(
    folder: str, *arguments: str, settings: Iterable[str] = (), timeout: float | None = None
) -> bytes | None:
    """Return what a git command prints, or None if it fails or git is missing."""
    try:
        return run_git(folder, *arguments, settings=settings, timeout=timeout)
    except GitError:
        return None
