"""Run tests on Windows' own Python, under Wine: python -m support.wine [PYTEST ARGUMENT]...

Without arguments it runs `TESTS`. There is no git there, so the tests that call it are skipped.
"""

import os
import subprocess
import sys
from hashlib import sha256

from support.cache import cached, run_installer
from support.needs import need_program
from support.wheels import ROOT

# The writer, the format, importing, asking and removing.
TESTS = """
    tests/writer tests/format tests/faults/test_appends.py
    tests/commands/test_import.py tests/commands/test_search.py tests/commands/test_recall.py
    tests/commands/test_log_and_show.py tests/commands/test_usage.py tests/commands/test_sql.py
    tests/commands/test_removing.py tests/hard_input/test_platforms.py
""".split()  # noqa: SIM905
_PYTHON = "3.11"
# Later releases of hypothesis are built with a Rust that needs a library which Wine 8 lacks.
_TOOLS = ("distlib", "hypothesis<6.140", "psutil", "pytest", "pytest-xdist", "jsonschema<4.18")
_MAKE_COMMAND = """
import sysconfig
from distlib.scripts import ScriptMaker
ScriptMaker(None, sysconfig.get_path("scripts")).make("agentlog = agentlog_cli.main:main")
"""


def _windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def _run(folder, *arguments):
    python = folder / "python"
    env = {
        "PATH": os.defpath,
        "HOME": str(folder),
        "LANG": "C.UTF-8",
        "WINEPREFIX": str(folder / "wine"),
        "WINEDEBUG": "-all",
        "WINEPATH": ";".join(map(_windows_path, (python, python / "Library/bin"))),
        "PYTHONPYCACHEPREFIX": _windows_path(folder / "bytecode"),
    }
    command = [need_program("wine"), python / "python.exe", *arguments]
    # Under Wine, Python starts only if its standard streams are pipes.
    done = subprocess.run(command, env=env, cwd=ROOT, input=b"", capture_output=True)
    print((done.stdout + done.stderr).decode(errors="replace").replace("\r", ""), flush=True)
    return done.returncode


def _install(folder):
    conda = ("create", "--yes", "--platform", "win-64", "--channel", "conda-forge")
    run_installer(
        need_program("micromamba"), *conda, "--prefix", folder / "python", f"python={_PYTHON}"
    )
    target = ("--target", folder / "python/Lib/site-packages", "--only-binary", ":all:")
    platform = ("--python-platform", "windows", "--python-version", _PYTHON)
    wanted = ("--requirements", ROOT / "pyproject.toml", *_TOOLS)
    run_installer(sys.executable, "-m", "uv", "pip", "install", *target, *platform, *wanted)
    if _run(folder, "-c", _MAKE_COMMAND):
        sys.exit("Python does not run under Wine")


def main():
    version = sha256((ROOT / "pyproject.toml").read_bytes() + repr(_TOOLS).encode()).hexdigest()[:8]
    folder = cached(f"wine-{version}", _install)
    sources = "\n".join(map(_windows_path, sorted(ROOT.glob("packages/*/src"))))
    (folder / "python/Lib/site-packages/agentlog.pth").write_text(sources)
    options = ("-q", "-p", "no:cacheprovider", "-n", "3", "--tb=short")
    sys.exit(_run(folder, "-m", "pytest", *options, *(sys.argv[1:] or TESTS)))


if __name__ == "__main__":
    main()
