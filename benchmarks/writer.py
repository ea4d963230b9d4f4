"""How fast the embedded writer appends, one locked and redacted record at a time."""

from pathlib import Path

from benchmarks.rounds import medians, progress
from benchmarks.tables import print_table
from benchmarks.workspace import open_workspace

APIS = {"append_record": "`append_record`", "Session": "`Session.user`"}
RECORDS = 20_000


def report(commands, options):
    def rate(api):
        program = [commands / "python", "-I", Path(__file__).with_name("appends.py")]
        with open_workspace() as workspace:
            return float(workspace.run(*program, api, str(RECORDS)).output)

    progress("writer")
    rates = medians(list(APIS), rate, options.runs)
    lines = [[title, f"{rate:,.0f}"] for title, rate in zip(APIS.values(), rates)]
    print_table(f"Writer: {RECORDS:,} prompts", ["Through", "Records a second"], lines)
