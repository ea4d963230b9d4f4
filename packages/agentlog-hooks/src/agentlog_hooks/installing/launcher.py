"""The launcher, `bin/agentlog` in the home folder, by which hooks find an installation.

It comes first on a hook's PATH, so when it cannot start, as after a Python upgrade, every hook
fails in silence. Each command therefore checks it, and imports more only to repair it.
"""

from __future__ import annotations

import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

from agentlog_writer.home import Home
from agentlog_writer.home.files import PRIVATE_FOLDER, make_private_folder, write_atomically

GATE_FOLDER = "gate"

# Set for the trial run of a launcher, which would otherwise start a trial run of its own.
_IN_TRIAL = "AGENTLOG_LAUNCHER_TRIAL"
_TRIAL_SECONDS = 10
# The first line names the interpreter. If its path is long or has a space, the second does.
_INTERPRETER = r"""#!/bin/sh\n'''exec' ["']?(/.*?)["']? "\$0"|#! ?(/\S+)"""
_SCRIPT = """\
#!/bin/sh
'''exec' {python} "$0" "$@"
' '''
from agentlog_cli.main import main

main()
"""


def link_launcher(home: Home) -> None:
    """Let hooks find this installation from clients whose PATH lacks it, as an editor's may."""
    import shlex

    # Windows allows links to few users, so there the hooks rely on PATH.
    if os.name != "posix":
        return
    launcher, program = home.launcher, _own_program(home)
    make_private_folder(launcher.parent)
    if not (program and _link(launcher, program)):
        script = _SCRIPT.format(python=shlex.quote(sys.executable))
        launcher.unlink(missing_ok=True)
        write_atomically(launcher, os.fsencode(script), PRIVATE_FOLDER)
    gate = Path(__file__).with_name("gate.sh").read_bytes()
    write_atomically(launcher.parent / GATE_FOLDER / "agentlog", gate, PRIVATE_FOLDER)


def launcher_problem(home: Home, *, thorough: bool = False) -> str | None:
    """Return why the launcher cannot start, or None if it can or `init` never made one.

    Only a trial run shows that a newer Python no longer finds the packages. Unless `thorough`,
    a successful run is trusted until the day ends or the program or interpreter changes.
    """
    launcher = home.launcher
    if _IN_TRIAL in os.environ or os.name != "posix":
        return None
    if not os.path.lexists(launcher):
        return "it was deleted" if os.path.isdir(launcher.parent) else None
    if problem := _file_problem(launcher):
        return problem
    if _is_running(launcher):
        return None
    trial_file, stamp = launcher.with_name("last-trial"), _trial_stamp(launcher)
    with suppress(OSError):
        if not thorough and trial_file.read_bytes() == stamp:
            return None
    if not _starts(launcher):
        with suppress(OSError):
            trial_file.unlink()
        return "the installation that it led to no longer starts"
    with suppress(OSError):
        write_atomically(trial_file, stamp)
    return None


def hooks_can_run(home: Home) -> bool:
    """Tell whether a hook started from this environment would find agentlog."""
    import shutil

    path = os.pathsep.join((str(home.launcher.parent), os.environ.get("PATH", "")))
    return shutil.which("agentlog", path=path) is not None


def printed_version(program: str | Path, seconds: float, **variables: str) -> bytes | None:
    """Return what `program --version` prints, or None if it fails."""
    from subprocess import DEVNULL, CalledProcessError, TimeoutExpired, check_output

    command, env = [program, "--version"], {**os.environ, **variables}
    try:
        return check_output(command, env=env, stdin=DEVNULL, stderr=DEVNULL, timeout=seconds)
    except TimeoutExpired:
        # The machine may just be busy, which is no reason to replace the launcher.
        return b""
    except (OSError, CalledProcessError):
        return None


def _own_program(home: Home) -> Path | None:
    """Return this installation's command. Under `python -m` there may be none that works."""
    import shutil
    import sysconfig

    for folder in (os.path.dirname(sys.argv[0]), sysconfig.get_path("scripts")):
        if found := folder and shutil.which("agentlog", path=folder):
            program = Path(os.path.realpath(found))
            is_launcher = program.parent == home.launcher.parent.resolve()
            is_usable = not (is_launcher or _file_problem(program))
            if is_usable and (_is_running(program) or _starts(program)):
                return program
    return None


def _link(launcher: Path, program: Path) -> bool:
    """Replace the launcher atomically by a symlink, and return whether that was possible."""
    if Path(os.path.realpath(launcher)) == program:
        return True
    draft = launcher.with_name(f".agentlog.{os.urandom(8).hex()}.tmp")
    try:
        draft.symlink_to(program)
        draft.replace(launcher)
    except OSError:
        with suppress(OSError):
            draft.unlink()
        return False
    return True


def _file_problem(program: Path) -> str | None:
    if not os.path.isfile(program):
        return "the installation that it led to is gone"
    if not os.access(program, os.X_OK):
        return "the program that it led to may not be run"
    if (interpreter := _interpreter(program)) and not os.access(interpreter, os.X_OK):
        return "the Python interpreter that it led to is gone"
    return None


def _interpreter(program: Path) -> str | None:
    with suppress(OSError), program.open("rb") as file:
        if found := re.match(_INTERPRETER, os.fsdecode(file.read(4096))):
            return found[1] or found[2]
    return None


def _is_running(program: Path) -> bool:
    with suppress(OSError):
        return program.samefile(sys.argv[0])
    return False


def _trial_stamp(program: Path) -> bytes:
    facts: list[object] = [time.strftime("%Y-%m-%d")]
    for path in (program, _interpreter(program) or program):
        with suppress(OSError):
            status = os.stat(path)
            facts += (status.st_ino, status.st_size, status.st_mtime_ns)
    return repr(facts).encode()


def _starts(program: Path) -> bool:
    return printed_version(program, _TRIAL_SECONDS, **{_IN_TRIAL: "1"}) is not None
