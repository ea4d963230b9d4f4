"""Between the datetimes of records and the epoch milliseconds of stores."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def now() -> datetime:
    """Return the current time in UTC."""
    return datetime.now(timezone.utc)


def to_ms(moment: datetime) -> int:
    """Return epoch milliseconds. A time without a zone is UTC."""
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=timezone.utc)
    return round(moment.timestamp() * 1000)


def from_ms(milliseconds: float) -> datetime:
    """Return the UTC time of epoch milliseconds."""
    return _EPOCH + timedelta(milliseconds=milliseconds)
