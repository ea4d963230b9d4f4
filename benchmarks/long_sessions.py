"""How the time of a command follows the length of one session."""

from statistics import median

from benchmarks.history import History
from benchmarks.rounds import progress
from benchmarks.tables import duration, print_table
from benchmarks.tools import Agentlog
from benchmarks.workspace import open_workspace

TRANSCRIPT_BYTES = (300_000, 30_000_000, 300_000_000)


def report(commands, options):
    lines = [_measure(commands, size, options) for size in TRANSCRIPT_BYTES]
    header = ["Transcript", "`sync`, one more prompt", "`show --last 1`", "`export`, HTML"]
    print_table(f"One long session, seed {options.seed}", header, lines)


def _measure(commands, size, options):
    progress(f"one session of {size:,} bytes")
    with open_workspace() as workspace:
        history = History(workspace.home, options.sizes[0], options.seed)
        history.join_into_one_session(size)
        agentlog, session = Agentlog(workspace, commands), history.median_session
        agentlog.sync()
        syncs, shows = [], []
        for _ in range(options.runs):
            word = history.add_prompt()
            syncs.append(agentlog.sync().seconds)
            show = workspace.run(commands / "agentlog", "show", session, "--last", "1")
            shows.append(show.expect(word).seconds)
        export = workspace.run(commands / "agentlog", "export", session, "--format", "html")
        seconds = median(syncs), median(shows), export.expect("<html").seconds
        return [history.heading, *map(duration, seconds)]
