"""Import, reads, memory and disk, beside agentsview and ccusage."""

from benchmarks.corpus.truth import COMMON_WORD
from benchmarks.history import History
from benchmarks.rounds import medians, progress
from benchmarks.tables import duration, megabytes, print_table
from benchmarks.tools import Agentlog, Agentsview, Ccusage
from benchmarks.workspace import disk_used, open_workspace

ROWS = {
    "import": ("First import", duration),
    "import-results": ("First import with `log_tool_results` on", duration),
    "sync-idle": ("`sync`, nothing new", duration),
    "sync-line": ("`sync`, one new line", duration),
    "search-rare": ("`search`, rare word", duration),
    "search-common": ("`search`, common word", duration),
    "usage": ("`usage`", duration),
    "usage-ccusage": ("`usage`, against ccusage", duration),
    "log": ("`log`", duration),
    "show": ("`show`, median session", duration),
    "show-longest": ("`show`, longest session", duration),
    "memory-import": ("Peak memory, first import", megabytes),
    "memory-reads": ("Peak memory, reads", megabytes),
    "disk": ("Disk", megabytes),
}


def report(commands, options):
    """Print one table, with a column for each history."""
    headings, columns = zip(*(_measure(commands, size, options) for size in options.sizes))
    lines = [
        [title, *(_cell(unit, *column[name]) for column in columns)]
        for name, (title, unit) in ROWS.items()
        if name in options.rows
    ]
    header = ["Times better (agentlog / peer)", *headings]
    print_table(f"Beside the peers, seed {options.seed}", header, lines)


def _measure(commands, size, options):
    with open_workspace() as workspace:
        progress(f"{size}: history")
        history = History(workspace.home, size, options.seed)
        return history.heading, dict(Comparison(workspace, commands, history, options).measure())


def _cell(unit, ours, theirs):
    return f"**{theirs / ours:.2f}** ({unit(ours)} / {unit(theirs)})"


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
        if self._history.expected_sessions:
            tool.check_import(run, self._history.expected_sessions)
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
