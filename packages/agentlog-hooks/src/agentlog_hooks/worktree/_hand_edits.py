"""Taking a person's edits out of a diff, where a command changed the same file.

Some commands can write only words that they contain or that the file had: `sed`, `echo`, a
formatter. If a person adds `rate = 0.19` and the agent then runs `sed -i s/get/load/`, the two
snapshots around both show:

    -getUser()
    +loadUser()      "load" is in the command, and "User" was in the removed line
    +rate = 0.19     "rate" is in neither, so someone else wrote this line
"""

from __future__ import annotations

import re

from agentlog_hooks.adapting.diffs import Diff
from agentlog_hooks.worktree._hashed_lines import HASHED
from agentlog_hooks.worktree._words import WORD, WORD_PART, is_reformatted, words_of
from agentlog_hooks.worktree.evidence import CommandEvidence

_IMPORT = re.compile(r"""\+\s*(?:(?:import|from|use|using|#include)\b|(?:\w+ )?"[\w./-]+"$)""")
_LONGEST_SPLIT_WORD = 60


def without_hand_edits(diff: str, writers: list[CommandEvidence]) -> Diff | None:
    """Return the part of a diff that some commands can have made; None if they may have made all.

    A formatter may also add imports, and a fixer such as `eslint --fix` may rewrite an existing
    line in any way.
    """
    formats, fixes = any(each.formats for each in writers), any(each.fixes for each in writers)
    if formats and is_reformatted(diff):
        return None
    typed = writers[0].words if len(writers) == 1 else set().union(*(w.words for w in writers))
    hunks = [hunk.split("\n") for hunk in re.split(r"\n(?=@@)", diff)]
    removed = words_of(line for hunk in hunks for line in hunk if line[:1] == "-")
    kept: list[str] = []
    for hunk in hunks:
        old = "\n".join(line for line in hunk if line[:1] == "-")
        new = [line for line in hunk if line[:1] == "+" and not (formats and _IMPORT.match(line))]
        # Without the old text there is nothing to compare with.
        is_unknown = HASHED in old
        if is_unknown or (fixes and old) or _has_no_new_word(new, old, typed, removed):
            kept += hunk
            continue
        lines = (line for line in new if WORD.search(line))
        if held := [line for line in lines if any(each.holds(line[1:]) for each in writers)]:
            kept += ["@@", *held]
    marks = [line[:1] for line in kept]
    own = Diff("\n".join(kept), marks.count("+"), marks.count("-"))
    # A program that we do not know may have computed the lines, unless its own are found too.
    is_unsure = not own.added and any(each.runs_unknown_program for each in writers)
    return None if own.text == diff or is_unsure else own


def _has_no_new_word(new: list[str], old: str, typed: set[str], removed: set[str]) -> bool:
    rest = [
        word.lower()
        for word in set(WORD.findall("\n".join(line for line in new if HASHED not in line)))
        if not all(
            part in typed or part in removed for part in map(str.lower, WORD_PART.findall(word))
        )
    ]
    if not rest:
        return True
    # `s/colour/color/` turns "colours" into a word that neither side has.
    words = [word for word in words_of([old]) if len(word) <= _LONGEST_SPLIT_WORD]
    starts = {word[:cut] for word in words for cut in range(len(word) + 1)}
    ends = {word[cut:] for word in words for cut in range(len(word) + 1)}
    return all(
        word in typed
        or word in removed
        or any(
            first == last or word[first:last] in typed
            for first in range(min(len(word), _LONGEST_SPLIT_WORD) + 1)
            if word[:first] in starts
            for last in range(first, min(len(word), _LONGEST_SPLIT_WORD) + 1)
            if word[last:] in ends
        )
        for word in rest
    )
