"""What hooks cost the real Claude Code, beside coding-agent-log's."""

import os
import tempfile
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from statistics import median

import psutil

from benchmarks import programs
from benchmarks.history import History
from benchmarks.rounds import progress, take_turns
from benchmarks.tables import duration, print_table, verdict
from benchmarks.workspace import RunFailedError
from support.clients import ClaudeCode, wait_until

MOST_MS_PER_CALL = 8
MOST_OF_PEERS_COST = 0.1
FILES_PER_FOLDER = 100
AUTHOR = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]


def report(commands, options):
    hooks = {
        "No hooks": None,
        "agentlog": commands,
        "coding-agent-log": programs.coding_agent_log(),
    }
    with ExitStack() as stack:
        progress("hooks: repositories")
        projects = [Project(stack, each, options) for each in hooks.values()]
        if options.hook_history:
            projects[1].import_history(options.hook_history, options.seed)
        progress("hooks: sessions")
        take_turns(projects, Project.play_session, 1)
        results = take_turns(projects, Project.play_session, options.hook_runs)
    whole = [median(seconds for seconds, _ in runs) for runs in results]
    per_call = [median(seconds for _, seconds in runs) * 1000 for runs in results]
    added = [each - per_call[0] for each in per_call]
    allowed = min(MOST_MS_PER_CALL, added[2] * MOST_OF_PEERS_COST)
    targets = ["", verdict(f"{allowed:.1f} ms", added[1] <= allowed), ""]
    print_table(
        f"Hooks: {options.hook_calls} tool calls in a repository of {options.hook_files:,} files",
        ["Claude Code with", "Whole run", "Per call", "Added per call", "Target"],
        [
            [name, duration(seconds), f"{call:.1f} ms", f"{extra:.1f} ms", target]
            for name, seconds, call, extra, target in zip(hooks, whole, per_call, added, targets)
        ],
    )


class Project:
    """A repository and a Claude Code, with the hooks of the `agentlog` among `commands`, if any."""

    def __init__(self, stack, commands, options):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        self._repo, self._commands = folder / "repo", commands
        self._calls, self._serials = options.hook_calls, count()
        _write_sources(self._repo, options.hook_files)
        path = f"{commands}{os.pathsep}{os.defpath}" if commands else os.defpath
        client = ClaudeCode(folder / "home", self._repo, {}, env={"PATH": path})
        self._claude = stack.enter_context(client)
        for git in (["init"], ["add", "."], ["-c", "gc.auto=0", *AUTHOR, "commit", "-qm", "Start"]):
            self._claude.execute("git", *git)
        if commands:
            self._claude.execute("agentlog", "init", "--agent", "claude")

    def import_history(self, size, seed):
        History(self._claude.home, size, seed)
        self._claude.execute("agentlog", "sync", timeout=None)

    def play_session(self):
        """Return the seconds of a whole run, and per call between its first and last request."""
        name = f"session{next(self._serials)}"
        calls = [_call(self._repo / name, number) for number in range(self._calls)]
        steps = [{"blocks": [{"text": "Next."}, call]} for call in calls]
        steps.append({"blocks": [{"text": "Done."}]})
        script = self._claude.script
        script.served.clear()
        script.add({"turns": [{"when": f"Work on {name}", "steps": steps}]})
        start = time.perf_counter()
        self._claude.run(f"Work on {name}", timeout=None)
        whole = time.perf_counter() - start
        # Background work left by one contender must not slow the next.
        wait_until(lambda: not self._hooks_running(), 300)
        if script.unplayed or (self._commands and name not in self._logged()):
            raise RunFailedError(f"{name} was not played or not recorded, using {self._commands}")
        times = [reply.at for reply in script.served if reply.kind == "turn"]
        return whole, (times[-1] - times[0]) / self._calls

    def _hooks_running(self):
        lines = (" ".join(each.info["cmdline"] or []) for each in psutil.process_iter(["cmdline"]))
        return self._commands and any(str(self._commands) in line for line in lines)

    def _logged(self):
        logs = (self._repo / ".agentlog" / "sessions").rglob("*.jsonl")
        return "".join(log.read_text(encoding="utf-8") for log in logs)


def _call(folder, number):
    """Write, read and edit a file, then change it through the shell."""
    file = str(folder / f"file{number // 4}.txt")
    tool, arguments = [
        ("Write", {"file_path": file, "content": "one\ntwo\n"}),
        ("Read", {"file_path": file}),
        ("Edit", {"file_path": file, "old_string": "two", "new_string": "three"}),
        ("Bash", {"command": f"echo four >> {file}"}),
    ][number % 4]
    return {"tool": tool, "input": arguments}


def _write_sources(repo, files):
    for number in range(files):
        folder = repo / "src" / f"part{number // FILES_PER_FOLDER}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"module{number}.py").write_text(f"NUMBER = {number}\n")
