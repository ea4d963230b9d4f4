"""Install agentlog and its peers, each in an environment of its own."""

import sys

from support.cache import cached
from support.clients import npm
from support.wheels import ROOT, build_wheel, make_environment

AGENTSVIEW = "agentsview==0.46.1"
CCUSAGE = "ccusage@20.0.24"
CODING_AGENT_LOG = "coding-agent-log==0.2.2"


def install_agentlog(folder):
    """Install this checkout from its wheel, as a user would, and return its folder of commands."""
    return make_environment(folder / "venv", f"{build_wheel(ROOT, folder / 'dist')}[mcp]")


def agentsview():
    """Return the binary itself: the Python launcher would add to its times."""
    return next(_from_pypi(AGENTSVIEW).glob("lib/*/site-packages/agentsview/bin/agentsview"))


def ccusage():
    """Return the binary itself: the Node launcher would add to its times."""
    modules = npm.install(CCUSAGE, "ccusage").parents[1]
    binary = next(modules.glob("@ccusage/*/bin/ccusage"))
    binary.chmod(0o755)
    return binary


def coding_agent_log():
    """Return the folder of its command, which is also called `agentlog`."""
    return _from_pypi(CODING_AGENT_LOG) / "bin"


def _from_pypi(requirement):
    name = f"pypi/{requirement.replace('==', '-')}-{sys.implementation.cache_tag}"
    return cached(name, lambda folder: make_environment(folder, requirement))
