"""Every row, bar and figure opens exactly what it counts, whatever things are called."""

import json
import shlex
import subprocess
from urllib.parse import parse_qs, urlsplit

import pytest

from agentlog_query.filters.syntax import exact_text, parse_filter
from agentlog_query.reports.catalog import all_reports
from agentlog_writer.home import Home
from support.sandbox import Sandbox
from support.timed_log import TimedLog, moment
from warehouse.labels import add_model_labels
from web.served import serving

DAY = 86_400
PRICE = {"input": 100_000, "output": 0}
MODELS = ("claude-sonnet-4", "claude-sonnet-4-5", "Claude-Sonnet-4", None)
ROOTS = ("/app", "/home/dev/app", "/home/dev/my app", '/home/dev/"50%0041", app')
BRANCHES = ("fix/[id]", "fix/i", "(none)", "=main", None)
USERS = ("dev@example.com", "ops.dev@example.com", None)
AGENTS = ("claude", "codex", "gemini")
SCOPES = ("range=all", "since=2025-03-11&until=2025-03-15&q=-harness:gemini")


def write_session(sandbox, number):
    def pick(choices):
        return choices[number % len(choices)]

    header = {"root": pick(ROOTS), "cwd": pick(ROOTS), "user": pick(USERS)}
    log = TimedLog(sandbox, f"awkward{number:02}", pick(AGENTS), **header)
    at = number % 3 * DAY
    log.prompt(at).reply(
        at + 1, at + 2, model=pick(MODELS), branch=pick(BRANCHES), started=moment(at)
    )
    for command in ("./flaky.sh",) * 3 + ("./other.sh",) * (3 + number % 2) + ("pytest",):
        log.shell(at + 3, at + 4, command, 1)
    log.call(at + 5, at + 6, pick(("Bash", "bash")), family="shell").call(at + 7, None)
    log.call(at + 8, at + 9, file="a.py").call(at + 9, at + 10, "Read", "error", file="a.py")
    log.add("event", at + 11, kind="error", data={"error": pick(("529", "529 & more", None))})
    log.add("event", at + 12, kind="skill-loaded", data={"name": pick(("pdf", "PDF")), "chars": 4})
    log.add("harness_msg", at + 13, kind="command", command={"name": "review", "source": "typed"})
    log.call(at + 14, at + 20, "Task", child=f"claude:child{number:03}")
    child = TimedLog(sandbox, f"child{number:03}", parent=log.id, **header)
    child.prompt(at + 15).reply(at + 16, model=MODELS[0], branch=BRANCHES[0])
    # Some are resumed after idle days.
    log.prompt(at + number % 4 * 2 * DAY + 30).reply(at + number % 4 * 2 * DAY + 90)
    return log


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("awkward"))
    sandbox.configure(prices=dict.fromkeys(("small", *MODELS[:3]), PRICE))
    logs = [write_session(sandbox, number) for number in range(60)]
    sandbox.run("log", "--global")
    labels = [("session", log.id, "m", 1, "outcome", "done", 1) for log in logs[::2]]
    labels.append(("tool_call", f"{logs[1].id}/c1", "m", 1, "purpose", "other", 1))
    add_model_labels(*labels, home=Home(sandbox.agentlog_home))
    return sandbox


@pytest.fixture(scope="module")
def site(history):
    with serving(history.home, history.env) as served:
        yield served


def total_at(site, link):
    totals = site.page(link).find(data_figure="total")
    return int(totals[0].text.split()[0].replace(",", "")) if totals else 0


def usage_at(site, link):
    return [cell.text for cell in site.page(link).find("tfoot")[0].find("td")][:2]


def table(page):
    """Yield each row's link, and its cells by their headings."""
    headings = [cell.text.lower() for cell in page.find("thead")[0].find("th")]
    for row in page.find("tbody")[0].find("tr"):
        link = row.find("a", data_row=True)[0].attributes["href"]
        yield link, dict(zip(headings, (cell.text for cell in row.find("td"))))


COUNTED = {
    **{report.name: report.counted.column for report in all_reports() if report.counted},
    "outcomes": "sessions",
}


@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize("name", COUNTED)
def test_a_reports_row_opens_as_many_as_it_counts(site, scope, name):
    for link, cells in table(site.page(f"/reports/{name}?{scope}")):
        assert f"{total_at(site, link):,}" == cells[COUNTED[name]], link


