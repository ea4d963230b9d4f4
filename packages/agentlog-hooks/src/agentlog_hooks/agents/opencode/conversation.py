"""One session's messages, merged from every backend that has them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, takewhile
from typing import Optional

from agentlog_format.ids import full_id
from agentlog_format.jsonl import LineDecoder
from agentlog_hooks.agents.opencode import wire
from agentlog_hooks.agents.opencode.rows import (
    MessageHeader,
    StorageBackend,
    StoredSession,
    find_session,
)

_MESSAGES = LineDecoder[wire.Message](wire.Message)
_PARTS = LineDecoder[wire.Part](wire.Part)


class StoredMessage:
    """A decoded message. `key` names it in the log."""

    def __init__(
        self,
        agent: str,
        index: int,
        key: str,
        header: MessageHeader,
        raw: bytes,
        parts: list[bytes],
    ) -> None:
        self.agent = agent
        self.index, self.key, self.created, self.raw = index, key, header.created, raw
        self.size = len(raw) + sum(map(len, parts))
        decoded = _MESSAGES.decode(raw)
        self.message = message = decoded[0] if decoded else wire.Message()
        message.type = header.type or message.type if decoded else ""
        self.damaged = int(not decoded)
        self.raw_parts = parts
        if parts:
            # A damaged part keeps its place, since ids count the parts.
            message.content = [(_PARTS.decode(part) or [wire.Part()])[0] for part in parts]
            self.damaged += sum(not part.type for part in message.content)
            message.snapshot = message.snapshot or _snapshot_of(message.content)

    @property
    def is_running(self) -> bool:
        """Tell whether OpenCode has yet to finish it. After a kill it never does."""
        message = self.message
        if message.type in ("assistant", "shell"):
            return message.time.completed is None
        return message.status == "running"


class SessionMessages:
    """Decodes a message only when it is asked for, by its index in `headers`."""

    def __init__(self, agent: str, backends: list[StorageBackend], session: StoredSession) -> None:
        self.agent, self.session, self._backends = agent, session, backends
        self._loaded: dict[int, Optional[StoredMessage]] = {}

    @cached_property
    def headers(self) -> list[MessageHeader]:
        each_backend = (backend.headers(self.session.id) for backend in self._backends)
        found = list(filter(None, each_backend))
        if len(found) == 1:
            return found[0]
        by_id: dict[str, MessageHeader] = {}
        for headers in found:
            for header in headers:
                by_id.setdefault(header.id, header)
        return sorted(by_id.values(), key=lambda header: header.created)

    @cached_property
    def keys(self) -> list[str]:
        """A message's key is its time, since a fork gives its copies new ids but keeps that."""
        seen: Counter[int] = Counter()
        keys = []
        for header in self.headers:
            keys.append(f"m{header.created:x}-{seen[header.created]}")
            seen[header.created] += 1
        return keys

    def load(self, index: int) -> Optional[StoredMessage]:
        """Return a message, or None if it was deleted while we read."""
        if index not in self._loaded:
            header = self.headers[index]
            content = header.backend.content(self.session.id, header.id)
            key = self.keys[index]
            self._loaded[index] = content and StoredMessage(
                self.agent, index, key, header, *content
            )
        return self._loaded[index]

    def load_each(self, indexes: Iterable[int]) -> Iterator[StoredMessage]:
        return filter(None, map(self.load, indexes))

    def release(self) -> None:
        """Free the messages decoded so far."""
        self._loaded.clear()

    def is_over(self, stored: StoredMessage) -> bool:
        """Tell whether a message is finished, or was abandoned: a later request has finished."""
        if not stored.is_running:
            return True
        later = self.load_each(range(stored.index + 1, len(self.headers)))
        return any(other.message.type == "assistant" and not other.is_running for other in later)

    def turn_of(self, stored: StoredMessage) -> list[StoredMessage]:
        """Return the prompt that a message answers, and all that followed until the next."""
        earlier = self.load_each(range(stored.index - 1, -1, -1))
        first = next((other.index for other in earlier if other.message.type == "user"), 0)
        following = self.load_each(range(first, len(self.headers)))
        return list(takewhile(lambda m: m.index == first or m.message.type != "user", following))

    def origin_of(self, stored: StoredMessage) -> Optional[str]:
        """Return the session where a message was first written, if a fork copied it here."""
        if stored.created >= self.session.time_created:
            return None
        older = [(s, times) for s, times in self._ancestors if s.time_created <= stored.created]
        # If none still has it, it was undone there after the fork.
        writers = [s for s, times in older if stored.created in times] or [s for s, _ in older]
        origin = writers[-1].id if writers else self.session.fork_session_id
        return origin and full_id(self.agent, origin)

    @cached_property
    def _ancestors(self) -> list[tuple[StoredSession, set[int]]]:
        """1.x records no link to a fork's origin, but relatives share their first message."""
        session, first = self.session, self.headers[0].created
        relatives = (backend.sessions_with_message(session, first) for backend in self._backends)
        found = {other.id: other for other in chain.from_iterable(relatives)}
        if named := find_session(self._backends, session.fork_session_id or ""):
            found[named.id] = named
        return [
            (
                other,
                {
                    header.created
                    for header in SessionMessages(self.agent, self._backends, other).headers
                },
            )
            for other in sorted(found.values(), key=lambda other: other.time_created)
            if other.time_created < session.time_created
        ]


def _snapshot_of(parts: list[wire.Part]) -> Optional[wire.Snapshot]:
    trees = [part.snapshot for part in parts if part.snapshot and part.type.startswith("step-")]
    files = [file for part in parts if part.type == "patch" for file in part.files]
    if not (trees or files):
        return None
    # A step that was stopped has no last tree.
    return wire.Snapshot(trees[0] if trees else None, trees[-1] if trees[1:] else None, files)
