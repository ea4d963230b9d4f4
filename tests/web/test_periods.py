"""A chart's bars cover its range exactly, and their links name the same moments."""

import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentlog_query.filters.dates import DAY_MS, parse_span
from agentlog_query.filters.periods import cut_into_buckets, typed_bounds

# Clocks go forward in this zone on 2025-03-09, and back on 2025-11-02.
ZONE = "EST5EDT,M3.2.0,M11.1.0"


@pytest.fixture
def changing_clocks(monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("the zone cannot be changed here")
    monkeypatch.setenv("TZ", ZONE)
    time.tzset()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    first=st.sampled_from(["2025-03-09", "2025-11-02", "2024-02-28", "2025-01-31"]),
    days=st.sampled_from([1, 2, 30, 100, 101, 365, 701, 2000]),
)
def test_bars_follow_each_other_without_gap_or_overlap(changing_clocks, first, days):
    since = parse_span(first)[0]
    until = parse_span(first)[1] + (days - 1) * DAY_MS
    _, buckets = cut_into_buckets(since, until)
    assert [b.since for b in buckets] == [since, *(b.until for b in buckets[:-1])]
    assert buckets[-1].until == until and len(buckets) <= 102
    for bucket in buckets:
        typed = typed_bounds(bucket.since, bucket.until)
        assert (parse_span(typed[0])[0], parse_span(typed[1])[1]) == bucket[1:]
