"""Applying corrections: later records that replace, move, insert or withdraw earlier ones.

A correction is a record with a `revision`. It replaces the record with the same `id`, and with
`after` it also moves to just after another. A `Withdrawal` replaces a record by nothing.

    logged                                  corrected
    user_msg       id=a                     user_msg       id=a
    harness_msg    id=b                     user_msg       id=q
    assistant_msg  id=c                     user_msg       id=b
    assistant_msg  id=d                     assistant_msg  id=c
    user_msg       id=q revision=1 after=a
    user_msg       id=b revision=1
    withdrawal     id=d revision=1
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from agentlog_format._records import Record, Withdrawal

T = TypeVar("T")


class Version(NamedTuple):
    """The fields of a record that decide whether it is kept, and where."""

    id: str | None
    revision: int
    after: str | None
    is_withdrawal: bool

    @classmethod
    def of(cls, record: Record) -> Version:
        return cls(record.id, record.revision, record.after, type(record) is Withdrawal)


def apply_corrections(records: Iterable[Record]) -> list[Record]:
    """Return the records of one session with corrections applied: each id once, and in order.

    >>> records = apply_corrections(read_log(path))
    """
    return corrected(records, Version.of)


def corrected(items: Iterable[T], version_of: Callable[[T], Version]) -> list[T]:
    """Like `apply_corrections`, for records in another form, such as plain JSON objects."""
    current: dict[Hashable, tuple[Version, T]] = {}
    corrections, order = [], _Order()
    for number, item in enumerate(items):
        version = version_of(item)
        key = number if version.id is None else version.id
        if version.revision and version.id is not None:
            corrections.append((version, item))
        elif key not in current:
            current[key] = version, item
            order.append(key)
    for version, item in sorted(corrections, key=lambda pair: pair[0].revision):
        if version.id not in current:
            order.append(version.id)
        elif current[version.id][0].revision == version.revision:
            continue
        current[version.id] = version, item
        if version.after in current and version.after != version.id:
            order.move(version.id, after=version.after)
    in_order = map(current.__getitem__, order)
    return [item for version, item in in_order if not version.is_withdrawal]


class _Order:
    """Keys in a doubly linked ring, so that moving one takes constant time."""

    _ENDS = object()

    def __init__(self) -> None:
        self._next: dict[Hashable, Hashable] = {self._ENDS: self._ENDS}
        self._previous = dict(self._next)

    def __iter__(self) -> Iterator[Hashable]:
        key: Hashable = self._ENDS
        while (key := self._next[key]) is not self._ENDS:
            yield key

    def append(self, key: Hashable) -> None:
        self._insert(key, self._previous[self._ENDS])

    def move(self, key: Hashable, *, after: Hashable) -> None:
        before, behind = self._previous[key], self._next[key]
        self._next[before], self._previous[behind] = behind, before
        self._insert(key, after)

    def _insert(self, key: Hashable, after: Hashable) -> None:
        behind = self._next[after]
        self._next[after] = self._previous[behind] = key
        self._previous[key], self._next[key] = after, behind
