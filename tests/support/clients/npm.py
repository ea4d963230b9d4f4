"""Install pinned npm packages, each in a folder of its own in the cache."""

import json
import re
from pathlib import Path

from support.cache import cached, run_installer
from support.needs import need_program

PINS = Path(__file__).parents[2] / "clients" / "package.json"


def pinned(alias):
    """Return `name@version` for one of the clients."""
    return json.loads(PINS.read_text())["devDependencies"][alias].removeprefix("npm:")


def install(package, command):
    """Return the path of a package's command, installing the package if need be."""
    need_program("node")

    def build(folder):
        # Some clients put their binary in place with an install script.
        allowed = {package.rpartition("@")[0]: True}
        (folder / "package.json").write_text(json.dumps({"allowScripts": allowed}))
        run_installer(need_program("npm"), "install", "--no-audit", package, cwd=folder)

    folder = cached("npm/" + re.sub(r"[@/]", "-", package.lstrip("@")), build)
    return folder / "node_modules" / ".bin" / command
