"""Capturing many sources, in a second process when there is enough work to share."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from agentlog_hooks.adapting.contracts import Source
from agentlog_hooks.capture.capturer import Capturer, CaptureResult
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

    from agentlog_hooks.capture.other_home import OtherHome

_MIN_SOURCES_FOR_A_PROCESS = 8


def capture_all(
    home: Home, sources: Sequence[Source], other_home: OtherHome | None
) -> Iterator[CaptureResult]:
    """Yield a result for each source, while the next ones are being captured."""
    if len(sources) < _MIN_SOURCES_FOR_A_PROCESS:
        yield from _capture_each(home, sources, other_home)
        return
    import multiprocessing

    receiver, sender = multiprocessing.Pipe(duplex=False)
    cwd = os.getcwd()
    arguments = home, sources, other_home, cwd, sender, receiver
    worker = multiprocessing.Process(target=_work, args=arguments, daemon=True)
    # On macOS and Windows it starts as `python -c`, which imports from the current folder.
    os.chdir(home.path)
    try:
        worker.start()
    finally:
        os.chdir(cwd)
    sender.close()
    try:
        for _ in sources:
            yield receiver.recv()
    except EOFError:
        raise AgentlogError(
            "the process that reads transcripts was killed; run sync again"
        ) from None
    finally:
        worker.kill()
        worker.join()
        receiver.close()


def _work(
    home: Home,
    sources: Sequence[Source],
    other_home: OtherHome | None,
    cwd: str,
    sender: Connection,
    receiver: Connection,
) -> None:
    import signal

    os.chdir(cwd)
    # With this end closed, the worker stops at its next result if its parent is killed.
    receiver.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()
    with suppress(BrokenPipeError):
        for result in _capture_each(home, sources, other_home):
            sender.send(result)


def _capture_each(
    home: Home, sources: Sequence[Source], other_home: OtherHome | None
) -> Iterator[CaptureResult]:
    return Capturer(home, retry_after_bugs=True, other_home=other_home).capture_all(sources)
