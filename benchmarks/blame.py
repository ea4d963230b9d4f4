"""Measure `agentlog blame`: how often it is right, and how long it takes.

examples:
  python -m benchmarks.blame accuracy --seeds 1000 1029
  python -m benchmarks.blame speed --history 2GB
  python -m benchmarks.blame real --home HOME --clone FOLDER

HOME holds a project's transcripts, and commits.json: the ids of the sessions behind each commit.
"""

import argparse
import os
import sqlite3
import statistics
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from benchmarks import blame_trailers
from benchmarks.blame_simulation.project import Project
from benchmarks.history import SIZES, History
from benchmarks.tables import duration, print_table, verdict
from support.sandbox import Sandbox

LINES = 2000
_HOTTEST = """
    SELECT project, path FROM file_change JOIN session ON id = session_id
    GROUP BY 1, 2 ORDER BY count(*) DESC LIMIT 1
"""


def simulate(folder, seed, rounds, fingerprints=False):
    """Return the counts of one seeded project: what happened, and how blame did."""
    project = Project(Sandbox(folder), seed, fingerprints=fingerprints)
    project.run(rounds)
    return project.counts + project.score()


def rates(counts):
    """Return precision and recall."""
    return counts["right"] / counts["named"], counts["right"] / counts["by agents"]


def accuracy(options):
    first, last = options.seeds
    projects = []
    for seed in range(first, last + 1):
        with tempfile.TemporaryDirectory() as folder:
            projects.append(simulate(folder, seed, options.rounds, options.fingerprints))
    total = sum(projects, Counter())
    rows = [
        [name, f"{pooled:.2%}", f"{min(each):.2%}", verdict(f"{target:.0%}", pooled >= target)]
        for name, target, pooled, each in zip(
            ("Precision", "Recall"), (0.99, 0.95), rates(total), zip(*map(rates, projects))
        )
    ]
    print_table(f"Seeds {first} to {last}", ["", "All lines", "Worst seed", "Target"], rows)
    print("\n" + ", ".join(f"{name} {count:,}" for name, count in sorted(total.items())))


def real(options):
    with tempfile.TemporaryDirectory() as folder:
        blame_trailers.report(Sandbox(folder), options.home.resolve(), options.clone.resolve())


def speed(options):
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(folder)
        History(sandbox.home, options.history, seed=1)
        sandbox.run("sync")
        time_commands(sandbox, options.runs)


def time_commands(sandbox, runs):
    project = Project(sandbox, seed=1, files=1, longest=2 * LINES)
    project.longest, rows = LINES, []
    for rounds in (40, 210):
        project.run(rounds)
        (path,) = project.bodies
        sandbox.git("gc", "-q")
        counts = (
            f"{project.counts['logged changes']:,} changes, {project.counts['commits']} commits"
        )
        rows.append(_timed(sandbox, path, counts, runs))
    rows.append(_timed(sandbox, *_hot_file(sandbox), runs))
    print_table(
        "Whole process, median (CPU time, with git's)",
        ["File", "blame", "why FILE:LINE", "why FILE"],
        rows,
    )


def _hot_file(sandbox):
    """Make the history's most edited file one of ours, with the lines of 300 of its changes."""
    with closing(sqlite3.connect(sandbox.agentlog_home / "warehouse.db")) as db, db:
        theirs, path = db.execute(_HOTTEST).fetchone()
        here = "SELECT project, repo_root FROM session WHERE repo_root = ?"
        ours = db.execute(here, (str(sandbox.repo),)).fetchone()
        move = "UPDATE session SET project = ?, repo_root = ? WHERE project = ?"
        db.execute(move, (*ours, theirs))
        query = "SELECT diff FROM file_change WHERE path = ? AND diff NOTNULL ORDER BY at"
        diffs = [diff for (diff,) in db.execute(query, (path,))]
    kept = "\n".join(diffs[:: max(len(diffs) // 300, 1)]).split("\n")
    lines = [line[1:] + "\n" for line in kept if line.startswith("+")][-LINES:]
    (sandbox.repo / path).parent.mkdir(parents=True, exist_ok=True)
    (sandbox.repo / path).write_text("".join(lines), encoding="utf-8")
    return path, f"{len(diffs):,} changes, not committed"


def _timed(sandbox, path, about, runs):
    rows = sandbox.rows("blame", path)
    named = [row["line"] for row in rows if row["session"]]
    cells = [f"{len(rows):,} lines ({len(named):,} named), {about}"]
    for arguments in (["blame", path], ["why", f"{path}:{named[len(named) // 2]}"], ["why", path]):
        wall, cpu = zip(*(_stopwatch(sandbox, arguments) for _ in range(runs)))
        cells.append(f"{duration(statistics.median(wall))} ({duration(statistics.median(cpu))})")
    return cells


def _stopwatch(sandbox, arguments):
    def clocks():
        times = os.times()
        return time.perf_counter(), times.children_user + times.children_system

    before = clocks()
    sandbox.run(*arguments)
    return [end - start for start, end in zip(before, clocks())]


def main():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.blame",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("what", choices=["accuracy", "real", "speed"])
    parser.add_argument("--seeds", nargs=2, type=int, default=[1000, 1029], metavar="N")
    parser.add_argument("--fingerprints", action="store_true", help="log no text of any change")
    parser.add_argument("--rounds", type=int, default=25, help="of work that lands on main")
    parser.add_argument("--history", choices=SIZES, default="2GB")
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--home", type=Path)
    parser.add_argument("--clone", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    if options.what == "real" and not (options.home and options.clone):
        parser.error("give --home and --clone")
    {"accuracy": accuracy, "real": real, "speed": speed}[options.what](options)


if __name__ == "__main__":
    main()
