"""Changed lines in the form that logs keep them: unified hunks with no context."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from agentlog_format import FileChange, Op, ToolCall

Hunk = tuple[int, int, Iterable[str]]

_HUNK_HEADER = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
# difflib's time grows with the product of the two lengths: about a second at this size.
_MOST_PAIRS_OF_LINES = 4_000_000


class Diff(NamedTuple):
    text: str
    added: int
    removed: int


def split_lines(text: str) -> list[str]:
    """Return the lines that git would count."""
    return text.removesuffix("\n").split("\n") if text else []


def diff_of_hunks(hunks: Iterable[Hunk], *, placed: bool = True) -> Diff:
    """Return the diff of (old start, new start, lines marked `+`, `-` or space) hunks.

    Pass `placed=False` if their line numbers are unknown. Each header is then a bare `@@`.
    """
    out: list[str] = []
    added = removed = 0
    for old, new, lines in hunks:
        minus: list[str] = []
        plus: list[str] = []
        # The extra line of context closes the last run.
        for line in (*lines, " "):
            mark = line[:1]
            if mark == "+":
                plus.append(line)
            elif mark == "-":
                minus.append(line)
            elif mark != "\\":
                if minus or plus:
                    out.append(f"@@ -{old},{len(minus)} +{new},{len(plus)} @@" if placed else "@@")
                    out += minus + plus
                    added, removed = added + len(plus), removed + len(minus)
                    old, new, minus, plus = old + len(minus), new + len(plus), [], []
                old, new = old + 1, new + 1
    return Diff("\n".join(out), added, removed)


def diff_of_patch(patch: str, *, placed: bool = True) -> Diff:
    """Return the diff of one file's unified patch, with or without its file header."""
    hunks: list[tuple[int, int, list[str]]] = []
    for line in split_lines(patch):
        if header := _HUNK_HEADER.match(line):
            hunks.append((int(header[1]), int(header[3]), []))
        elif hunks:
            hunks[-1][2].append(line)
    return diff_of_hunks(hunks, placed=placed)


def diff_of_texts(old: str, new: str, *, placed: bool = True) -> Diff:
    """Return the diff of two texts. Pass `placed=False` if they are only parts of their file."""
    before, after = split_lines(old), split_lines(new)
    if not (before and after):
        lines = [f"-{line}" for line in before] + [f"+{line}" for line in after]
        return diff_of_hunks([(int(bool(before)), int(bool(after)), lines)], placed=placed)
    if len(before) * len(after) > _MOST_PAIRS_OF_LINES:
        return diff_of_hunks([(1, 1, _marked_lines(before, after))], placed=placed)
    from difflib import unified_diff

    return diff_of_patch("\n".join(unified_diff(before, after, n=0, lineterm="")), placed=placed)


def _marked_lines(before: list[str], after: list[str]) -> Iterator[str]:
    """Compare texts too long for difflib, by patience diff.

    An anchor is a line that occurs once in each text. The lines between two anchors count as
    changed, except for those that match at either end.
    """
    old = new = 0
    for old_anchor, new_anchor in (*_anchors(before, after), (len(before), len(after))):
        old_end, new_end = old_anchor, new_anchor
        while old < old_end and new < new_end and before[old] == after[new]:
            old, new = old + 1, new + 1
            yield " "
        while old < old_end and new < new_end and before[old_end - 1] == after[new_end - 1]:
            old_end, new_end = old_end - 1, new_end - 1
        yield from (f"-{line}" for line in before[old:old_end])
        yield from (f"+{line}" for line in after[new:new_end])
        yield from " " * (old_anchor - old_end + 1)
        old, new = old_anchor + 1, new_anchor + 1


def _anchors(before: list[str], after: list[str]) -> list[tuple[int, int]]:
    """Return the (old, new) indexes of the most anchors that are in the same order in both."""
    in_before, in_after = Counter(before), Counter(after)
    old_indexes = {
        line: old for old, line in enumerate(before) if in_before[line] == in_after[line] == 1
    }
    # Longest increasing subsequence. For each length: the lowest old index that ends a chain of
    # that length, and that chain as a linked list from its end.
    ends: list[int] = []
    chains: list[Any] = [None]
    for new, line in enumerate(after):
        if (old := old_indexes.get(line)) is not None:
            length = bisect_left(ends, old)
            ends[length : length + 1] = [old]
            chains[length + 1 : length + 2] = [(old, new, chains[length])]
    anchors, chain = [], chains[-1]
    while chain:
        anchors.append(chain[:2])
        chain = chain[2]
    return anchors[::-1]


def diff_of_replacement(old: str, new: str) -> Diff:
    """Return the diff of replacing a piece of a file, which may stop short of a line's end."""
    if old and new and not (old.endswith("\n") and new.endswith("\n")):
        # The rest of the line follows both pieces.
        old, new = old + "\n", new + "\n"
    return diff_of_texts(old, new, placed=False)


def file_change(
    call: ToolCall, file: str, op: Op, diff: Diff | None, *, moved_from: str | None = None
) -> FileChange:
    """Return a call's change to a file. `diff` is None if the lines are unknown."""
    return FileChange(
        t=call.ended or call.t,
        origin=call.origin,
        call=call.id,
        file=file,
        op=op,
        lines_delta=diff.added - diff.removed if diff else 0,
        lines_added=diff.added if diff else None,
        lines_removed=diff.removed if diff else None,
        diff=(diff.text or None) if diff else None,
        moved_from=moved_from,
    )


def has_effect(change: FileChange) -> bool:
    """Return False for an edit that is known to have left its file as it was."""
    is_unknown = change.lines_added is None
    return change.op != "modified" or is_unknown or bool(change.diff or change.moved_from)


def joined(diffs: Iterable[Diff]) -> Diff:
    """Return the diff of several replacements in one file."""
    texts, added, removed = zip(Diff("", 0, 0), *diffs)
    return Diff("\n".join(filter(None, texts)), sum(added), sum(removed))
