"""A progress bar for long work, on a terminal only."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

# Work that ends sooner needs no bar, and so need not import rich.
_QUIET_SECONDS = 0.15


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function to call with the steps done and their total."""
    began = time.monotonic()
    draw: Callable[[int, int], None] | None = None
    with ExitStack() as stack:

        def report(done: int, total: int) -> None:
            nonlocal draw
            if not draw and time.monotonic() - began > _QUIET_SECONDS and sys.stderr.isatty():
                draw = _start(stack, description)
            if draw:
                draw(done, total)

        yield report


def _start(stack: ExitStack, description: str) -> Callable[[int, int], None]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = stack.enter_context(Progress(*columns, console=Console(stderr=True), transient=True))
    task = bar.add_task(description)
    return lambda done, total: bar.update(task, completed=done, total=total)
