"""The commands, library calls and MCP tools that have no like in a peer, at each size."""

import json
import sys
from pathlib import Path

from benchmarks.corpus.truth import COMMON_WORD
from benchmarks.history import History
from benchmarks.rounds import medians, progress
from benchmarks.tables import duration, print_table
from benchmarks.tools import Agentlog
from benchmarks.workspace import open_workspace

QUESTION = f"why did we change the {COMMON_WORD} test and the config file for {{}} last month?"


def command_lines(history):
    """Return each command's arguments, and what its output must contain."""
    session = history.median_session
    return {
        "`status`": (["status"], "sessions:"),
        "`stats`": (["stats"], "tool calls:"),
        "`log`, filtered": (["log", "has:failures", "model:opus", "tool:Edit"], "claude"),
        "`log`, a word": (["log", history.rare_word], "claude"),
        "`search`, filtered": (["search", COMMON_WORD, "tool:Edit"], COMMON_WORD),
        "`search`, mistyped": (["search", f"{history.rare_word}q"], "Did you mean"),
        "`recall`": (["recall", QUESTION.format(history.rare_word)], "claude"),
        "`brief`": (["brief", session], session[:8]),
        "`tree`": (["tree", session], session[:8]),
        "`timeline`": (["timeline", session], "Turn"),
        "`export`, JSON": (["export", session], "user_msg"),
        "`export`, Markdown": (["export", session, "--format", "markdown"], "## User"),
        "`export`, HTML": (["export", session, "--format", "html"], "<html"),
        "`report tool-failures`": (["report", "tool-failures"], "Bash"),
        "`report all`": (["report", "all"], "turn-time"),
        "`sql`, calls by tool": (
            ["sql", "SELECT name, count(*) FROM tool_call GROUP BY 1"],
            "Bash",
        ),
        "`labels plan`": (["labels", "plan"], "outcome"),
        "`prune --preview`": (["prune", "--preview"], "Would delete"),
    }


def report(commands, options):
    headings, columns = zip(*(_measure(commands, size, options) for size in options.sizes))
    lines = [[name, *(duration(column[name]) for column in columns)] for name in columns[0]]
    print_table(f"Other features, seed {options.seed}", ["", *headings], lines)


def _measure(commands, size, options):
    progress(f"{size}: features")
    with open_workspace() as workspace:
        history = History(workspace.home, size, options.seed)
        Agentlog(workspace, commands).sync()

        def time_command(line):
            return workspace.run(commands / "agentlog", *line[0]).expect(line[1]).seconds

        lines = command_lines(history)
        seconds = medians(list(lines.values()), time_command, min(options.runs, 3))
        calls = [sys.executable, Path(__file__).with_name("calls.py"), commands / "agentlog"]
        called = workspace.run(*calls, history.rare_word, history.median_session)
        return history.heading, {**dict(zip(lines, seconds)), **json.loads(called.output)}
