"""Diffs and renames of texts, as git would count them."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from agentlog_hooks.adapting.diffs import Diff, diff_of_patch
from agentlog_hooks.worktree.git import run, split_at_nul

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
    printed = split_at_nul(
        _compare(old, new, scratch, "-M", "--diff-filter=R", "--name-status", "-z")
    )
    return {
        paths[int(os.path.basename(target))]: paths[int(os.path.basename(source))]
        for source, target in zip(printed[1::3], printed[2::3])
    }


def _compare(old: dict[int, bytes], new: dict[int, bytes], scratch: Path, *options: str) -> bytes:
    with TemporaryDirectory(dir=scratch, prefix=".") as folder:
        for side, texts in (("old", old), ("new", new)):
            Path(folder, side).mkdir()
            for number, text in texts.items():
                Path(folder, side, str(number)).write_bytes(text)
        plain = ("--no-index", "--no-ext-diff", "--no-textconv", "--no-color")
        return run(folder, "diff", *plain, *options, "old", "new", variables=_ISOLATED)
