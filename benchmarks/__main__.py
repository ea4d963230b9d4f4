"""Time agentlog beside its peers, and print Markdown tables.

examples:
  python -m benchmarks                                    everything, at 200 MB
  python -m benchmarks --sizes 20MB 200MB 2GB short       short is 20,000 short sessions
  python -m benchmarks --sizes FOLDER 200MB               a copy of a real ~/.claude/projects
  python -m benchmarks --rows import search               a row, or every row that starts so
  python -m benchmarks --rows hooks --hook-files 100000

agentlog is installed from a wheel of this checkout. Times are medians of whole processes, taken in
turns, with warm caches and no network. Memory adds up the resident memory of a tool's processes.
"""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

import psutil

from benchmarks import (
    against_peers,
    agents,
    features,
    hooks,
    long_sessions,
    programs,
    sharing,
    writer,
)
from benchmarks.history import size_or_folder
from benchmarks.rounds import progress
from benchmarks.workspace import RunFailedError

ROWS = [*against_peers.ROWS, "features", "long", "agents", "hooks", "sharing", "writer"]


def rows_named(word):
    """Return the row of that name, or else all that start with the word."""
    rows = [word] if word in ROWS else [row for row in ROWS if row.startswith(word)]
    if not rows:
        raise argparse.ArgumentTypeError(f"no row {word!r}; choose from {', '.join(ROWS)}")
    return rows


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def parse_options():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--sizes", nargs="+", type=size_or_folder, default=["200MB"])
    add("--rows", nargs="+", type=rows_named, default=[ROWS], help=", ".join(ROWS))
    add("--seed", type=int, default=1, help="of the history (default %(default)s)")
    for option, default, meaning in [
        ("--runs", 9, "runs of each quick command"),
        ("--import-runs", 3, "runs of each first import"),
        ("--agent-megabytes", 50, "size of each agent's history"),
        ("--hook-runs", 5, "sessions with each set of hooks"),
        ("--hook-calls", 30, "tool calls in each session"),
        ("--hook-files", 200, "files in the repository"),
        ("--shared-sessions", 10_000, "sessions that are pushed and pulled"),
    ]:
        add(option, type=positive, default=default, metavar="N", help=f"{meaning} ({default})")
    add("--hook-untracked", type=int, default=0, metavar="N", help="untracked files beside those")
    add("--hook-agents", nargs="+", metavar="AGENT", help="such as claude or pi (default all)")
    add("--hook-history", type=size_or_folder, help="a history to import before the hooks")
    options = parser.parse_args()
    options.rows = {row for rows in options.rows for row in rows}
    return options


def describe_machine():
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB, "
        f"Python {platform.python_version()}; load {os.getloadavg()[0]:.1f} at the start."
    )


def main():
    options = parse_options()
    print(describe_machine())
    with tempfile.TemporaryDirectory() as folder:
        progress("agentlog: wheel")
        commands = programs.install_agentlog(Path(folder))
        if options.rows & set(against_peers.ROWS):
            against_peers.report(commands, options)
        if "features" in options.rows:
            features.report(commands, options)
        if "long" in options.rows:
            long_sessions.report(commands, options)
        if "agents" in options.rows:
            agents.report(commands, options)
        if "hooks" in options.rows:
            hooks.report(commands, options)
        if "sharing" in options.rows:
            sharing.report(commands, options)
        if "writer" in options.rows:
            writer.report(commands, options)


if __name__ == "__main__":
    try:
        main()
    except RunFailedError as error:
        sys.exit(f"error: {error}")