@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize("by", ["day", "block", "project", "branch", "model", "agent", "user"])
def test_a_row_of_usage_opens_the_same_requests(site, scope, by):
    rows = list(table(site.page(f"/usage?by={by}&{scope}")))
    assert len(rows) > 1
    for link, cells in rows:
        assert usage_at(site, link) == [cells["requests"], cells["input"]], link


@pytest.mark.parametrize("scope", SCOPES)
def test_each_bar_and_figure_of_the_dashboard(site, scope):
    page = site.page(f"/?{scope}")

    def links(panel):
        found = page.find(data_panel=panel)[0].find("a")
        assert found, panel
        return [(each, each.attributes["href"]) for each in found]

    for bar, link in links("activity"):
        assert total_at(site, link) == int(bar.attributes["data-tip"].split()[-2]), link
    for panel in ("failing-tools", "causes", "retry-loops", "outcomes"):
        for bar, link in links(panel):
            assert total_at(site, link) == int(bar.find("b")[0].text.split()[-1]), link
    for panel in ("cost-by-model", "cost-by-project"):
        for bar, link in links(panel):
            assert site.page(link).find("tfoot")[0].find("b")[0].text == bar.find("b")[0].text
    ((figure, link),) = links("session-count")
    assert total_at(site, link) == int(figure.text)


def test_no_report_has_a_row_that_leads_nowhere(site):
    for report in all_reports():
        for body in site.page(f"/reports/{report.name}").find("tbody"):
            assert len(body.find("a", data_row=True)) == len(body.find("tr")), report.name


@pytest.mark.parametrize("root", ROOTS)
def test_the_printed_command_gives_the_pages_rows(history, site, root):
    link = next(link for link, _ in table(site.page("/usage?by=project")) if is_for(link, root))
    page = site.page(f"/reports/families?{urlsplit(link).query}")
    command = page.find(id="command")[0].text
    assert shlex.split(command)[-1] == "--global"
    shell = {"cwd": history.repo, "env": history.env, "capture_output": True, "text": True}
    done = subprocess.run(f"{command} --json", shell=True, check=True, **shell)
    printed = [str(json.loads(line)["calls"]) for line in done.stdout.splitlines()]
    assert printed == [cells["calls"] for _, cells in table(page)]


def is_for(link, root):
    (term,) = parse_filter(parse_qs(urlsplit(link).query)["q"][0])
    return exact_text(term.values[0]) == root


def test_a_session_is_not_active_on_the_days_between(history):
    def active(day):
        rows = history.rows("log", "--global", f"since:{day}", f"until:{day}", "--limit", 0)
        return "claude:awkward03" in {row["session"] for row in rows}

    assert [active(f"2025-03-{day}") for day in (10, 13, 16)] == [True, False, True]


def test_outcomes_count_only_the_time_in_the_range(history):
    day = ("--global", "since:2025-03-10", "until:2025-03-10")
    (row,) = history.rows("report", "outcomes", *day)
    times = history.rows("report", "turn-time", "outcome:done", *day)
    assert row["active_ms"] == sum(each["model_ms"] + each["tool_ms"] for each in times)


def test_a_main_cause_is_the_commonest_and_says_how_common(history):
    row = history.rows("report", "tool-failures", "--global")[0]
    assert (row["main_cause"], row["with_that_cause"]) == ("unknown", row["problems"])


def test_purposes_that_a_model_gave_are_marked(history, site):
    marks = {c["purpose"]: c["model labelled calls"] for _, c in table(site.page("/reports/shell"))}
    assert marks == {"unknown": "–", "run tests": "–", "other": "1"}
    assert (
        "model_labelled" not in history.run("report", "shell", "harness:claude", "--global").stdout
    )


def test_an_empty_range_does_not_ask_for_labels(site):
    page = site.page("/reports/outcomes?since=2020-01-01&until=2020-01-02")
    assert "No results here" in page.text and "labels run" not in page.text


def test_the_few_reports_that_matter_come_first(history, site):
    assert site.page("/reports").find("a", data_row=True)[0].find("b")[0].text == "waste-totals"
    assert history.run("report").stdout.splitlines()[1].startswith("start here")


def test_the_top_navigation_keeps_the_range_and_filter(site):
    page = site.page("/usage?range=30d&q=model:opus&by=model")
    links = [each.attributes["href"] for each in page.find("a", data_go=True)]
    assert all(link.endswith("?range=30d&q=model:opus") for link in links)
    assert page.find("footer")[0].text == "Times are in UTC."


def test_a_page_past_the_end_leads_back(site):
    (link,) = site.page("/calls?page=900").find(kind="empty")[0].find("a")
    assert link.text == "Go to the first page" and "page=" not in link.attributes["href"]
