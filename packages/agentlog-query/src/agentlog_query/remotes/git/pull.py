"""Storing what is new in each ref of a remote, as the received logs of one source."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from agentlog_format import LogReader, SessionStart
from agentlog_query.model.entries import with_full_id
from agentlog_query.receiving.logs import ReceivedLogs
from agentlog_query.remotes.git import _layout
from agentlog_query.remotes.git._layout import RefReader, SessionFolder
from agentlog_query.remotes.git._repository import Repository, TooLargeError, in_repository
from agentlog_query.remotes.git.address import GitRemote
from agentlog_query.remotes.incoming import Incoming
from agentlog_query.remotes.results import Progress, Pulled
from agentlog_writer.home.files import file_key, make_private_folder
from agentlog_writer.home.sources import LogSource

# Each one may have used up a reader's whole allowance.
_MAX_REFUSED_REFS = 10


def pull(remote: GitRemote, incoming: Incoming, progress: Progress) -> Pulled:
    """Bring the received logs up to date with a remote. The sessions of a deleted ref stay."""
    puller = _Puller(remote, incoming, progress)
    cache = file_key(f"pull {remote.key} {incoming.project}")
    return in_repository(incoming.home, remote, cache, puller.run)


class _Puller:
    def __init__(self, remote: GitRemote, incoming: Incoming, progress: Progress) -> None:
        self._remote, self._incoming, self._progress = remote, incoming, progress
        self._counts: Counter[str] = Counter()
        self._users: set[str] = set()
        # By the id of each session that has new records: its parent, if it is a subagent.
        self._parents: dict[str | None, str | None] = {}

    def run(self, repository: Repository) -> Pulled:
        refs = {
            ref: commit for ref, commit in repository.list_refs().items() if _layout.user_of(ref)
        }
        if not (received := self._incoming.home.received).exists():
            repository.empty_cache()
            make_private_folder(received)
        changed = dict(sorted(refs.items() - repository.cached.items()))
        repository.fetch(changed)
        reader, stored, problems = RefReader(repository), {}, []
        for number, (ref, commit) in enumerate(changed.items()):
            try:
                if not repository.has(commit):
                    problems.append(f"{ref} was left out, because it is not a commit")
                    continue
                folders = reader.changes(old := repository.cached.get(ref), commit)
                for done in self._store(ref, reader, folders, is_complete=not old):
                    self._progress(number * len(folders) + done, len(changed) * len(folders))
                stored[ref] = commit
            except TooLargeError as error:
                problems.append(f"the rest of {ref} was left out, because {error}")
                reader = RefReader(repository)
                if len(problems) >= _MAX_REFUSED_REFS:
                    break
        repository.update_cache(stored)
        tops = {parent or session for session, parent in self._parents.items()}
        self._counts["sessions"] = sum(not self._parents.get(top) for top in tops)
        counts = (self._counts[name] for name in Pulled._fields[3:-1])
        return Pulled._make((self._remote.label, len(refs), sorted(self._users), *counts, problems))

    def _store(
        self, ref: str, reader: RefReader, folders: list[SessionFolder], *, is_complete: bool
    ) -> Iterator[int]:
        """Yield the number of folders done. With `is_complete`, they are all that the ref has."""
        incoming, user = self._incoming, str(_layout.user_of(ref))
        source = LogSource(f"{self._remote.key} {ref}", user, incoming.project)
        logs = ReceivedLogs(incoming.home, source, incoming.root)
        is_gone = {folder.key: folder.is_whole and not folder.chunks for folder in folders}
        if is_complete or any(is_gone.values()):
            removed = logs.drop_where(lambda key: is_gone.get(key, is_complete))
            self._counts["removed_sessions"] += removed
        for done, folder in enumerate(folders, 1):
            if folder.chunks and self._store_session(logs, reader, folder):
                self._users.add(user)
            yield done

    def _store_session(self, logs: ReceivedLogs, reader: RefReader, folder: SessionFolder) -> bool:
        lines, counts = reader.lines(folder), self._counts
        header = next(iter(LogReader().decode(first := next(lines, b""))), None)
        header = with_full_id(header) if isinstance(header, SessionStart) else None
        if not header or file_key(str(header.session_id)) != folder.key:
            counts["damaged_lines"] += 1
            return False
        if self._incoming.is_own(header):
            return False
        was_pushed_from_it = folder.group == _layout.THIS_PROJECT
        if not self._incoming.is_of_project(header, was_pushed_from_it=was_pushed_from_it):
            counts["other_project_sessions"] += 1
            return False
        stored = (logs.replace if folder.is_whole else logs.add)(header, chain([first], lines))
        if stored.records:
            self._parents[header.session_id] = header.parent
        counts.update(records=stored.records)
        counts.update(withheld_records=stored.withheld, damaged_lines=stored.damaged_lines)
        return bool(stored.records)
