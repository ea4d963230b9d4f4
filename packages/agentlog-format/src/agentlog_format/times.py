"""Converting between the datetimes in records and the epoch milliseconds in stores."""

from __future__ import annotations

import time
from datetime import datetime, timedelta, timezone

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
# No agent ran outside these years, and not every system can show a time that is.
FIRST_YEAR, LAST_YEAR = 1971, 2999
FIRST_MS, LAST_MS = 31_536_000_000, 32_503_679_999_999


def plausible(moment: datetime) -> datetime:
    """Return a time with its zone, UTC if it had none. Raise ValueError if its year is absurd."""
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise ValueError(f"a time must be in the years {FIRST_YEAR} to {LAST_YEAR}")
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


def now() -> datetime:
    """Return the current time in UTC."""
    return datetime.now(timezone.utc)


def now_ms() -> int:
    """Return the current time in epoch milliseconds."""
    return time.time_ns() // 1_000_000


def to_ms(moment: datetime) -> int:
    """Return epoch milliseconds. A time without a zone is UTC."""
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=timezone.utc)
    return round(moment.timestamp() * 1000)


def from_ms(milliseconds: float) -> datetime:
    """Return the UTC time of epoch milliseconds."""
    return _EPOCH + timedelta(milliseconds=milliseconds)
