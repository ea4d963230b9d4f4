"""A scratch home and repository in which tests run the real `agentlog` command."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from agentlog_format import read_log

SCRIPTS = sysconfig.get_path("scripts")
AGENTLOG = shutil.which("agentlog", path=SCRIPTS)
# Under Wine there is none.
GIT = shutil.which("git")
FIXTURES = Path(__file__).parent.parent / "fixtures"
_KEPT_VARIABLES = ("SYSTEMROOT", "PATHEXT", "COMSPEC", "TEMP", "TMP", "PYTHONPYCACHEPREFIX")


class Sandbox:
    """`home` and `repo` are empty at first, and `env` holds nothing of the developer's own."""

    # Set for the length of a pytest run. Without one, every command starts as a new process.
    fork_server = None

    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.home, self.repo = self.folder / "home", self.folder / "repo"
        self.home.mkdir(parents=True, exist_ok=True)
        self.repo.mkdir(exist_ok=True)
        path = [SCRIPTS, *([os.path.dirname(GIT)] if GIT else []), *os.defpath.split(os.pathsep)]
        if os.name == "nt":
            # The interpreter's own libraries.
            path += [sys.base_prefix, os.path.join(sys.base_prefix, "Library", "bin")]
        self.env = {
            **{name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ},
            "HOME": str(self.home),
            "USERPROFILE": str(self.home),
            "PATH": os.pathsep.join(dict.fromkeys(path)),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "GIT_CONFIG_NOSYSTEM": "1",
            **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")},
        }
        if GIT:
            self.git("init", "-q", "-b", "main")
        else:
            for folder in ("objects", "refs"):
                (self.repo / ".git" / folder).mkdir(parents=True, exist_ok=True)
            (self.repo / ".git" / "HEAD").write_text("ref: refs/heads/main\n")

    @property
    def agentlog_home(self):
        return self.home / ".agentlog"

    def run(self, *arguments, cwd=None, env=None, input="", code=0):
        """Run agentlog, by default in the repository, and check its exit code if one is given."""
        arguments, env = list(map(str, arguments)), {**self.env, **(env or {})}
        options = {"cwd": cwd or self.repo, "env": env, "input": input, "timeout": 300}
        done = self.fork_server and self.fork_server.run(arguments, **options)
        done = done or subprocess.run(
            [AGENTLOG, *arguments], capture_output=True, encoding="utf-8", **options
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert code in (None, done.returncode), done.stdout + done.stderr
        return done

    def rows(self, *arguments, **options):
        """Return what a read command prints with `--json`."""
        printed = self.run(*arguments, "--json", **options).stdout
        return [json.loads(line) for line in printed.split("\n") if line]

    def sql(self, query):
        """Return every row of a query, as tuples."""
        return [tuple(row.values()) for row in self.rows("sql", query, "--limit", 0)]

    def git(self, *arguments, cwd=None):
        if not GIT:
            pytest.skip("needs git")
        command = ["git", *map(str, arguments)]
        return subprocess.check_output(
            command, cwd=cwd or self.repo, env=self.env, encoding="utf-8"
        )

    def configure(self, **settings):
        """Write the global config."""
        self.agentlog_home.mkdir(mode=0o700, exist_ok=True)
        (self.agentlog_home / "config.json").write_text(json.dumps(settings))

    def logs(self):
        """Return the paths of the repository's logs and the home folder's."""
        folders = (self.repo / ".agentlog", self.agentlog_home)
        return [path for folder in folders for path in sorted(folder.glob("sessions/*.jsonl"))]

    def records(self):
        return [record for path in self.logs() for record in read_log(path)]

    def files_holding(self, text):
        """Return every file of agentlog's, the warehouse included, whose bytes contain `text`."""
        folders = (self.repo / ".agentlog", self.agentlog_home)
        files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
        return [path for path in files if text.encode() in path.read_bytes()]
