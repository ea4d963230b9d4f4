"""Import, reads, memory and disk, beside agentsview and ccusage."""

from typing import NamedTuple

from benchmarks.corpus.truth import COMMON_WORD
from benchmarks.history import History
from benchmarks.rounds import medians, progress
from benchmarks.tables import duration, megabytes, print_table, verdict
from benchmarks.tools import Agentlog, Agentsview, Ccusage
from benchmarks.workspace import disk_used, open_workspace


class Row(NamedTuple):
    """A line of the table, with how many times better than the peer agentlog means to be."""

    title: str
    target: float
    target_at_2gb: float
    unit: object = duration


ROWS = {
    "import": Row("First import", 2.5, 4),
    "import-results": Row("First import with `log_tool_results` on", 1.5, 2.5),
    "sync-idle": Row("`sync`, nothing new", 2, 2),
    "sync-line": Row("`sync`, one new line", 2, 2),
    "search-rare": Row("`search`, rare word", 1.5, 5),
    "search-common": Row("`search`, common word", 1.5, 4),
    "usage": Row("`usage`", 2, 2),
    "usage-ccusage": Row("`usage`, against ccusage", 2, 2),
    "log": Row("`log`", 1.2, 1.2),
    "show": Row("`show`, median session", 1, 1),
    "show-longest": Row("`show`, longest session", 1, 1),
    "memory-import": Row("Peak memory, first import", 1, 1, megabytes),
    "memory-reads": Row("Peak memory, reads", 1, 1, megabytes),
    "disk": Row("Disk", 1, 1, megabytes),
}
TENFOLD_STEPS = [("20MB", "200MB"), ("200MB", "2GB")]
MOST_GROWTH = 11


def report(commands, options):
    """Print a table for each size of history, then how agentlog's import grows with the size."""
    results = {size: _report_size(commands, size, options) for size in options.sizes}
    if "import" not in options.rows:
        return
    lines = []
    for small, large in TENFOLD_STEPS:
        if small in results and large in results:
            growth = results[large]["import"][0] / results[small]["import"][0]
            outcome = verdict(f"at most {MOST_GROWTH}x", growth <= MOST_GROWTH)
            lines.append([f"{small} to {large}", f"{growth:.1f}x", outcome])
    if lines:
        print_table("Ten times the data", ["History", "First import", "Target"], lines)


def _report_size(commands, size, options):
    with open_workspace() as workspace:
        progress(f"{size}: history")
        history = History(workspace.home, size, options.seed)
        results = dict(Comparison(workspace, commands, history, options).measure())
    counts = history.counts
    title = f"{megabytes(counts['bytes'])} in {counts['sessions']:,} sessions, seed {options.seed}"
    lines = [_line(ROWS[name], size, *results[name]) for name in ROWS if name in options.rows]
    print_table(title, ["Against agentsview", "agentlog", "Peer", "Ratio", "Target"], lines)
    return results


def _line(row, size, ours, theirs):
    target = {"200MB": row.target, "2GB": row.target_at_2gb}.get(size, 1)
    ratio = theirs / ours
    outcome = verdict(f"{target}x", ratio >= target)
    return [row.title, row.unit(ours), row.unit(theirs), f"{ratio:.2f}x", outcome]


class Comparison:
    """Each step yields a row's name with agentlog's figure and the peer's."""

    def __init__(self, workspace, commands, history, options):
        self._workspace, self._history, self._options = workspace, history, options
        self._agentlog, self._agentsview = Agentlog(workspace, commands), Agentsview(workspace)
        self._both = [self._agentlog, self._agentsview]
        # Each read, and what its output must contain.
        self._reads = {
            "search-rare": (lambda t, **o: t.search(history.rare_word, **o), history.rare_word),
            "search-common": (lambda t, **o: t.search(COMMON_WORD, **o), COMMON_WORD),
            "usage": (lambda t, **o: t.usage(**o), "2026-"),
            "log": (lambda t, **o: t.log(**o), "claude"),
            "show": (lambda t, **o: t.show(history.median_session, **o), " the "),
            "show-longest": (lambda t, **o: t.show(history.longest_session, **o), " the "),
        }

    def measure(self):
        yield from self._imports()
        yield from self._syncs()
        if {*self._reads, "memory-reads"} & set(self._options.rows):
            with self._agentsview.serving():
                yield from self._reading()
        if self._wanted("usage-ccusage"):
            rivals = [self._agentlog, Ccusage(self._workspace)]
            yield "usage-ccusage", self._time_read("usage", rivals)

    def _imports(self):
        runs = self._options.import_runs
        if self._wanted("import-results"):
            yield (
                "import-results",
                medians(self._both, lambda t: self._import(t, True).seconds, runs),
            )
        if self._wanted("import"):
            yield "import", medians(self._both, lambda tool: self._import(tool).seconds, runs)
        # Later rows need an import with default settings.
        if self._wanted("memory-import") or "import" not in self._options.rows:
            yield "memory-import", [self._import(tool, weigh=True).memory for tool in self._both]
        yield "disk", [disk_used(tool.data) for tool in self._both]

    def _import(self, tool, tool_results=False, weigh=False):
        tool.reset(tool_results)
        run = tool.sync(weigh=weigh)
        tool.check_import(run, self._history.counts["files"])
        return run

    def _syncs(self):
        if self._wanted("sync-idle"):
            yield "sync-idle", self._time(self._both, lambda tool: tool.sync().seconds)
        if self._wanted("sync-line"):
            yield "sync-line", self._time(self._both, self._sync_one_line)

    def _sync_one_line(self, tool):
        tool.sync()  # The line added for the other tool is new to this one too.
        word = self._history.add_prompt()
        run = tool.sync()
        tool.check_new_prompt(run, word)
        return run.seconds

    def _reading(self):
        self._agentlog.sync()
        for name in self._reads:
            if self._wanted(name):
                yield name, self._time_read(name, self._both)
        if self._wanted("memory-reads"):
            reads = [read for read, _ in self._reads.values()]
            peaks = [max(read(tool, weigh=True).memory for read in reads) for tool in self._both]
            yield "memory-reads", peaks

    def _time_read(self, name, tools):
        read, expected = self._reads[name]
        return self._time(tools, lambda tool: read(tool).expect(expected).seconds)

    def _time(self, tools, measure):
        for tool in tools:
            measure(tool)  # Warms the caches.
        return medians(tools, measure, self._options.runs)

    def _wanted(self, name):
        wanted = name in self._options.rows
        if wanted:
            progress(name)
        return wanted
