"""Build the project's distributions, and install them where nothing else is."""

import sys
import sysconfig
from pathlib import Path

from support.cache import run_installer

ROOT = Path(__file__).parents[2]


def build_wheel(project, folder):
    """Build a project's wheel, by way of its source archive, into an empty folder."""
    _uv("build", "--python", sys.executable, "--out-dir", folder, project)
    (wheel,) = Path(folder).glob("*.whl")
    return wheel


def make_environment(folder, *requirements, compiled=True):
    """Install into a new environment, and return its folder of commands."""
    _uv("venv", "--python", sys.executable, "--allow-existing", folder)
    options = ["--compile-bytecode"] if compiled else []
    _uv("pip", "install", "--python", folder, *options, *requirements)
    return Path(folder) / Path(sysconfig.get_path("scripts")).name


def _uv(*args):
    run_installer(sys.executable, "-m", "uv", *args)
