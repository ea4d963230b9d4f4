"""Lengths of time, as people say them."""

from __future__ import annotations


def duration(milliseconds: float) -> str:
    """Return `340ms`, `4.2s`, `3m 05s` or `2h 10m`."""
    if milliseconds < 1000:
        return f"{milliseconds:.0f}ms"
    if milliseconds < 59_950:
        return f"{milliseconds / 1000:.1f}s"
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    return f"{minutes}m {seconds:02}s" if minutes < 60 else f"{minutes // 60}h {minutes % 60:02}m"
