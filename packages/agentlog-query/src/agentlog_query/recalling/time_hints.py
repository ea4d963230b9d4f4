"""The time that a question mentions, such as "last week". People misremember, so it only hints."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from agentlog_query.filters.dates import DAY_MS, day_start

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_YEAR_MS = 365.25 * DAY_MS
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
_AMOUNTS = {
    **dict(zip(["one", "two", "three", "four", "five", "six"], range(1, 7))),
    "a": 1,
    "a couple of": 2,
    "a few": 3,
    "several": 4,
}
# From how many days back, and for how many days.
_RECENT = {
    **dict.fromkeys(("today", "this morning"), (0, 1)),
    **dict.fromkeys(("yesterday", "last night"), (1, 1)),
    "the other day": (7, 7),
    **dict.fromkeys(("recently", "lately"), (14, 15)),
}
_UNIT = f"(?P<unit>{'|'.join(_DAYS_IN)})"
_MONTH = f"(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in _MONTHS.split())})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DURING = "(?:in|during|last|since|early|late|of|around)"
# The exact ones first. Each has a word that it needs, so that few are ever compiled.
_PATTERNS = (
    (r"\d", rf"{_YEAR}-(?P<month>\d\d)-{_DAY}"),
    (r"\d", rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?"),
    (r"\d", rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?"),
    (r"\d", rf"{_MONTH},? {_YEAR}"),
    ("jan|feb|mar|apr|may|ju[nl]|aug|sep|oct|nov|dec", rf"{_DURING} {_MONTH}"),
    (r"\d", rf"{_DURING} {_YEAR}"),
    ("ago", rf"(?P<amount>\d{{1,3}}|{'|'.join(_AMOUNTS)}) {_UNIT}s? ago"),
    ("last|this|past", rf"(?P<which>last|this|past) {_UNIT}"),
    ("day|morning|night|recent|late", f"(?P<recent>{'|'.join(_RECENT)})"),
    ("day", rf"(?:on|last) (?P<weekday>{_WEEKDAYS.replace(' ', '|')})"),
)


class TimeHint(NamedTuple):
    """Epoch milliseconds, `end` excluded."""

    start: int
    end: int
    # "In May" may be in any year.
    is_yearly: bool = False

    def fit(self, started_at: int, ended_at: int) -> float:
        """Return 1 for a session that was active at this time, and less the further off it was."""
        years = max(round((self.start - started_at) / _YEAR_MS), 0) if self.is_yearly else 0
        start, end = self.start - years * _YEAR_MS, self.end - years * _YEAR_MS
        gap = max(start - ended_at, started_at - end, 0)
        slack = min(max((self.end - self.start) / 2, 3 * DAY_MS), 14 * DAY_MS)
        return 1 / (1 + (gap / slack) ** 2) * (0.7 if gap else 1) * (0.7 if years else 1)


def take_time_hint(question: str, today: date) -> tuple[str, TimeHint | None]:
    """Return a question without the time that it mentions, and that time."""
    for needed, pattern in _PATTERNS:
        if re.search(needed, question.lower()) and (
            found := re.search(rf"(?<![\w/.-]){pattern}(?![\w/-])", question, re.I | re.A)
        ):
            named = {name: text.lower() for name, text in found.groupdict().items() if text}
            with suppress(ValueError, OverflowError, OSError):
                first, days = _days(named, today)
                is_yearly = "month" in named and "year" not in named
                hint = TimeHint(day_start(first), day_start(first + timedelta(days)), is_yearly)
                return f"{question[: found.start()]} {question[found.end() :]}", hint
    return question, None


def _days(named: dict[str, str], today: date) -> tuple[date, int]:
    """Return the first day of the time that was named, and its length in days."""
    if "amount" in named:
        unit, amount = _DAYS_IN[named["unit"]], named["amount"]
        back, margin = unit * (_AMOUNTS.get(amount) or int(amount)), unit // 2
        margin += unit * (amount.startswith("a ") or amount == "several")
        return today - timedelta(back + margin), 2 * margin + 1
    if "which" in named:
        # "Last week" may be the last seven days, or the week before this one.
        length, of_year = _DAYS_IN[named["unit"]], today.timetuple().tm_yday
        begun = {1: 0, 7: today.weekday(), 30: today.day - 1, 365: of_year - 1}[length]
        back = {"this": begun, "past": length, "last": begun + length}[named["which"]]
        return today - timedelta(back), back + (named["which"] != "last")
    if "recent" in named:
        back, days = _RECENT[named["recent"]]
        return today - timedelta(back), days
    if "weekday" in named:
        back = (today.weekday() - _WEEKDAYS.split().index(named["weekday"]) - 1) % 7 + 1
        return today - timedelta(back), 1
    if not (month := named.get("month")):
        return date(int(named["year"]), 1, 1), 365
    names = [name[:3] for name in _MONTHS.split()]
    number = int(month) if month.isdigit() else names.index(month[:3]) + 1
    first = date(int(named.get("year", today.year)), number, int(named.get("day", 1)))
    if "year" not in named and first > today:
        first = first.replace(year=today.year - 1)
    return first, 1 if "day" in named else 31
