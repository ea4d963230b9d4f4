"""The turns in which a session worked on a restricted repository.

A turn runs from one prompt to the next. If it uses a path in such a repository, the rules apply to
all of it, because the prompt and the replies reveal that work as much as the calls do. A session
that started in a project of its own goes back to it with the next prompt. One that started in a
plain folder, such as the one above the repository, stays until a turn works somewhere else:

    "tidy my notes"   edits notes/todo.md   logged
    "fix the login"   edits api/login.py    left out, api being stopped
    "explain that"    no call               left out
    "now the site"    edits site/index.html logged

Times here are epoch seconds, since a reply and the next prompt can share a millisecond.
"""

from __future__ import annotations

import math
import os
import sys
from bisect import bisect_right, insort
from collections.abc import Iterator
from itertools import islice

from agentlog_format import HarnessMsg, Record, UserMsg
from agentlog_writer.appending.used_paths import used_paths
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import find_checkout
from agentlog_writer.home.files import load_state, write_state
from agentlog_writer.home.paths import absolute, is_local, is_within, real_path
from agentlog_writer.home.restrictions import NONE, Restrictions, Rules

_MICROSECOND = 1e-6
_REMEDY = "restore it, or delete it and run `agentlog sync`"


class TurnPaths:
    """The paths that one turn used. Without a prompt, it goes on from an earlier reading."""

    def __init__(self, start: float, *, has_prompt: bool) -> None:
        self.start, self.end, self.has_prompt = start, start, has_prompt
        self.certain: set[str] = set()
        self.named: set[str] = set()
        # The rules of the repositories that it, or a subagent that it started, worked on.
        self.rules = NONE


class SessionTurns:
    """Groups a session's records into turns. `folder` is where the session started."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.all: list[TurnPaths] = []
        self.first, self.last = math.inf, -math.inf

    def add(self, record: Record, cwd: str) -> None:
        at = record.t.timestamp()
        self.first, self.last = min(self.first, at), max(self.last, at)
        if type(record) is UserMsg or (type(record) is HarnessMsg and record.kind == "command"):
            self.all.append(TurnPaths(at, has_prompt=True))
        turn, used = self.turn_at(at), used_paths(record, cwd)
        turn.end = max(turn.end, at)
        turn.certain.update(map(sys.intern, used.certain))
        turn.named.update(map(sys.intern, used.named))

    def find_rules(self, restrictions: Restrictions, *, follow_ties: bool) -> None:
        """Give each turn the rules of its paths' repositories."""
        for turn in self.all:
            at = round(turn.start * 1000)
            paths = {self.folder, *turn.certain, *turn.named}
            found = {restrictions.keys_of(path, at, follow_ties=follow_ties) for path in paths}
            turn.rules |= restrictions.rules_of(NONE.union(*found), at, self.folder)

    def has_own_subject(self, home: Home, turn: TurnPaths) -> bool:
        """Tell whether a turn works on something, and so does not just follow up the last one."""
        if _is_in_project(home, self.folder):
            return True
        # Programs and devices are named too, but they are outside the folder and any project.
        paths = turn.certain | {p for p in turn.named if is_local(p) and os.path.lexists(p)}
        # Agents keep their plans and notes in hidden and temporary folders.
        return any(
            (is_within(path, self.folder) and "/." not in path[len(self.folder) :])
            or _is_in_project(home, path)
            for path in paths
            if not is_within(self.folder, path)
        )

    def turn_at(self, at: float) -> TurnPaths:
        """Mostly the last one, but a call that ran for long is given again when it ends."""
        for turn in reversed(self.all):
            if turn.start <= at:
                return turn
        if not self.all or self.all[0].has_prompt:
            self.all.insert(0, TurnPaths(at, has_prompt=False))
        self.all[0].start = at
        return self.all[0]


class TurnRules:
    """The rules that applied to a session over time. They still apply when it is read again."""

    def __init__(self, home: Home, session_id: str) -> None:
        """Load what earlier readings of a session have found."""
        self._home, self._path = home, home.turn_rules.of(session_id)
        self._rules = dict(load_state(self._path, list[tuple[float, Rules]], _REMEDY) or ())
        self._times = sorted(self._rules)

    def rules_at(self, at: float) -> Rules:
        index = bisect_right(self._times, at)
        return self._rules[self._times[index - 1]] if index else NONE

    def up_to(self, at: float) -> Iterator[tuple[int, Rules]]:
        """Yield the rules of the turns that began by a time, each with its start in epoch ms."""
        for start in islice(self._times, bisect_right(self._times, at)):
            yield round(start * 1000), self._rules[start]

    def update(self, turns: SessionTurns) -> None:
        """Save turns whose rules were found. Saving one again changes nothing."""
        previous_end, saved = -math.inf, dict(self._rules)
        for turn in turns.all:
            earlier_only = self.rules_at(turn.start) - turn.rules
            if earlier_only and turn.has_prompt and turns.has_own_subject(self._home, turn):
                start = max(turn.start, previous_end + _MICROSECOND)
                self._set(start, self._rules.get(start, turn.rules))
            if turn.rules:
                self._set(turn.start, turn.rules | self.rules_at(turn.start))
                # With a clock that was set back, or one that is coarse, turns overlap.
                times = self._times
                for at in times[bisect_right(times, turn.start) : bisect_right(times, turn.end)]:
                    self._rules[at] |= turn.rules
            previous_end = max(previous_end, turn.end)
        if self._rules != saved:
            rows = [[at, sorted(self._rules[at])] for at in self._times]
            write_state(self._path, rows, durable=True)

    def _set(self, at: float, rules: Rules) -> None:
        if at not in self._rules:
            insort(self._times, at)
        self._rules[at] = rules


def _is_in_project(home: Home, path: str) -> bool:
    """A checkout around the home folder holds the user's settings, and is no project."""
    checkout = find_checkout(home, path) if is_local(path) else None
    return bool(checkout and not is_within(real_path("~"), absolute(checkout.top)))
