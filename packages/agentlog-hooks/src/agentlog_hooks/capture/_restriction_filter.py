"""Applying a repository's restrictions to sessions, wherever they started.

A repository is *restricted* if `agentlog stop` ran there, or if its config logs less than the
global one. The sign that a turn worked on it can come after the prompt, in a subagent's transcript,
or in another session of the same folder. So sources are read twice: a survey finds the turns that
worked on a restricted repository, and then capture logs what their rules allow. None of this runs
unless some repository is restricted.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress

import msgspec

from agentlog_format import HarnessMsg, Record, SessionStart, Title
from agentlog_format.ids import full_id
from agentlog_format.times import to_ms
from agentlog_hooks.adapting.contracts import Source
from agentlog_hooks.adapting.reading import Batch, StartOver, folder_of, with_folders
from agentlog_hooks.agents import find_agent
from agentlog_hooks.capture._survey import Survey, tie_folders
from agentlog_hooks.capture.cursor import Cursor, peek_cursor
from agentlog_hooks.capture.projects.matching import FolderMatcher
from agentlog_hooks.capture.restricted_turns import SessionTurns, TurnRules
from agentlog_writer.home.removals import is_forgotten
from agentlog_writer.home.restrictions import NONE, Restrictions


class RestrictionFilter:
    """Knows, for one run of capture, which records belong to restricted repositories."""

    def __init__(self, restrictions: Restrictions) -> None:
        self._home, self._restrictions = restrictions.home, restrictions
        self._sources_read: set[Source] = set()
        # By session id: the first and last time, in epoch seconds, that has been judged.
        self._judged: dict[str, tuple[float, float]] = {}
        # Sessions that ran in a tied folder but name another project.
        self._of_other_projects: set[str] = set()
        restrictions.tie_worktrees()
        restrictions.save_findings()

    def look_ahead(self, sources: Iterable[Source]) -> None:
        """Read what is new in some sources, and note the turns to which rules apply."""
        new, surveys = [source for source in sources if source not in self._sources_read], []
        for source in new:
            # The capture that follows meets the same error, and reports it for this source alone.
            with suppress(Exception):
                surveys.append(self._survey(source))
        self._judge(surveys)
        self._sources_read.update(new)

    def allowed_records(self, batch: Batch) -> list[Record]:
        """Return the records of a batch that may be logged, without the text that may not."""
        restrictions, session_id = self._restrictions, str(batch.start.session_id)
        if restrictions.ties.damage and restrictions.is_unknown(folder_of(batch.start)):
            raise restrictions.ties.damage
        first, last = self._judged.get(session_id, (math.inf, -math.inf))
        if not all(first <= record.t.timestamp() <= last for record in batch.records):
            # The transcript has grown since, or a hook adds what it saw itself.
            survey = Survey()
            survey.add(batch)
            self._judge([survey])
        # A fork's copy of a turn is left out like the original.
        sessions = {session_id, *(record.origin for record in batch.records if record.origin)}
        saved = {session: TurnRules(self._home, session) for session in sessions}
        follow_ties, folder = session_id not in self._of_other_projects, folder_of(batch.start)
        kept = []
        for record, cwd in with_folders(batch):
            at, seconds = to_ms(record.t), record.t.timestamp()
            rules = restrictions.rules_of(
                restrictions.keys_of(cwd, at, follow_ties=follow_ties), at, folder
            )
            for session in (session_id, record.origin or session_id):
                rules |= saved[session].rules_at(seconds)
            if _sums_up_earlier_turns(record):
                earlier = [turn for each in saved.values() for turn in each.up_to(seconds)]
                rules = rules.union(*(each - restrictions.restricted.keys() for _, each in earlier))
                if any(restrictions.were_stopped(each, start) for start, each in earlier):
                    if not isinstance(record, HarnessMsg):
                        continue
                    record.chars, record.content = len(record.content), ""
            if restrictions.admit(record, rules):
                kept.append(record)
        restrictions.save_findings()
        return kept

    def _survey(self, source: Source) -> Survey:
        source_id = full_id(source.agent, source.key)
        if is_forgotten(self._home, source_id):
            return Survey()
        cursor = peek_cursor(self._home, source_id)
        parser_version = find_agent(source.agent).store.PARSER_VERSION
        if not source.is_new(cursor, parser_version):
            return Survey()
        # The evidence for a folder that is gone may be in the part that was read before.
        if cursor.parser_version == parser_version and not any(
            self._restrictions.is_unknown(folder_of(s)) for s in cursor.starts.values()
        ):
            with suppress(StartOver, msgspec.ValidationError):
                return Survey.of_source(self._home, source, cursor)
        return Survey.of_source(self._home, source, Cursor())

    def _judge(self, surveys: list[Survey]) -> None:
        restrictions = self._restrictions
        restricted = [survey for survey in surveys if self._may_be_restricted(survey)]
        if restricted:
            matcher = FolderMatcher(restrictions)
            tie_folders(matcher, surveys, restricted)
            for survey in restricted:
                if self._names_another_project(matcher, survey):
                    self._of_other_projects.update(survey.starts)
            try:
                self._save_turns(restricted)
            finally:
                # A bad config stops the former, and a worktree may be gone once that is mended.
                restrictions.save_findings()
        for survey in surveys:
            for session_id, turns in survey.turns.items():
                first, last = self._judged.get(session_id, (math.inf, -math.inf))
                self._judged[session_id] = min(first, turns.first), max(last, turns.last)

    def _may_be_restricted(self, survey: Survey) -> bool:
        # Saved rules last until a later turn is judged, even if the config has changed since.
        return any(
            self._home.turn_rules.of(session_id).exists()
            or self._restrictions.apply_between(round(turns.first * 1000), round(turns.last * 1000))
            for session_id, turns in survey.turns.items()
        )

    def _names_another_project(self, matcher: FolderMatcher, survey: Survey) -> bool:
        for turns in list(survey.turns.values())[:1]:
            folder, at = turns.folder, round(turns.first * 1000)
            keys = self._restrictions.keys_of(folder, at)
            if keys and not self._restrictions.keys_of(folder, at, follow_ties=False):
                evidence = survey.evidence[folder]
                return all(matcher.names_another_project(evidence, key) for key in keys)
        return False

    def _save_turns(self, surveys: list[Survey]) -> None:
        """A subagent's work counts as its parent's, and a parent's turn covers its subagents."""
        turns = {key: value for survey in surveys for key, value in survey.turns.items()}
        starts = sorted((s for survey in surveys for s in survey.starts.values()), key=_start_time)
        for session_id, own in turns.items():
            own.find_rules(
                self._restrictions, follow_ties=session_id not in self._of_other_projects
            )
        for start in reversed(starts):
            own = turns[str(start.session_id)]
            for turn in own.all:
                if turn.rules and start.parent:
                    parent = turns.setdefault(start.parent, SessionTurns(own.folder))
                    parent.turn_at(turn.start).rules |= turn.rules
        for session_id in turns.keys() - {start.session_id for start in starts}:
            TurnRules(self._home, session_id).update(turns[session_id])
        for start in starts:
            own, began = turns[str(start.session_id)], _start_time(start)
            inherited = (
                TurnRules(self._home, start.parent).rules_at(began) if start.parent else NONE
            )
            for turn in own.all:
                turn.rules |= inherited
            TurnRules(self._home, str(start.session_id)).update(own)


def _start_time(start: SessionStart) -> float:
    return start.t.timestamp()


def _sums_up_earlier_turns(record: Record) -> bool:
    """A title or a summary is written later, from the turns that were left out too."""
    return type(record) is Title or (type(record) is HarnessMsg and record.kind == "compaction")
