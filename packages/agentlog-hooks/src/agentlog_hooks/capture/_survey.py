"""A first reading of sessions, which logs nothing. It finds their paths and their project."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from itertools import islice

from agentlog_format import SessionStart, read_log
from agentlog_format.layout import list_logs
from agentlog_hooks.adapting.contracts import Source
from agentlog_hooks.adapting.reading import Batch, Reading, folder_of, with_folders
from agentlog_hooks.agents import find_agent
from agentlog_hooks.capture._log_finder import read_header
from agentlog_hooks.capture.cursor import Cursor
from agentlog_hooks.capture.projects.evidence import EvidenceByFolder, ProjectEvidence
from agentlog_hooks.capture.projects.matching import FolderMatcher
from agentlog_hooks.capture.restricted_turns import SessionTurns
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import project_address
from agentlog_writer.home.paths import upwards

_RECORDS_AT_ONCE = 1000


class Survey:
    """What one source shows: its sessions' turns, and the evidence of their project."""

    def __init__(self) -> None:
        self.starts: dict[str, SessionStart] = {}
        self.turns: dict[str, SessionTurns] = {}
        self.evidence = EvidenceByFolder()

    @classmethod
    def of_source(cls, home: Home, source: Source, cursor: Cursor) -> Survey:
        """Read on from a cursor, which is changed and so must not be saved afterwards."""
        survey = cls()
        reading = Reading(home, source, bytes(cursor.state), cursor.starts, final=True)
        for batch in find_agent(source.agent).adapter.read(reading):
            cursor.starts.setdefault(str(batch.start.session_id), batch.start)
            survey.add(batch)
        for start in list(survey.starts.values())[:1]:
            evidence = survey.evidence[folder_of(start)]
            evidence.origin = project_address(start.remote or "")
            evidence.add_start_commit(start.commit or "")
        return survey

    @classmethod
    def of_log(cls, path: str) -> Survey:
        """A log has less evidence than its transcript, since it mostly lacks commands' output."""
        survey, records = cls(), read_log(path)
        if isinstance(start := next(records, None), SessionStart) and start.session_id:
            # A log's paths are relative to the top of its checkout.
            start.cwd = start.root or start.cwd
            while some := list(islice(records, _RECORDS_AT_ONCE)):
                survey.add(Batch(start, some))
            survey.evidence[folder_of(start)].origin = start.remote and start.remote.lower()
        return survey

    def add(self, batch: Batch) -> None:
        session_id = str(batch.start.session_id)
        if batch.records and session_id not in self.starts:
            self.starts[session_id] = batch.start
            self.turns[session_id] = SessionTurns(folder_of(batch.start))
        for record, cwd in with_folders(batch):
            self.turns[session_id].add(record, cwd)
            self.evidence.add(record, cwd)


def tie_folders(matcher: FolderMatcher, surveys: list[Survey], restricted: list[Survey]) -> None:
    """Tie the folders of the `restricted` surveys. All of `surveys` count as evidence."""
    restrictions = matcher.restrictions
    folders = {folder for survey in restricted for folder in survey.evidence}
    above = {top for folder in folders for top in upwards(folder)}
    by_folder: defaultdict[str, list[ProjectEvidence]] = defaultdict(list)
    for survey in surveys:
        for folder in survey.evidence.keys() & above:
            by_folder[folder].append(survey.evidence[folder])
    matcher.tie(by_folder)
    for survey in surveys:
        for folder, evidence in survey.evidence.items():
            for worktree in evidence.worktrees:
                for key in restrictions.keys_of(folder, 0):
                    restrictions.tie(worktree, key)
    started_in = {turns.folder for survey in restricted for turns in survey.turns.values()}
    untied = {
        f for f in started_in if restrictions.is_unknown(f) and not restrictions.keys_of(f, 0)
    }
    if untied:
        matcher.tie(_logged_evidence(restrictions.home, untied))


def _logged_evidence(home: Home, folders: set[str]) -> dict[str, list[ProjectEvidence]]:
    """Return what the logs of earlier imports show of some folders: the edits made there."""
    found: defaultdict[str, list[ProjectEvidence]] = defaultdict(list)
    for log in list_logs(home.sessions):
        with suppress(OSError):
            if (start := read_header(log.path)) and (folder := folder_of(start)) in folders:
                found[folder].append(Survey.of_log(log.path).evidence[folder])
    return found
