"""The usage page's tabs, and where their rows lead."""

from agentlog_query.usage.totals import GROUPS
from support.timed_log import TimedLog

HOUR = 3600


def test_every_grouping_has_rows(team_site):
    for by in GROUPS:
        assert team_site.page(f"/usage?by={by}&range=all").find("a", data_row=True), by


def test_a_block_opens_the_requests_that_it_counts(sandbox, serve):
    TimedLog(sandbox, "mine").reply(0).reply(4 * HOUR).reply(5 * HOUR)
    TimedLog(sandbox, "other", "codex").reply(HOUR)
    theirs = TimedLog(sandbox, "theirs", user="teammate@example.com")
    theirs.reply(2 * HOUR).reply(3 * HOUR).reply(6 * HOUR)
    site = serve()
    opened = {
        row.text: site.page(row.attributes["href"]).find("tfoot")[0].find("td")[0].text
        for row in site.page("/usage?by=block&range=all").find("a", data_row=True)
    }
    assert opened == {
        "2025-03-10T12:00 claude": "2",
        "2025-03-10T13:00 codex": "1",
        "2025-03-10T14:00 claude teammate@example.com": "3",
        "2025-03-10T17:00 claude": "1",
    }
