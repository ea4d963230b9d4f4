"""Programs from conda-forge, each in a folder of its own in the cache."""

from support.cache import cached, run_installer
from support.needs import need_program


def install(package, version, build=""):
    """Return the folder of a package's programs, installing it if need be."""

    def create(folder):
        command = (need_program("micromamba"), "create", "--yes", "--channel", "conda-forge")
        wanted = "=".join(filter(None, (package, version, build)))
        run_installer(*command, "--prefix", folder / "env", wanted)

    return cached(f"{package}-{version}", create) / "env" / "bin"
