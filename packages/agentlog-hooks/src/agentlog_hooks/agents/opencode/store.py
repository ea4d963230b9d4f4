"""Where OpenCode and Kilo keep sessions. A source is one session with its subagents'."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from agentlog_hooks.adapting.contracts import Source, data_folder
from agentlog_hooks.agents.opencode.database import LOG_SUFFIX, open_database
from agentlog_hooks.agents.opencode.json_files import JsonFiles
from agentlog_hooks.agents.opencode.rows import (
    SessionStamp,
    StorageBackend,
    StoredSession,
    find_session,
    with_descendants,
)
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home.files import file_key


class _Store:
    """One agent's store. Its folders, files and variable are named after the agent."""

    PARSER_VERSION = 3

    def __init__(self, agent: str) -> None:
        self._agent = agent

    def location(self, user_home: Path | None) -> Path:
        return data_folder(user_home, ".local/share", "XDG_DATA_HOME").absolute() / self._agent

    def config_folder(self, data: Path | None = None) -> Path:
        """Return the folder of global settings that goes with a data folder, or with the user's."""
        user_home = data.parent.parent.parent if data and data != self.location(None) else None
        return data_folder(user_home, ".config", "XDG_CONFIG_HOME") / self._agent

    def sources(self, user_home: Path | None) -> Iterator[Source]:
        """Yield what can be read, and then raise AgentlogError if anything could not."""
        folder, problems = str(self.location(user_home)), []
        stamps: list[SessionStamp] = []
        for path in self._databases(folder, "" if user_home else self._named_database()):
            try:
                with open_database(path) as backends:
                    for backend in backends:
                        stamps += map(backend.stamp, backend.sessions())
            except AgentlogError as error:
                problems.append(str(error))
        files = JsonFiles(folder)
        stamps += map(files.stamp, files.sessions())
        problems += (f"cannot read {path}; restore or delete it" for path in files.unreadable)

        parents = {stamp.session.id: stamp.session.parent_id or "" for stamp in reversed(stamps)}
        families: defaultdict[str, list[SessionStamp]] = defaultdict(list)
        for stamp in stamps:
            ancestors = [stamp.session.id]
            while (parent := parents[ancestors[-1]]) in parents and parent not in ancestors:
                ancestors.append(parent)
            families[ancestors[-1]].append(stamp)
        for key, family in families.items():
            yield self._source(key, folder, family)
        if problems:
            others = f" (and {len(problems) - 1} more)" if problems[1:] else ""
            raise AgentlogError(problems[0] + others)

    def locator(self, session_id: str) -> str:
        """Return what `find` takes. It names the store: a later reader may lack our variables."""
        return "\n".join((session_id, str(self.location(None)), self._named_database()))

    def find(self, locator: str) -> list[Source]:
        session_id, folder, named = locator.split("\n")
        if not session_id:
            return []
        with self._all_backends(folder, named) as backends:
            root = _root_of(backends, session_id)
            family = [
                backend.stamp(session)
                for member in (with_descendants(backends, root) if root else ())
                for backend in backends
                for session in backend.sessions(id=member.id)
            ]
        return [self._source(root.id, folder, family)] if root else []

    def root_session(self, session_id: str) -> StoredSession | None:
        """Return a session or, if it is a subagent's, the one at the top."""
        with self._all_backends(str(self.location(None)), self._named_database()) as backends:
            return _root_of(backends, session_id)

    def _source(self, key: str, folder: str, family: list[SessionStamp]) -> Source:
        revisions = (repr((s.id, s.time_updated, s.title, revision)) for s, revision, _ in family)
        fingerprint = file_key("".join(sorted(revisions)))
        watch = tuple(sorted({path for stamp in family for path in stamp.files}))
        return Source(self._agent, key, folder, fingerprint, watch)

    @contextmanager
    def _all_backends(self, folder: str, named: str) -> Iterator[list[StorageBackend]]:
        with ExitStack() as stack:
            backends: list[StorageBackend] = []
            problem = None
            for path in self._databases(folder, named):
                try:
                    backends += stack.enter_context(open_database(path))
                except AgentlogError as error:
                    problem = error
            if problem and not backends:
                raise problem
            yield [*backends, JsonFiles(folder)]

    def _named_database(self) -> str:
        return os.environ.get(f"{self._agent.upper()}_DB", "")

    def _databases(self, folder: str, named: str) -> list[str]:
        """Each release channel has a file of its own."""
        paths = {*Path(folder).glob(f"{self._agent}*.db"), Path(folder, named)}
        return sorted({str(path.resolve()) for path in paths if path.is_file()})


for_agent = cache(_Store)


@contextmanager
def backends_of(source: Source) -> Iterator[list[StorageBackend]]:
    """Open the backends that hold a source. Of two with the same message, the first is richer."""
    with ExitStack() as stack:
        databases = (path for path in source.watch if path + LOG_SUFFIX in source.watch)
        backends = [s for path in databases for s in stack.enter_context(open_database(path))]
        files = JsonFiles(source.path)
        has_files = any(path.startswith(files.folder + os.sep) for path in source.watch)
        yield [*backends, files] if has_files else backends


def _root_of(backends: list[StorageBackend], session_id: str) -> StoredSession | None:
    session, seen = find_session(backends, session_id), {session_id}
    while session and session.parent_id and session.parent_id not in seen:
        seen.add(session.parent_id)
        session = find_session(backends, session.parent_id) or session
    return session
