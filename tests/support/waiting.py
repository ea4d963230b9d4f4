"""Wait for what another process does in its own time."""

import time


def wait_until(condition, timeout=30, describe=None):
    """Return the first true value of `condition()`; raise `TimeoutError` if none comes."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(describe() if describe else f"not true after {timeout} s")
        time.sleep(0.05)
    return value
