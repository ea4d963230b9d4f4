"""Sending what this machine's ref lacks, and carrying out removals in all of the user's refs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain

from agentlog_format.jsonl import in_batches
from agentlog_query.errors import RemoteError
from agentlog_query.remotes.git import _layout
from agentlog_query.remotes.git._layout import RefReader
from agentlog_query.remotes.git._ledger import Ledger, SentSession
from agentlog_query.remotes.git._repository import Repository, TooLargeError, in_repository
from agentlog_query.remotes.git.address import GitRemote
from agentlog_query.remotes.outgoing import Outgoing, OwnSession, machine_id
from agentlog_query.remotes.removals import Removals
from agentlog_query.remotes.results import Progress, Pushed
from agentlog_writer.home.files import file_key

# Logs of this size compress to far less than hosts take in one push, which is often 2 GB.
_BYTES_PER_PUSH = 500 * 10**6
_MAX_ATTEMPTS = 10


class _RefMovedError(Exception):
    """Raised when another push has changed a ref since we looked at it."""


def push(remote: GitRemote, outgoing: Outgoing, removals: Removals, progress: Progress) -> Pushed:
    """Bring the remote up to date with the user's sessions, and with what was removed."""
    pusher = _Pusher(remote, outgoing, removals, progress)
    cache = file_key(f"push {remote.key} {pusher.result.ref}")
    for _ in range(_MAX_ATTEMPTS):
        with suppress(_RefMovedError):
            in_repository(outgoing.home, remote, cache, pusher.run)
            return pusher.result
    raise RemoteError(f"other pushes keep changing your ref on {remote.label}; try again")


class _Pusher:
    def __init__(
        self, remote: GitRemote, outgoing: Outgoing, removals: Removals, progress: Progress
    ) -> None:
        self._outgoing, self._removals, self._progress = outgoing, removals, progress
        address, name = (re.sub(r"[<>\n\0]", "", text or "") for text in outgoing.user)
        self._author = f"{name or address} <{address}>"
        self._user_refs, self._machine = _layout.user_refs(address), machine_id(outgoing.home)
        self._ref = self._user_refs + self._machine
        self.result = Pushed(remote.label, self._ref)

    def run(self, repository: Repository) -> None:
        self._repository, self._refs = repository, repository.list_refs()
        with closing(Ledger(repository.cache / "sent.db")) as self._ledger:
            self._ledger.create_tables()
            try:
                self._run(repository, self._ledger)
            except TooLargeError as error:
                raise RemoteError(
                    f"a ref in {self._user_refs} on {self.result.remote} cannot be read ({error});"
                    " delete it with git, and push again"
                ) from None

    def _run(self, repository: Repository, ledger: Ledger) -> None:
        tip, stamps = self._refs.get(self._ref), self._removals.stamps
        if tip != ledger.state("commit"):
            # A copy of this home folder may have sent what was removed here.
            for name in stamps:
                ledger.set_state(name, None)
        pending = {name for name, stamp in stamps.items() if stamp != ledger.state(name)}
        # A removal also reaches what the user sent from another machine, or under another address.
        to_clean = {
            ref: commit
            for ref, commit in self._refs.items()
            if pending and (ref.startswith(self._user_refs) or ref.endswith(f"/{self._machine}"))
        }
        if to_clean:
            repository.empty_cache()
            repository.fetch(to_clean)
        elif tip and not repository.has(tip):
            repository.fetch({self._ref: tip})
        ledger.move_to(repository, tip)
        # First, so that a correction is there to replace the record that it corrects.
        self._send_new_records()
        for ref in to_clean:
            self._clean(ref, redact=Removals.REDACTED in pending)
        for name in pending:
            ledger.set_state(name, stamps[name])
        if tip := self._refs.get(self._ref):
            repository.update_cache({self._ref: tip})

    def _send_new_records(self) -> None:
        stamps, forgotten = self._ledger.stamps(), self._ledger.forgotten()
        changed = [
            session
            for session in self._outgoing.sessions(already_sent=stamps)
            if stamps.get(session.key) != session.stamp
            and forgotten.isdisjoint((session.key, *session.parent_keys))
        ]
        left_out = self._outgoing.left_out(already_sent=stamps)
        self.result, done = self.result._replace(imported_left_out=left_out), 0

        def changes(batch: Sequence[OwnSession], counts: Counter[str]) -> Iterator[bytes]:
            nonlocal done
            for session in batch:
                group = _layout.THIS_PROJECT if session.is_of_project else _layout.OTHER_PROJECTS
                sent = self._ledger.find(session.key) or SentSession(group, 0, set())
                header, lines = self._outgoing.new_lines(session, sent.record_keys, forgotten)
                counts[[session.key, *session.parent_keys][-1]] += len(lines)
                yield from _layout.add_chunks(
                    sent.group, session.key, sent.last_number, header, lines
                )
                self._progress(done := done + 1, len(changed))

        for batch in in_batches(changed, _BYTES_PER_PUSH, lambda session: session.size):
            counts: Counter[str] = Counter()
            self._commit_and_push(self._ref, changes(batch, counts), keeps_history=True)
            self._ledger.set_stamps({session.key: session.stamp for session in batch})
            self._count(sessions=len(+counts), records=sum(counts.values()))

    def _clean(self, ref: str, *, redact: bool) -> None:
        """Replace a ref by a commit that has no history, if it holds anything that was removed."""
        reader = RefReader(self._repository)
        folders = {f.key: f for f in reader.changes(None, self._refs[ref]) if f.chunks}
        headers = {key: next(reader.lines(folder), b"") for key, folder in folders.items()}
        gone = self._removals.forgotten_among(headers, ran_here=ref.endswith(self._machine))
        rewritten = []

        def changes() -> Iterator[bytes]:
            reader = RefReader(self._repository)
            for number, (key, folder) in enumerate(folders.items(), 1):
                self._progress(number, len(folders))
                if key in gone:
                    yield _layout.delete_session(folder.group, key)
                    yield _layout.mark_forgotten(folder.group, key)
                    continue
                lines = list(reader.lines(folder))
                if (cleaned := self._removals.cleaned(lines, gone, redact=redact)) != lines:
                    rewritten.append(key)
                    yield _layout.delete_session(folder.group, key)
                    yield from _layout.add_chunks(folder.group, key, 0, cleaned[0], cleaned[1:])

        self._commit_and_push(ref, changes(), keeps_history=False)
        self._count(removed_sessions=len(gone), rewritten_sessions=len(rewritten))

    def _commit_and_push(self, ref: str, changes: Iterator[bytes], *, keeps_history: bool) -> None:
        repository, tip = self._repository, self._refs.get(ref)
        if not (first := next(changes, None)):
            return
        start = [_layout.start_from_tree(repository, tip)] if tip and not keeps_history else []
        parent = tip if keeps_history else None
        commit = repository.commit(self._author, parent, chain(start, [first], changes))
        try:
            repository.push(ref, commit, expected=tip)
        except RemoteError:
            if repository.list_refs().get(ref) != tip:
                raise _RefMovedError from None
            raise
        self._refs[ref] = commit
        if ref == self._ref:
            self._ledger.move_to(repository, commit)

    def _count(self, **added: int) -> None:
        totals = {name: getattr(self.result, name) + number for name, number in added.items()}
        self.result = self.result._replace(**totals)
