"""Dates as people type them. For every view, a day starts at local midnight."""

from __future__ import annotations

import re
from datetime import date, datetime, timedelta

from agentlog_format.times import FIRST_MS, LAST_MS, from_ms, now_ms
from agentlog_query.errors import QueryError

DAY_MS = 86_400_000

_AGE = r"(\d{1,5}) ?(h|hours?|d|days?|w|weeks?|mo|months?|y|years?)(?: ago)?"
_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "m": 30 * 24, "y": 365 * 24}
_DAYS_BACK = {"today": 0, "yesterday": 1}
_MAX_DATE_CHARS = 64


def local_time(at: int) -> datetime:
    """Return epoch milliseconds in the user's time zone."""
    if FIRST_MS <= at <= LAST_MS:
        return datetime.fromtimestamp(at / 1000).astimezone()
    # Windows knows no zone for a time before 1970, such as the cut-off of `--days 99999`.
    return from_ms(at).astimezone(datetime.now().astimezone().tzinfo)


def day_start(day: date) -> int:
    """Return the epoch milliseconds at which a local day begins."""
    return round(datetime(day.year, day.month, day.day).timestamp() * 1000)


def days_ago(days: int) -> int:
    return now_ms() - days * DAY_MS


def parse_span(typed: str) -> tuple[int, int]:
    """Return the epoch ms at which a typed day or month begins, and at which the next does.

    A time of day, or an age such as `3d`, is a single moment, so the two are equal.
    """
    text = " ".join(typed.lower().split())
    try:
        if age := re.fullmatch(_AGE, text):
            moment = now_ms() - int(age[1]) * _HOURS[age[2][0]] * 3_600_000
            return moment, moment
        if text in _DAYS_BACK:
            return _day(date.today() - timedelta(_DAYS_BACK[text]))
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return _day(date.fromisoformat(text))
        return _written_out(typed.strip())
    except (ValueError, OverflowError, OSError):
        raise QueryError(
            f"{typed!r} is not a date; write it like 2025-01-31, today or 7d"
        ) from None


def _day(day: date) -> tuple[int, int]:
    return day_start(day), day_start(day + timedelta(1))


def _written_out(text: str) -> tuple[int, int]:
    """Parse twice with different defaults, to see which parts the text really gives."""
    from dateutil.parser import parse

    if len(text) > _MAX_DATE_CHARS:
        raise ValueError(text)
    year = date.today().year
    low, high = datetime(year, 1, 1), datetime(year, 12, 28, 23)
    early, late = (parse(text, default=default, tzinfos=_known_zone) for default in (low, high))
    if early.month != late.month or re.fullmatch(r"\d{1,6}|[a-zA-Z]+", text):
        raise ValueError(text)
    if not re.match(r"\d{4}", text):
        other = parse(text, default=low, dayfirst=True, tzinfos=_known_zone)
        if other != early:
            raise QueryError(
                f"{text!r} can be {early.date()} or {other.date()}; write one of those"
            )
    if early.day != late.day:
        return day_start(early), day_start((early + timedelta(31)).replace(day=1))
    if early.hour != late.hour:
        return _day(early.date())
    moment = round(early.timestamp() * 1000)
    return moment, moment


def _known_zone(name: str | None, offset: int | None) -> int | None:
    """Refuse an abbreviation such as CST, which names several zones."""
    if name and offset is None:
        raise ValueError(name)
    return offset
