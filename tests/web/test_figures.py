"""Every number on the dashboard equals the command line's, and leads to that many rows."""

import shlex
from datetime import date, timedelta

import pytest

from agentlog_cli.render.figures import duration

SCOPES = [
    "range=7d",
    "range=30d&q=harness:claude,codex+-project:docs",
    "range=all&project=/home/dev/storefront",
]


class Dashboard:
    def __init__(self, team, site, scope):
        self.team, self.site, self.page = team, site, site.page(f"/?{scope}")
        self.terms = shlex.split(self.page.find(id="filter")[0].text)

    def cli(self, *command):
        return self.team.rows(*command, *self.terms, "--limit", 0, cwd=self.team.home)

    def figure(self, name):
        return self.page.find(data_panel=name)[0].find(kind="value")[0].text

    def ranking(self, name):
        """Return each row's label, figure and link."""
        rows = self.page.find(data_panel=name)[0].find("a", data_row=True)
        assert rows, name
        return [
            (a.find(kind="label")[0].text, a.find("b")[0].text, a.attributes["href"]) for a in rows
        ]

    def columns(self, name):
        links = self.page.find(data_panel=name)[0].find("a")
        return [(a.attributes["data-tip"].rpartition(": ")[2], a.attributes["href"]) for a in links]

    def rows_at(self, link):
        page = self.site.page(link)
        following = [self.rows_at(a.attributes["href"]) for a in page.find("a", rel="next")]
        return len(page.find(data_row=True)) + sum(following)

    def total_cost_at(self, link):
        return self.site.page(link).find("tfoot")[0].find("b")[0].text


@pytest.fixture(params=SCOPES)
def dashboard(request, team, team_site):
    return Dashboard(team, team_site, request.param)


def dollars(cost):
    return f"${cost:,.2f}"


def test_headline_figures(dashboard):
    times, families = dashboard.cli("report", "turn-time"), dashboard.cli("report", "families")
    problems, calls = (sum(row[column] for row in families) for column in ("problems", "calls"))
    done = next(row for row in dashboard.cli("report", "outcomes") if row["outcome"] == "done")
    expected = {
        "session-count": str(len(dashboard.cli("log"))),
        "total-cost": dollars(sum(row["cost"] for row in dashboard.cli("usage"))),
        "active-time": duration(sum(row["model_ms"] + row["tool_ms"] for row in times)),
        "problem-share": f"{100 * problems / calls:.1f}%",
        "finished-share": f"{done['percent']}%",
    }
    assert {name: dashboard.figure(name) for name in expected} == expected
    link = dashboard.page.find(data_panel="problem-share")[0].find("a")[0].attributes["href"]
    assert dashboard.rows_at(link) == problems


@pytest.mark.parametrize(
    ("card", "report", "label", "figure"),
    [
        ("failing-tools", "tool-failures", "tool", "problems"),
        ("causes", "tool-causes", "cause", "problems"),
        ("goals", "goals", "goal", "sessions"),
        ("outcomes", "outcomes", "outcome", "sessions"),
        ("reactions", "reactions", "reaction", "prompts"),
    ],
)
def test_counts_are_the_reports_and_lead_to_as_many_rows(dashboard, card, report, label, figure):
    expected = [(row[label], str(row[figure])) for row in dashboard.cli("report", report)[:6]]
    rows = dashboard.ranking(card)
    assert [row[:2] for row in rows] == expected
    assert [str(dashboard.rows_at(link)) for *_, link in rows] == [row[1] for row in rows]


def test_replies_lead_to_as_many_rows(dashboard):
    for _, figure, link in dashboard.ranking("replies"):
        assert dashboard.rows_at(link) == int(figure)


@pytest.mark.parametrize("by", ["model", "project"])
def test_costs_are_those_of_usage_and_lead_to_the_same_total(dashboard, by):
    expected = [dollars(row["cost"]) for row in dashboard.cli("usage", "--by", by)[:6]]
    rows = dashboard.ranking(f"cost-by-{by}")
    assert [figure for _, figure, _ in rows] == expected
    assert [dashboard.total_cost_at(link) for *_, link in rows] == expected


