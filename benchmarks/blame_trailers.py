"""Compare `blame` with a real project's own record of which sessions made each commit."""

import json
import re
from collections import Counter

from agentlog_cli.operations.reading import open_history
from agentlog_query.errors import NotFoundError
from agentlog_query.provenance.paths import locate
from agentlog_writer.home import Home
from benchmarks.tables import print_table, verdict


def import_project(sandbox, home, clone):
    """Give a scratch home a copy of the clone, and the transcripts as they are."""
    sandbox.git("pull", "-q", clone, "HEAD")
    sandbox.run("sync", "--from", home)


def compared_lines(sandbox, sessions_by_commit):
    """Yield each line's file and row, and the sessions that its commit names, if any."""
    home = Home(sandbox.agentlog_home)
    with open_history(home, None) as history:
        for path in sandbox.git("ls-files", "-z").split("\0")[:-1]:
            try:
                rows = history.blame(locate(home, path, str(sandbox.repo)))
            except NotFoundError:
                continue
            if not any(row.session for row in rows):
                continue
            listed = sandbox.git("blame", "-w", "-l", "-s", "--root", "--", path)
            for row, commit in zip(rows, re.findall(r"(?m)^[0-9a-f]{40}", listed)):
                top = row.session and history.top_session(row.session).partition(":")[2]
                yield path, row, top, sessions_by_commit.get(commit, ())


def report(sandbox, home, clone):
    import_project(sandbox, home, clone)
    counts = Counter()
    for _, _, top, named in compared_lines(
        sandbox, json.loads((home / "commits.json").read_text())
    ):
        counts.update(traced=bool(top), comparable=bool(top and named), agreeing=top in named)
    share = counts["agreeing"] / counts["comparable"]
    row = [f"{counts['traced']:,}", f"{counts['comparable']:,}", f"{share:.2%}"]
    header = ["Lines traced", "Of those, in a commit that names sessions", "Agreement", "Target"]
    print_table("Against trailers", header, [[*row, verdict("97%", share >= 0.97)]])
