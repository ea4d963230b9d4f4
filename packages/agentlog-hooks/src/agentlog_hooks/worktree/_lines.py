"""Changed lines as git counts them, and what remains of them once known edits are taken out."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from agentlog_hooks.adapting.diffs import Diff, diff_of_patch, split_lines
from agentlog_hooks.worktree.git import fields, run

_FILE_HEADER = re.compile(rb"^diff --git a/old/(\d+) .*\n", re.MULTILINE)
# Neither the user's settings nor a repository around our folder may affect the comparison.
_ISOLATED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
    "GIT_DIR": os.devnull,
}


def diff_all(pairs: Sequence[tuple[bytes, bytes]], scratch: Path) -> list[Diff]:
    """Return the diff of each (old, new) pair of texts, from one run of git."""
    patches: dict[int, bytes] = {}
    if edited := {n: pair for n, pair in enumerate(pairs) if pair[0] != pair[1]}:
        old, new = ({n: pair[side] for n, pair in edited.items()} for side in (0, 1))
        # Without context git takes a shortcut, and may count otherwise than `--numstat` does.
        parts = _FILE_HEADER.split(_compare(old, new, scratch, "-U1", "--text", "--no-renames"))
        patches = dict(zip(map(int, parts[1::2]), parts[2::2]))
    return [diff_of_patch(patches.get(n, b"").decode(errors="replace")) for n in range(len(pairs))]


def find_renames(
    deleted: Mapping[str, bytes], created: Mapping[str, bytes], scratch: Path
) -> dict[str, str]:
    """Return the former path of each created file that git would call a rename."""
    if not (deleted and created):
        return {}
    paths = [*deleted, *created]
    old, new = dict(enumerate(deleted.values())), dict(enumerate(created.values(), len(deleted)))
    printed = fields(_compare(old, new, scratch, "-M", "--diff-filter=R", "--name-status", "-z"))
    return {
        paths[int(os.path.basename(target))]: paths[int(os.path.basename(source))]
        for source, target in zip(printed[1::3], printed[2::3])
    }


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


def _key(line: str) -> str:
    """Claude Code reports a tab as two spaces, and several clients drop carriage returns."""
    return line.replace("\t", "  ").rstrip("\r").replace("\ufeff", "")


def _reverse(line: str) -> str:
    return ("-" if line[0] == "+" else "+") + line[1:]


def _compare(old: dict[int, bytes], new: dict[int, bytes], scratch: Path, *options: str) -> bytes:
    with _written({"old": old, "new": new}, scratch) as folder:
        plain = ("--no-index", "--no-ext-diff", "--no-textconv", "--no-color")
        return run(folder, "diff", *plain, *options, "old", "new", variables=_ISOLATED)


@contextmanager
def _written(sides: dict[str, dict[int, bytes]], scratch: Path) -> Iterator[str]:
    with TemporaryDirectory(dir=scratch, prefix=".") as folder:
        for side, texts in sides.items():
            Path(folder, side).mkdir()
            for number, text in texts.items():
                Path(folder, side, str(number)).write_bytes(text)
        yield folder
