"""The installer for every agent that loads scripts from a folder, such as plugins."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from agentlog_hooks.installing import hook_files
from agentlog_writer.errors import ConfigError
from agentlog_writer.home.checkouts import Checkout
from agentlog_writer.home.files import write_atomically
from agentlog_writer.home.git import try_git
from agentlog_writer.home.git_excludes import set_excluded

# Each of our scripts opens with a comment that begins with these words.
SIGNATURE = "Written by `agentlog init`"


class ScriptHooks(NamedTuple):
    """One agent's scripts, described as data. It provides the `Installer` protocol."""

    # Relative to the repository.
    folder: str
    names: Sequence[str]
    # Returns the script of one of those names.
    script: Callable[[str], bytes]
    own_advice: Callable[[Checkout, str], list[str]]
    # The folder among the user's own settings, whose scripts run in every folder.
    user_folder: Callable[[], Path]

    def install(self, root: str, shared: bool) -> list[str]:
        for file in self._files:
            hook_files.refuse_committed_link(root, file)
            if Path(root, file).exists() and not _is_ours(root, file):
                raise ConfigError(f"{Path(root, file)} is not agentlog's own script; rename it")
        for name, file in zip(self.names, self._files):
            script = self.script(name)
            set_excluded(root, file, not shared)
            # A linked worktree loads only its own copy. A shared one reaches it through git.
            for top in (root, *([] if shared else _worktrees_needing_a_copy(root, file))):
                path = Path(top, file)
                if not path.exists() or (_is_ours(top, file) and content(top, file) != script):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    write_atomically(path, script, 0o644)
        return self._files

    def uninstall(self, root: str) -> list[str]:
        files = self.installed(root)
        for file in self._files:
            for top in (root, *_worktrees_needing_a_copy(root, file)):
                if _is_ours(top, file):
                    hook_files.remove_file(top, file)
            set_excluded(root, file, False)
        return files

    def installed(self, root: str) -> list[str]:
        return [file for file in self._files if _is_ours(root, file)]

    def advice(self, checkout: Checkout, cwd: str) -> list[str]:
        if not self.installed(checkout.top):
            return ["it loads no hooks in this worktree; run agentlog init again"]
        return self.own_advice(checkout, cwd)

    def for_user(self) -> tuple[ScriptHooks, str]:
        folder = self.user_folder()
        return self._replace(folder=folder.name, own_advice=lambda *_: []), str(folder.parent)

    @property
    def _files(self) -> list[str]:
        return [f"{self.folder}/{name}" for name in self.names]


def content(top: str, file: str) -> bytes:
    """Return an installed script, which git may have checked out with other line ends."""
    return hook_files.read(Path(top, file)).replace(b"\r\n", b"\n")


def _is_ours(top: str, file: str) -> bool:
    return content(top, file).lstrip(b"/# ").startswith(SIGNATURE.encode())


def _worktrees_needing_a_copy(root: str, file: str) -> list[str]:
    """Return the linked worktrees in which git does not track a file."""
    if not Path(root, ".git", "worktrees").is_dir():
        return []
    listing = os.fsdecode(try_git(root, "worktree", "list", "--porcelain") or b"")
    tops = re.findall(r"^worktree (.+)$", listing, re.MULTILINE)[1:]
    return [top for top in tops if try_git(top, "ls-files", file) == b""]
