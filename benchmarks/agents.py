"""What each agent's history costs to capture: from its store to session logs, without indexing."""

import shutil
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import corpus
from benchmarks.agent_histories import codex, copilot, gemini, opencode
from benchmarks.rounds import progress
from benchmarks.tables import megabytes, print_table
from benchmarks.workspace import open_workspace


def _write_claude_history(home, size, seed):
    return corpus.write_history(home, megabytes=size, seed=seed)["counts"]["bytes"]


HISTORIES = {
    "Claude Code": ("claude", _write_claude_history),
    "OpenCode 1.x": ("opencode", partial(opencode.write_history, line=1)),
    "OpenCode 2.x": ("opencode", partial(opencode.write_history, line=2)),
    "Codex CLI": ("codex", codex.write_history),
    "Gemini CLI": ("gemini", gemini.write_history),
    "Copilot CLI": ("copilot", copilot.write_history),
}


def report(commands, options):
    print_table(
        f"Capture of each agent's history, in CPU time, seed {options.seed}",
        ["Agent", "History", "Records", "Seconds per MB", "µs per record"],
        [_measure(name, commands, options) for name in HISTORIES],
    )


def _measure(name, commands, options):
    progress(f"agents: {name}")
    agent, write_history = HISTORIES[name]
    program = [commands / "python", "-I", Path(__file__).with_name("captures.py"), agent]
    times = []
    with open_workspace() as workspace:
        size = write_history(workspace.home, options.agent_megabytes, options.seed)
        for _ in range(options.import_runs):
            printed_seconds, printed_records = workspace.run(*program).output.split()
            times.append(float(printed_seconds))
            shutil.rmtree(workspace.home / ".agentlog")
    seconds, records = median(times), int(printed_records)
    per_megabyte, per_record = seconds / (size / 1e6), seconds / records * 1e6
    return [name, megabytes(size), f"{records:,}", f"{per_megabyte:.4f}", f"{per_record:.0f}"]
