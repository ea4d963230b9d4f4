"""Run the commands in the guides' and the README's `console` blocks, on the example project.

`python -m docs.guides`, with `tests` on the path, writes what they print into the pages. A block
marked `console teammate` runs in the other person's clone.
"""

import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from docs import example_project
from docs.generated import ROOT
from support.sandbox import AGENTLOG

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/guides/*.md"))]
_BLOCK = re.compile(r"(?ms)^```console( teammate)?\n(.*?)^```")


def with_output(page, folder, program=AGENTLOG):
    """Return a page's text, with what its commands print now."""
    you, teammate = example_project.build(folder := Path(folder).resolve())
    shown_as = {
        f"{folder}/remote.git": example_project.ORIGIN,
        f"{folder}/clickhouse": "/srv/agentlog",
        **{str(member.home): "~" for member in (you, teammate)},
    }

    def run(member, line):
        arguments = shlex.split(line.replace("/srv/agentlog", f"{folder}/clickhouse"))[1:]
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }
        env = {**member.env, "PYTHONUNBUFFERED": "1"}
        done = subprocess.run([program, *arguments], cwd=member.repo, env=env, **streams)
        printed = done.stdout.decode()
        assert done.returncode == 0, (line, printed)
        for path, name in shown_as.items():
            printed = printed.replace(path, name)
        return "".join(f"{each.rstrip()}\n" for each in printed.splitlines())

    def rerun(block):
        member, lines = teammate if block[1] else you, re.findall(r"(?m)^\$ (.*)", block[2])
        printed = "".join(f"$ {line}\n{run(member, line)}" for line in lines)
        return f"```console{block[1] or ''}\n{printed}```"

    # Only the guide to recording begins with nothing.
    for member in (you, teammate) if page.name != "record.md" else ():
        run(member, "agentlog init --agent claude")
        run(member, "agentlog sync")
    return _BLOCK.sub(rerun, page.read_text(encoding="utf-8"))


def without_sizes(text):
    """A log's size depends on the names of the scratch folder and of the machine."""
    return re.sub(r"[\d.]+ [kM]B", "SIZE", text)


if __name__ == "__main__":
    for each in PAGES:
        with tempfile.TemporaryDirectory() as scratch:
            each.write_text(with_output(each, scratch), encoding="utf-8")
