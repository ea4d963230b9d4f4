"""Our plugin in a repository's `.opencode` folder."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path
from typing import Any

from agentlog_hooks.agents.opencode import store
from agentlog_hooks.installing import hook_files
from agentlog_hooks.installing.launcher import printed_version
from agentlog_hooks.installing.mcp_servers import JsonServers, McpServer, ServerCommand
from agentlog_writer.errors import ConfigError
from agentlog_writer.home.checkouts import Checkout
from agentlog_writer.home.files import write_atomically
from agentlog_writer.home.git import try_git
from agentlog_writer.home.git_excludes import set_excluded

_PLUGIN = ".opencode/plugins/agentlog.js"
_SIGNATURE = b"// Written by `agentlog init`"
_EXPORT = b'export default { id: "agentlog", server, setup }'
# Earlier releases do not start at all with the export above, and 2.x ignores this one.
_EARLY_EXPORT = b"export const Agentlog = server"
_FIRST_WITH_DEFAULT_EXPORT = (1, 18, 29)
_VERSION_SECONDS = 20


class _PluginInstaller:
    def install(self, root: str, shared: bool) -> list[str]:
        hook_files.refuse_committed_link(root, _PLUGIN)
        path = Path(root, _PLUGIN)
        if path.exists() and not self.installed(root):
            raise ConfigError(f"{path} is not agentlog's own plugin; rename it")
        source = Path(__file__).with_name("plugin.js").read_bytes()
        if (version := _client_version()) and version < _FIRST_WITH_DEFAULT_EXPORT:
            source = source.replace(_EXPORT, _EARLY_EXPORT)
        set_excluded(root, _PLUGIN, not shared)
        # A linked worktree loads only its own copy. A shared one reaches it through git.
        for top in (root, *([] if shared else _worktrees_needing_a_copy(root))):
            path = Path(top, _PLUGIN)
            if not path.exists() or (self.installed(top) and _content(top) != source):
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, source, 0o644)
        return [_PLUGIN]

    def uninstall(self, root: str) -> list[str]:
        files = self.installed(root)
        for top in filter(self.installed, (root, *_worktrees_needing_a_copy(root))):
            hook_files.remove_file(top, _PLUGIN)
        set_excluded(root, _PLUGIN, False)
        return files

    def installed(self, root: str) -> list[str]:
        return [_PLUGIN] if _content(root).startswith(_SIGNATURE) else []

    def advice(self, checkout: Checkout, cwd: str) -> list[str]:
        if not self.installed(checkout.top):
            return ["it loads no plugin in this worktree; run agentlog init again"]
        lines = []
        is_early = _EARLY_EXPORT in _content(checkout.top)
        folders = (Path(checkout.top, ".opencode"), store.config_folder(store.location(None)))
        may_stall = not os.environ.get("npm_config_offline") and not all(  # noqa: SIM112
            (folder / "node_modules").is_dir() for folder in folders
        )
        # Asking the client takes up to a second.
        version = _client_version() if is_early or may_stall else None
        if is_early and version and version >= (2,):
            lines.append("the plugin was written for an earlier release; run agentlog init again")
        if may_stall and not (version and version >= (2,)):
            lines.append(
                "with any plugin, 1.x waits 70 s for npm when offline;"
                " start it once online, or set npm_config_offline=true"
            )
        return lines


def _server_entry(command: ServerCommand) -> dict[str, Any]:
    variables = command.variables("environment")
    return {"type": "local", "command": [command.program, "mcp"], **variables}


INSTALLER = _PluginInstaller()
# 2.x reads this form too. It is merged with any `opencode.json` at the top of the repository.
MCP_SERVER = McpServer(".opencode/opencode.json", _server_entry, JsonServers("mcp", ("$schema",)))


def _content(top: str) -> bytes:
    return hook_files.read(Path(top, _PLUGIN)).replace(b"\r\n", b"\n")


def _worktrees_needing_a_copy(root: str) -> list[str]:
    """Return the linked worktrees in which git does not track the plugin."""
    if not Path(root, ".git", "worktrees").is_dir():
        return []
    listing = os.fsdecode(try_git(root, "worktree", "list", "--porcelain") or b"")
    tops = re.findall(r"^worktree (.+)$", listing, re.MULTILINE)[1:]
    return [top for top in tops if try_git(top, "ls-files", _PLUGIN) == b""]


def _client_version() -> tuple[int, ...] | None:
    program = shutil.which("opencode")
    printed = printed_version(program, _VERSION_SECONDS) if program else None
    # Previews are all numbered 0.0.0, and are new.
    found = re.search(rb"(?<![\d.])(?!0\.0\.0)(\d+)\.(\d+)\.(\d+)", printed or b"")
    return tuple(map(int, found.groups())) if found else None
