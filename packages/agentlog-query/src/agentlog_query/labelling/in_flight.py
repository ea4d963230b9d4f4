"""Requests under way, each in a thread that does not keep a stopped program waiting."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

from agentlog_query.labelling.model import Completion, Model
from agentlog_query.labelling.protocol import Question

T = TypeVar("T")

# On Windows, a wait with no timeout does not notice Ctrl+C.
_POLL_SECONDS = 0.2
_CANCEL_WAIT_SECONDS = 0.5


class InFlight(Generic[T]):
    """A `ThreadPoolExecutor` would not do: Python waits for its threads before it exits."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._finished: SimpleQueue[tuple[threading.Thread, T, Completion | Exception]]
        self._finished = SimpleQueue()
        self._threads: set[threading.Thread] = set()

    def __len__(self) -> int:
        return len(self._threads)

    def start(self, key: T, question: Question) -> None:
        thread = threading.Thread(target=self._ask, args=(key, question), daemon=True)
        self._threads.add(thread)
        thread.start()

    def next_result(self) -> tuple[T, Completion | Exception]:
        while True:
            with suppress(Empty):
                thread, key, result = self._finished.get(timeout=_POLL_SECONDS)
                self._threads.remove(thread)
                return key, result

    def abandon(self) -> list[tuple[T, Completion]]:
        """Cancel what is under way, and return the answers that had already come."""
        self._model.cancel()
        deadline = time.monotonic() + _CANCEL_WAIT_SECONDS
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join(max(deadline - time.monotonic(), 0))
        results = [self.next_result() for _ in range(self._finished.qsize())]
        return [(key, result) for key, result in results if isinstance(result, Completion)]

    def _ask(self, key: T, question: Question) -> None:
        result: Completion | Exception
        try:
            result = self._model.ask(question)
        except Exception as error:
            result = error
        self._finished.put((threading.current_thread(), key, result))
