"""What hooks cost each real client, and what those of coding-agent-log cost Claude Code."""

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
from benchmarks.tables import duration, print_table
from benchmarks.workspace import RunFailedError
from support import clients
from support.clients import wait_until

AGENTS = {
    "Claude Code": clients.ClaudeCode,
    "Codex CLI": clients.Codex,
    "Gemini CLI": clients.Gemini,
    "Copilot CLI": clients.Copilot,
    "OpenCode 1.x": clients.OpenCode,
    "OpenCode 2.x": clients.OpenCodeV2,
    "Pi": clients.Pi,
    "Cline": clients.Cline,
    "Qwen Code": clients.Qwen,
    "Kilo": clients.Kilo,
}
FILES_PER_FOLDER = 100
AUTHOR = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]


def report(commands, options):
    lines = []
    for name, client in AGENTS.items():
        if options.hook_agents and client.command not in options.hook_agents:
            continue
        hooks = {name: commands}
        if client is clients.ClaudeCode:
            hooks[f"{name}, with coding-agent-log"] = programs.coding_agent_log()
        progress(f"hooks: {name}")
        bare, *hooked = _measure(client, [None, *hooks.values()], options)
        for title, seconds in zip(hooks, hooked):
            lines.append([title, *map(_added, seconds, bare)])
    print_table(
        f"Time that hooks add: {options.hook_calls} commands, {options.hook_files:,} files",
        ["Added (without hooks)", "Per call", "Start and prompt", "Whole run"],
        lines,
    )


def _added(seconds, bare):
    return f"{(seconds - bare) * 1000:+.0f} ms ({duration(bare)})"


def _measure(client, hooks, options):
    """Return the medians of `Project.play_session` for each set of hooks. Ours is the second."""
    with ExitStack() as stack:
        projects = [Project(stack, client, each, options) for each in hooks]
        if options.hook_history:
            projects[1].import_history(options.hook_history, options.seed)
        take_turns(projects, Project.play_session, 1)
        results = take_turns(projects, Project.play_session, options.hook_runs)
    return [[median(values) for values in zip(*runs)] for runs in results]


class Project:
    """A repository and a client, with the hooks of the `agentlog` among `commands`, if any."""

    def __init__(self, stack, client_class, commands, options):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        self._repo, self._commands = folder / "repo", commands
        self._calls, self._serials = options.hook_calls, count()
        if client_class is clients.Gemini:
            # It stalls for minutes at the 30th request of a scripted turn, with or without hooks.
            self._calls = min(self._calls, 25)
        _write_sources(self._repo / "src", options.hook_files)
        path = f"{commands}{os.pathsep}{os.defpath}" if commands else os.defpath
        client = client_class(folder / "home", self._repo, {}, env={"PATH": path})
        self._client = stack.enter_context(client)
        for git in (["init"], ["add", "."], ["-c", "gc.auto=0", *AUTHOR, "commit", "-qm", "Start"]):
            client.execute("git", *git)
        _write_sources(self._repo / "untracked", options.hook_untracked)
        client.trust_folder()
        if isinstance(client, clients.OpenCode):
            client.stub_npm()
        if commands:
            client.execute("agentlog", "init", "--agent", client.command)
            if client_class is clients.Codex:
                client.approve_hooks()

    def import_history(self, size, seed):
        History(self._client.home, size, seed)
        self._client.execute("agentlog", "sync", timeout=None)

    def play_session(self):
        """Return the seconds for each call, until the first request, and for the whole run."""
        name = f"session{next(self._serials)}"
        calls = (self._client.shell_call(f"echo {n} >> {name}.txt") for n in range(self._calls))
        steps = [{"blocks": [block]} for block in (*calls, {"text": "Done."})]
        script = self._client.script
        script.served.clear()
        script.add({"turns": [{"when": f"Work on {name}", "steps": steps}]})
        start = time.monotonic()
        self._client.run(f"Work on {name}", timeout=None)
        whole = time.monotonic() - start
        # Background work left by one contender must not slow the next.
        wait_until(lambda: not self._hooks_running(), 300)
        if script.unplayed or (self._commands and name not in self._logged()):
            raise RunFailedError(f"{name} was not played or not recorded, using {self._commands}")
        first, *_, last = (reply.at for reply in script.served if reply.kind == "turn")
        return (last - first) / self._calls, first - start, whole

    def _hooks_running(self):
        lines = (" ".join(each.info["cmdline"] or []) for each in psutil.process_iter(["cmdline"]))
        return self._commands and any(str(self._commands) in line for line in lines)

    def _logged(self):
        logs = (self._repo / ".agentlog" / "sessions").rglob("*.jsonl")
        return "".join(log.read_text(encoding="utf-8") for log in logs)


def _write_sources(top, files):
    for number in range(files):
        folder = top / f"part{number // FILES_PER_FOLDER}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"module{number}.py").write_text(f"NUMBER = {number}\n")
