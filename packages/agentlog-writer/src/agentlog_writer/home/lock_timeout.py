"""How long a held lock is waited for. Apart from `locks`, which is slow to import."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

lock_wait: ContextVar[float] = ContextVar("lock_wait", default=10.0)


@contextmanager
def waiting_at_most(seconds: float) -> Iterator[None]:
    """Within the block, give up sooner on a lock that names no wait of its own."""
    before = lock_wait.set(seconds)
    try:
        yield
    finally:
        lock_wait.reset(before)
