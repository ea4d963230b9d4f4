"""How each tool is asked for the same thing, about the history in a workspace."""

import json
import shutil
from contextlib import contextmanager

import psutil

from benchmarks import programs
from support.waiting import wait_until

# The tools' own limits differ, so each is given this one.
LIMIT = ["--limit", "50"]


class Agentlog:
    def __init__(self, workspace, commands):
        self.data = workspace.home / ".agentlog"
        self._workspace = workspace
        self._program = commands / "agentlog"

    def reset(self, tool_results=False):
        shutil.rmtree(self.data, ignore_errors=True)
        if tool_results:
            self.data.mkdir(mode=0o700)
            (self.data / "config.json").write_text(json.dumps({"log_tool_results": True}))

    def sync(self, **options):
        return self._run("sync", **options)

    def check_import(self, sync, sessions):
        query = "SELECT count(*) || ' sessions' AS held FROM session"
        self._run("sql", "--json", query).expect(f'"{sessions} sessions"')

    def check_new_prompt(self, sync, word):
        self.search(word).expect(f"thing: {word}")

    def search(self, word, **options):
        return self._run("search", *LIMIT, word, **options)

    def usage(self, **options):
        return self._run("usage", "--json", **options)

    def log(self, **options):
        return self._run("log", *LIMIT, **options)

    def show(self, session, **options):
        return self._run("show", session, **options)

    def _run(self, *args, **options):
        return self._workspace.run(self._program, *args, **options)


class Agentsview:
    """It always stores tool results. It syncs fastest without its daemon, which reads need."""

    def __init__(self, workspace):
        self.data = workspace.home / ".agentsview"
        self._workspace = workspace
        self._program = programs.agentsview()
        self._env = {"AGENTSVIEW_TELEMETRY_ENABLED": "0", "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1"}
        self._daemons = []

    def reset(self, tool_results=False):
        shutil.rmtree(self.data, ignore_errors=True)

    def sync(self, **options):
        env = {**self._env, "AGENTSVIEW_NO_DAEMON": "1"}
        return self._workspace.run(self._program, "sync", env=env, **options)

    def check_import(self, sync, sessions):
        sync.expect(f": {sessions} sessions synced")

    def check_new_prompt(self, sync, word):
        sync.expect(": 1 sessions synced")

    def search(self, word, **options):
        everywhere = ["--include-children", "--include-one-shot", "--include-automated"]
        return self._read("session", "search", *everywhere, *LIMIT, word, **options)

    def usage(self, **options):
        return self._read("usage", "daily", "--all", "--offline", "--json", **options)

    def log(self, **options):
        return self._read("session", "list", "--include-one-shot", *LIMIT, **options)

    def show(self, session, **options):
        return self._read("session", "messages", session, "--limit", "1000", **options)

    @contextmanager
    def serving(self):
        log = self._workspace.folder / "daemon.log"
        command = [self._program, "serve", "--no-browser"]
        with self._workspace.start(*command, env=self._env, output=log) as daemon:
            try:
                wait_until(lambda: "listening at" in log.read_text(), 600, log.read_text)
                process = psutil.Process(daemon.pid)
                # Its start-up work would take a core from whatever is timed first.
                wait_until(lambda: process.cpu_percent(interval=1) < 5, 600)
                self._daemons = [process]
                yield
            finally:
                daemon.terminate()

    def _read(self, *args, **options):
        command = [self._program, *args]
        return self._workspace.run(*command, env=self._env, beside=self._daemons, **options)


class Ccusage:
    """It keeps no index, and reads the whole history for each report."""

    def __init__(self, workspace):
        self._workspace = workspace
        self._program = programs.ccusage()

    def usage(self):
        return self._workspace.run(self._program, "claude", "daily", "--offline", "--json")
