"""Where OpenCode keeps its sessions. A source is one session with its subagents'."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from agentlog_hooks.adapting.contracts import Source
from agentlog_hooks.agents.opencode.database import LOG_SUFFIX, open_database
from agentlog_hooks.agents.opencode.json_files import JsonFiles
from agentlog_hooks.agents.opencode.rows import (
    StorageBackend,
    StoredSession,
    find_session,
    with_descendants,
)
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home.files import file_key

PARSER_VERSION = 2

_DATA_HOME = Path(".local", "share")


def location(user_home: Path | None) -> Path:
    if user_home is None and (moved := os.environ.get("XDG_DATA_HOME")):
        return Path(moved, "opencode").absolute()
    return (user_home or Path.home()).absolute() / _DATA_HOME / "opencode"


def config_folder(data_folder: Path) -> Path:
    """Return the folder of global settings that goes with a data folder."""
    if data_folder != location(None):
        user_home = data_folder.parent.parent.parent
    elif moved := os.environ.get("XDG_CONFIG_HOME"):
        return Path(moved, "opencode")
    else:
        user_home = Path.home()
    return user_home / ".config" / "opencode"


def sources(user_home: Path | None) -> Iterator[Source]:
    """Yield what can be read, and then raise AgentlogError if anything could not."""
    folder, problems = str(location(user_home)), []
    copies: defaultdict[str, list[_Copy]] = defaultdict(list)
    for path in _databases(folder, "" if user_home else _named_database()):
        try:
            with open_database(path) as backends:
                for backend in backends:
                    for session in backend.sessions():
                        copies[session.id].append(_Copy(backend, session))
        except AgentlogError as error:
            problems.append(str(error))
    files = JsonFiles(folder)
    for session in files.sessions():
        copies[session.id].append(_Copy(files, session))
    problems += (f"cannot read {path}; restore or delete it" for path in files.unreadable)

    families: defaultdict[str, list[_Copy]] = defaultdict(list)
    for session_id, found in copies.items():
        ancestors = [session_id]
        while (parent := copies[ancestors[-1]][0].parent) in copies and parent not in ancestors:
            ancestors.append(parent)
        families[ancestors[-1]] += found
    for key, family in families.items():
        yield _source(key, folder, family)
    if problems:
        others = f" (and {len(problems) - 1} more)" if problems[1:] else ""
        raise AgentlogError(problems[0] + others)


def locator(session_id: str) -> str:
    """Return what `find` takes. It names the store, as a later reader may lack our variables."""
    return "\n".join((session_id, str(location(None)), _named_database()))


def find(locator: str) -> list[Source]:
    session_id, folder, named = locator.split("\n")
    if not session_id:
        return []
    with _all_backends(folder, named) as backends:
        root = _root_of(backends, session_id)
        family = [
            _Copy(backend, session)
            for member in (with_descendants(backends, root) if root else ())
            for backend in backends
            if (session := backend.session(member.id))
        ]
    return [_source(root.id, folder, family)] if root else []


def root_session(session_id: str) -> StoredSession | None:
    """Return a session or, if it is a subagent's, the one at the top."""
    with _all_backends(str(location(None)), _named_database()) as backends:
        return _root_of(backends, session_id)


@contextmanager
def backends_of(source: Source) -> Iterator[list[StorageBackend]]:
    """Open the backends that hold a source. Of two with the same message, the first is richer."""
    with ExitStack() as stack:
        databases = (path for path in source.watch if path + LOG_SUFFIX in source.watch)
        backends = [s for path in databases for s in stack.enter_context(open_database(path))]
        files = JsonFiles(source.path)
        has_files = any(path.startswith(files.folder + os.sep) for path in source.watch)
        yield [*backends, files] if has_files else backends


class _Copy:
    """What one backend has of a session."""

    def __init__(self, backend: StorageBackend, session: StoredSession) -> None:
        self.parent = session.parent or ""
        self.files = backend.files(session)
        self.revision = repr(
            (session.id, session.updated, session.title, backend.revision(session))
        )


def _source(key: str, folder: str, family: list[_Copy]) -> Source:
    fingerprint = file_key("".join(sorted(copy.revision for copy in family)))
    watch = tuple(sorted({path for copy in family for path in copy.files}))
    return Source("opencode", key, folder, fingerprint, watch)


def _root_of(backends: list[StorageBackend], session_id: str) -> StoredSession | None:
    session, seen = find_session(backends, session_id), {session_id}
    while session and session.parent and session.parent not in seen:
        seen.add(session.parent)
        session = find_session(backends, session.parent) or session
    return session


@contextmanager
def _all_backends(folder: str, named: str) -> Iterator[list[StorageBackend]]:
    with ExitStack() as stack:
        backends: list[StorageBackend] = []
        problem = None
        for path in _databases(folder, named):
            try:
                backends += stack.enter_context(open_database(path))
            except AgentlogError as error:
                problem = error
        if problem and not backends:
            raise problem
        yield [*backends, JsonFiles(folder)]


def _named_database() -> str:
    return os.environ.get("OPENCODE_DB", "")


def _databases(folder: str, named: str) -> list[str]:
    """Each release channel has a file of its own."""
    paths = {*Path(folder).glob("opencode*.db"), Path(folder, named)}
    return sorted({str(path.resolve()) for path in paths if path.is_file()})
