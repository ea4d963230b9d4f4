"""A progress bar for long work, on a terminal only."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

# Work that ends sooner needs no bar, and so need not import rich.
_QUIET_SECONDS = 0.15


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function to call with the name of the work, the steps done and their total."""
    began, bar = time.monotonic(), None
    with ExitStack() as stack:

        def show(name: str, done: int, total: int) -> None:
            nonlocal bar
            if bar is None:
                if time.monotonic() - began < _QUIET_SECONDS or not sys.stderr.isatty():
                    return
                from rich.console import Console
                from rich.progress import MofNCompleteColumn, Progress

                columns = (*Progress.get_default_columns(), MofNCompleteColumn())
                bar = Progress(*columns, console=Console(stderr=True), transient=True)
                stack.enter_context(bar).add_task(name)
            (task,) = bar.tasks
            if task.description != name:
                bar.reset(task.id, description=name)
            bar.update(task.id, completed=done, total=total)

        yield show
