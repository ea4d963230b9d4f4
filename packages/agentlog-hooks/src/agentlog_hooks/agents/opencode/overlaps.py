"""Taking the edits that are logged already out of what a step's snapshots show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from agentlog_format import FileChange, Op
from agentlog_hooks.adapting.diffs import Diff, diff_of_hunks
from agentlog_hooks.agents.opencode.snapshots import Difference


def unindented(diff: str | None) -> list[str]:
    return [line[:1] + line[1:].strip() for line in (diff or "").split("\n") if line[:1] != "@"]


def as_difference(edit: FileChange) -> Difference:
    if edit.lines_added is None:
        return Difference(edit.op, None)
    return Difference(edit.op, Diff(edit.diff or "", edit.lines_added, edit.lines_removed or 0))


def remainder(
    whole: Difference, own: list[Difference], others: list[Difference]
) -> Difference | None:
    """Return what is left of a file's difference without the parts that are logged already."""
    if not whole.diff or not all(part.diff for part in (*own, *others)):
        return None
    spellings: dict[str, str] = {}
    gained = _net_lines([whole], spellings)
    gained.subtract(_net_lines(own, spellings))
    added, removed = +gained, -gained
    # Others' parts may overlap each other, so they only ever take lines away.
    for other in others:
        theirs = _net_lines([other], spellings)
        added, removed = added - +theirs, removed - -theirs
    if not (added or removed):
        return None
    lines = [f"-{spellings[line]}" for line in removed.elements()]
    lines += [f"+{spellings[line]}" for line in added.elements()]
    op: Op = "deleted" if whole.op == "deleted" else "modified"
    return Difference(op, diff_of_hunks([(0, 0, lines)], placed=False))


def _net_lines(differences: Iterable[Difference], spellings: dict[str, str]) -> Counter[str]:
    """Count lines without their outer spaces, which editing tools may not report."""
    net: Counter[str] = Counter()
    for difference in differences:
        for line in difference.diff.text.split("\n") if difference.diff else ():
            if line[:1] in ("+", "-"):
                spellings.setdefault(line[1:].strip(), line[1:])
                net[line[1:].strip()] += 1 if line[0] == "+" else -1
    return net
