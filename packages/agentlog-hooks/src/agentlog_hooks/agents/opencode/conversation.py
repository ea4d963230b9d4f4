"""One session's messages, merged from every shelf that has them."""

from collections import Counter
from functools import cached_property
from typing import Optional

from agentlog_format.ids import full_id
from agentlog_format.jsonl import LineDecoder
from agentlog_hooks.agents.opencode import wire
from agentlog_hooks.agents.opencode.rows import Head, Session, Shelf, find_session

_MESSAGES = LineDecoder[wire.Message](wire.Message)
_PARTS = LineDecoder[wire.Part](wire.Part)


class Entry:
    """A decoded message. `key` names it in the log."""

    __slots__ = ("created", "damaged", "index", "key", "message", "raw", "raw_parts", "size")

    def __init__(self, index: int, key: str, head: Head, raw: bytes, parts: list[bytes]) -> None:
        self.index, self.key, self.created, self.raw = index, key, head.created, raw
        self.size = len(raw) + sum(map(len, parts))
        decoded = _MESSAGES.decode(raw)
        self.message = message = decoded[0] if decoded else wire.Message()
        message.type = head.type or message.type if decoded else ""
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


class Conversation:
    def __init__(self, shelves: list[Shelf], session: Session) -> None:
        self.session, self._shelves = session, shelves
        self._entries: dict[int, Optional[Entry]] = {}

    @cached_property
    def heads(self) -> list[Head]:
        found = [heads for shelf in self._shelves if (heads := shelf.heads(self.session.id))]
        if len(found) == 1:
            return found[0]
        by_id: dict[str, Head] = {}
        for heads in found:
            for head in heads:
                by_id.setdefault(head.id, head)
        return sorted(by_id.values(), key=lambda head: head.created)

    @cached_property
    def keys(self) -> list[str]:
        """A fork gives its copies new ids but keeps their times, so times name messages."""
        seen: Counter[int] = Counter()
        keys = []
        for head in self.heads:
            keys.append(f"m{head.created:x}-{seen[head.created]}")
            seen[head.created] += 1
        return keys

    def entry(self, index: int) -> Optional[Entry]:
        """Return a message, or None if it was deleted while we read."""
        if index not in self._entries:
            head = self.heads[index]
            content = head.shelf.content(self.session.id, head.id)
            self._entries[index] = content and Entry(index, self.keys[index], head, *content)
        return self._entries[index]

    def release(self) -> None:
        """Free the messages decoded so far."""
        self._entries.clear()

    def is_over(self, entry: Entry) -> bool:
        """Tell whether a message is finished, or was abandoned: a later request has finished."""
        if not entry.is_running:
            return True
        later = filter(None, map(self.entry, range(entry.index + 1, len(self.heads))))
        return any(other.message.type == "assistant" and not other.is_running for other in later)

    def turn_of(self, entry: Entry) -> list[Entry]:
        """Return the prompt that a message answers, and all that followed until the next."""
        turn = [entry]
        for other in filter(None, map(self.entry, range(entry.index - 1, -1, -1))):
            turn.append(other)
            if other.message.type == "user":
                break
        turn.reverse()
        for other in filter(None, map(self.entry, range(entry.index + 1, len(self.heads)))):
            if other.message.type == "user":
                break
            turn.append(other)
        return turn

    def origin_of(self, entry: Entry) -> Optional[str]:
        """Return the session where a message was first written, if a fork copied it here."""
        if entry.created >= self.session.created:
            return None
        older = [(s, times) for s, times in self._ancestors if s.created <= entry.created]
        # If none still has it, it was undone there after the fork.
        writers = [s for s, times in older if entry.created in times] or [s for s, _ in older]
        origin = writers[-1].id if writers else self.session.forked_from
        return origin and full_id("opencode", origin)

    @cached_property
    def _ancestors(self) -> list[tuple[Session, set[int]]]:
        """1.x records no link to a fork's origin, but relatives share their first message."""
        session, first = self.session, self.heads[0].created
        found = {s.id: s for shelf in self._shelves for s in shelf.holders(session, first)}
        if named := session.forked_from and find_session(self._shelves, session.forked_from):
            found[named.id] = named
        return [
            (other, {head.created for head in Conversation(self._shelves, other).heads})
            for other in sorted(found.values(), key=lambda other: other.created)
            if other.created < session.created
        ]


def _snapshot_of(parts: list[wire.Part]) -> Optional[wire.Snapshot]:
    trees = [part.snapshot for part in parts if part.snapshot and part.type.startswith("step-")]
    files = [file for part in parts if part.type == "patch" for file in part.files]
    if not (trees or files):
        return None
    # A step that was stopped has no last tree.
    return wire.Snapshot(trees[0] if trees else None, trees[-1] if trees[1:] else None, files)
