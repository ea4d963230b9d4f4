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

from collections.abc import Callable, Iterable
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
    entries = [(version_of(item), item) for item in items]
    revisions = [0 if version.id is None else version.revision for version, _ in entries]
    # Entries are known by their number. A correction follows the entry that it names or replaces,
    # which keeps its place even if it is replaced. Any other entry follows None, in order.
    followers: dict[int | None, list[int]] = {None: []}
    current: dict[str | None, int] = {}
    for number in sorted(range(len(entries)), key=revisions.__getitem__):
        version, _ = entries[number]
        replaced = current.get(version.id)
        if replaced is None or revisions[replaced] < revisions[number]:
            follows = current.get(version.after, replaced) if revisions[number] else None
            followers.setdefault(follows, []).append(number)
            if version.id is not None:
                current[version.id] = number
    in_order, stack = [], followers[None][::-1]
    while stack:
        version, item = entries[(number := stack.pop())]
        stack += followers.get(number, ())
        if current.get(version.id, number) == number and not version.is_withdrawal:
            in_order.append(item)
    return in_order
