"""What remains of a diff once the edits that are logged already are taken out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from agentlog_hooks.adapting.diffs import Diff, diff_of_hunks, split_lines


def remainder(whole: Diff, parts: Iterable[str]) -> Diff:
    """Return what `whole` changed beyond the diffs `parts`.

    Lines are matched by content, so the order of the edits does not matter. A line that a part
    added and the whole lacks has been removed again, and the other way round.
    """
    known = [line for part in parts for line in split_lines(part) if line[:1] in ("+", "-")]
    if not known:
        return whole
    unmatched = Counter(map(_key, known))
    hunks: list[list[str]] = []
    for line in split_lines(whole.text):
        if line.startswith("@@"):
            hunks.append([])
        elif unmatched[_key(line)]:
            unmatched[_key(line)] -= 1
        else:
            hunks[-1].append(line)
    undone = []
    for line in known:
        key, opposite = _key(line), _key(_reverse(line))
        if unmatched[key]:
            unmatched[key] -= 1
            if unmatched[opposite]:
                unmatched[opposite] -= 1
            else:
                undone.append(_reverse(line))
    hunks.append(sorted(undone, key=lambda line: line[0] == "+"))
    lines = [line for hunk in hunks for line in hunk]
    # Two programs may align the same edit differently, which leaves lines that only moved.
    if Counter(map(_key, lines)) == Counter(_key(_reverse(line)) for line in lines):
        return Diff("", 0, 0)
    added = sum(line[0] == "+" for line in lines)
    text = "\n".join(line for hunk in hunks if hunk for line in ("@@", *hunk))
    return Diff(text, added, len(lines) - added)


def net_remainder(whole: Diff, own: list[str], others: list[str]) -> Diff:
    """Return one hunk with the lines that `whole` gained and lost beyond some other diffs.

    Indentation is ignored, because a client's editing tools may not report it. The diffs in
    `others` may overlap each other, so unlike those in `own` they only ever take lines away.
    """
    spellings: dict[str, str] = {}

    def gained_by(diff: str) -> Counter[str]:
        gained: Counter[str] = Counter()
        for line in diff.split("\n"):
            if line[:1] in ("+", "-"):
                spellings.setdefault(line[1:].strip(), line[1:])
                gained[line[1:].strip()] += 1 if line[0] == "+" else -1
        return gained

    gained = gained_by(whole.text)
    gained.subtract(gained_by("\n".join(own)))
    added, removed = +gained, -gained
    for theirs in map(gained_by, others):
        added, removed = added - +theirs, removed - -theirs
    lines = [f"-{spellings[line]}" for line in removed.elements()]
    lines += [f"+{spellings[line]}" for line in added.elements()]
    return diff_of_hunks([(0, 0, lines)], placed=False)


def _key(line: str) -> str:
    """Claude Code reports a tab as two spaces, and several clients drop carriage returns."""
    return line.replace("\t", "  ").rstrip("\r").replace("\ufeff", "")


def _reverse(line: str) -> str:
    return ("-" if line[0] == "+" else "+") + line[1:]