def test_charts_show_each_day_and_lead_to_it(dashboard):
    spent = [column for column in dashboard.columns("spending") if column[0] != "no requests"]
    assert [text for text, _ in spent] == [dollars(row["cost"]) for row in dashboard.cli("usage")]
    for text, link in spent[-3:]:
        assert dashboard.total_cost_at(link) == text
    for text, link in dashboard.columns("activity")[-7:]:
        assert dashboard.rows_at(link) == int(text.split()[0])


def test_one_day_is_shown_by_the_hour(team, team_site):
    day = team.rows("usage", cwd=team.home)[-2]
    dashboard = Dashboard(team, team_site, f"since={day['day']}&until={day['day']}")
    hours = dashboard.columns("spending")
    spent = [(text, link) for text, link in hours if text != "no requests"]
    assert len(hours) == 24 and dashboard.figure("total-cost") == dollars(day["cost"])
    assert spent and all(dashboard.total_cost_at(link) == text for text, link in spent)


def test_time_and_retry_loops_are_the_reports(team, team_site):
    dashboard = Dashboard(team, team_site, "range=all")
    for card, report, figure in (
        ("time-by-agent", "turn-time", lambda row: duration(row["wall_ms"])),
        ("longest-turns", "longest-turns", lambda row: duration(row["active_ms"])),
        ("tool-time", "tools", lambda row: duration(row["total_ms"])),
        ("slow-calls", "slow", lambda row: duration(row["duration_ms"])),
        ("retry-loops", "repeats", lambda row: f"{row['failed']} of {row['tries']}"),
    ):
        expected = list(map(figure, dashboard.cli("report", report)[:6]))
        assert [row[1] for row in dashboard.ranking(card)] == expected
    _, figure, link = dashboard.ranking("retry-loops")[0]
    assert dashboard.rows_at(link) == int(figure.split()[-1])


def test_figures_are_compared_with_as_many_days_before(team, team_site):
    dashboard = Dashboard(team, team_site, "range=7d")
    first = date.fromisoformat(dashboard.terms[0].removeprefix("since:"))
    earlier = f"since:{first - timedelta(7)} until:{first - timedelta(1)}"
    cost = sum(row["cost"] for row in team.rows("usage", earlier, cwd=team.home))
    assert dollars(cost) in dashboard.page.find(data_panel="total-cost")[0].find("p")[0].text


@pytest.mark.parametrize("asked", ["until=9999-12-30", "since=1900-01-01&until=9000-01-01"])
def test_a_range_far_beyond_the_history_still_charts_all_of_it(team, team_site, asked):
    costs = [text for text, _ in Dashboard(team, team_site, asked).columns("spending")]
    shown = sum(float(text[1:]) for text in costs if text.startswith("$"))
    total = sum(row["cost"] for row in team.rows("usage", cwd=team.home))
    assert shown == pytest.approx(total, abs=0.2)


def test_what_a_model_labelled_is_marked(team_site):
    labelled = {"finished-share", "goals", "outcomes", "unfinished", "reactions", "replies"}
    for card in team_site.page("/").find("section", kind="card"):
        name = card.find(data_panel=True)[0].attributes["data-panel"]
        assert ("model-labelled" in card.text) == (name in labelled)


def test_sessions_are_those_of_log(team, team_site):
    typed = "checkout has:failures -harness:gemini"
    rows = team_site.page(f"/sessions?q={typed.replace(' ', '+')}").find("table")[0].find("a")
    listed = [f"/sessions/{row['session']}" for row in team.rows("log", typed, cwd=team.home)]
    assert listed and [row.attributes["href"] for row in rows] == listed


def test_every_report_has_a_page_whose_rows_lead_somewhere(team_site):
    for report in team_site.page("/reports").find("a", data_row=True):
        page = team_site.page(report.attributes["href"])
        assert not page.find(kind="problem")
        for link in page.find("a", data_row=True)[:1]:
            target = team_site.page(link.attributes["href"])
            assert not target.find(kind="problem") and not target.find(kind="empty"), link


@pytest.mark.parametrize("page", ["/", "/sessions", "/usage", "/calls", "/files", "/reports/slow"])
@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ("q=by:nobody", "not a value of by:"),
        ("since=someday", "is not a date"),
        ("since=2025-03-02&until=2025-03-01", "ends before it begins"),
    ],
)
def test_a_bad_filter_or_range_is_explained(team_site, page, asked, said):
    (problem,) = team_site.page(f"{page}?{asked}").find(kind="problem")
    assert said in problem.text
