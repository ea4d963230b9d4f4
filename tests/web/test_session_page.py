"""A session's page, its chunks, and its export."""

import json
import random
from urllib.parse import quote

import pytest

from agentlog_query.conversation import read_chunk, read_conversation
from agentlog_query.reports.timeline import context_split
from agentlog_query.warehouse import Warehouse
from support.timed_log import TimedLog
from support.transcripts import Transcript
from support.waiting import wait_until
from warehouse.labels import add_model_labels
from web.hostile import HOSTILE, assert_inert, write_hostile_session
from web.served import parse


def long_session(sandbox, prompts):
    log = TimedLog(sandbox, "long")
    for number in range(prompts):
        log.prompt(10 * number, f"prompt {number}.").reply(10 * number + 1)
    return log


def test_the_first_messages_are_served_and_links_lead_through_the_rest(sandbox, serve):
    log, seen = long_session(sandbox, 80), []
    site, links = serve(), [f"/sessions/{log.id}"]
    while links:
        page = parse(site.ask(links[0]).text)
        seen.append([prompt.find(kind="prose")[0].text for prompt in page.find(kind="user")])
        links = [link.attributes["href"] for link in page.find(kind="further")]
    assert len(seen) > 2
    assert [text for chunk in seen for text in chunk] == [f"prompt {n}." for n in range(80)]


@pytest.mark.parametrize(("asked", "text"), [("at=m141", "prompt 70."), ("turn=33", "prompt 33.")])
def test_a_link_to_a_message_opens_at_it(sandbox, serve, asked, text):
    log = long_session(sandbox, 80)
    site = serve()
    (focus,) = site.page(f"/sessions/{log.id}?{asked}").find(kind="focus")
    assert text in focus.text
    own_link = focus.find(kind="time")[0].attributes["href"]
    assert site.page(own_link).find(kind="focus")[0].text == focus.text


@pytest.mark.parametrize("seed", range(5))
def test_chunks_add_up_to_the_conversation_whatever_its_times(sandbox, seed):
    chance, log = random.Random(seed), TimedLog(sandbox, "mixed").prompt(0)
    for step in range(60):
        at = max(step + chance.randint(-8, 8), 0)
        chance.choice(
            (
                lambda at: log.reply(at),
                lambda at: log.shell(at, at + 1, "ls", result=f"output {at}"),
                lambda at: log.call(at, at, "Edit", file="a", op="modified", lines_delta=1),
                lambda at: log.add("file_change", at, file="b", op="created", lines_delta=1),
                lambda at: log.add("event", at, kind="error", data={"error": str(at)}),
            )
        )(at)
    with Warehouse() as warehouse:
        warehouse.refresh()
        whole, length = list(read_conversation(warehouse, log.id)), chance.randint(1, 9)
        chunks = (read_chunk(warehouse, log.id, start, length) for start in range(0, 99, length))
        assert {"event", "change", "tool"} <= {entry.kind for entry in whole}
        assert [entry for chunk in chunks for _, entry in chunk.entries] == whole


def test_the_context_is_split_by_what_arrived_between_requests(sandbox):
    log = (
        TimedLog(sandbox, "context").prompt(0, "x" * 400).reply(1, text="y" * 40, tokens_input=1100)
    )
    log.call(2, 3, result_chars=2000).reply(4, tokens_input=1700)
    log.prompt(5).reply(6, tokens_input=300)
    with Warehouse() as warehouse:
        warehouse.refresh()
        assert context_split(warehouse, log.id, 0) == {
            "at the start": 1000,
            "built-in tools": 500,
            "prompts": 100,
            "unaccounted": 90,
            "replies": 10,
        }
        assert context_split(warehouse, log.id, 1) == {"carried over": 300}


def test_the_heading_has_the_cost_and_the_resume_command(team, team_site):
    spent = team.rows("usage", "--by", "session", "harness:claude", cwd=team.home)[0]
    page = team_site.page(f"/sessions/{spent['session']}")
    assert page.find(data_figure="cost")[0].text == f"${spent['cost']:.2f}"
    resume = team.rows("resume", spent["session"], cwd=team.home)[0]["command"]
    assert page.find(kind="command")[0].find("code")[0].text == resume


def test_a_short_id_leads_to_the_full_one_and_an_unknown_one_is_not_found(sandbox, serve):
    log = long_session(sandbox, 1)
    site = serve()
    assert site.ask("/sessions/lon").headers["Location"] == f"/sessions/{log.id}"
    assert site.ask("/sessions/claude:other").status == 404
    assert site.ask(f"/sessions/{log.id}?start=-1").status == 400


def test_a_huge_message_is_cut_until_it_is_asked_for(sandbox, serve):
    log = TimedLog(sandbox, "huge").prompt(0, "word " * 100_000 + "the end")
    site = serve()
    answer = site.ask(f"/sessions/{log.id}")
    whole = parse(answer.text).find(data_whole=True)[0].attributes["href"]
    assert len(answer.text) < 20_000 and "the end" in site.ask(whole).text


def test_a_long_change_outside_any_call_is_fetched_when_it_is_opened(sandbox, serve):
    log = TimedLog(sandbox, "aside").prompt(0)
    for name in ("first", "second"):
        diff = "@@ -0,0 +1,999 @@\n" + f"+zq{name}\n" * 999
        log.add("file_change", 1, file=name, op="created", lines_delta=999, diff=diff)
    site = serve()
    page = site.page(f"/sessions/{log.id}")
    later = page.find(kind="thread")[0].find(kind="later")[1].attributes["href"]
    assert "zq" not in page.text and site.ask(later).text.count("zqsecond") == 999


def test_logged_text_is_only_text_on_every_page(sandbox, serve):
    log = write_hostile_session(sandbox)
    site, seen = serve(), set()
    waiting = ["/?range=all", "/sessions?q=alert", f"/sessions/{quote(log.id)}"]
    while waiting:
        path = waiting.pop()
        kind = path.partition("?")[0]
        if kind not in seen:
            seen.add(kind)
            page = site.page(path)
            assert_inert(page)
            links = (link.attributes["href"] for link in page.find("a", href=True))
            waiting += [link for link in links if link.startswith("/")]
    assert {"/file", "/calls", "/usage", "/panels/turn", "/reports/repeats"} <= seen


def test_forgotten_text_leaves_the_page_at_once(sandbox, serve):
    session = Transcript(sandbox).prompt("zqprivate")
    sandbox.run("sync")
    site = serve()
    assert "zqprivate" in site.page("/sessions").text
    sandbox.run("forget", session.short, "--yes")
    assert "zqprivate" not in site.page("/sessions").text
    assert not sandbox.files_holding("zqprivate")


def test_new_prices_show_at_once(sandbox, serve):
    TimedLog(sandbox, "priced").prompt(0).reply(1, tokens_input=1_000_000, tokens_output=0)
    site = serve()
    assert "unpriced" in site.page("/usage").text
    sandbox.configure(prices={"small": {"input": 7, "output": 1}})
    assert "$7.00" in site.page("/usage").text


def test_history_is_imported_only_for_a_user_who_has_synced(sandbox, serve):
    session = Transcript(sandbox).prompt("zqfirst")
    site = serve()
    assert json.loads(site.ask("/revision").text)["problem"] is None
    assert "No sessions yet" in site.page("/sessions").text and not sandbox.logs()
    sandbox.run("sync")
    session.prompt("zqsecond")
    wait_until(
        lambda: site.ask("/revision") and "zqsecond" in site.page(f"/sessions/{session.id}").text
    )


def test_the_export_is_one_inert_page_with_its_subagents_inside(sandbox):
    session = Transcript(sandbox).prompt(HOSTILE).reply("See:\n```python\nif a < b: pass\n```")
    session.subagent("a1234567890").prompt("zqtask").write_file("a.py", "import os\n")
    sandbox.run("sync")
    page = parse(sandbox.run("export", session.short, "--format", "html").stdout)
    assert_inert(page)
    assert not page.find("script") and not page.find("link") and not page.find(src=True)
    assert "<script>alert(1)</script>" in page.text
    assert [word.text for word in page.find("span", kind="k")] == ["if", "pass", "import"]
    assert "zqtask" in page.find("details")[0].text and len(page.find("h1")) == 1


def test_the_export_of_several_sessions_has_each_once(sandbox):
    for number in range(3):
        TimedLog(sandbox, f"s{number}").prompt(number, f"title {number}")
    page = parse(sandbox.run("export", "--all", "--format", "html").stdout)
    assert [title.text for title in page.find("h1")] == ["title 0", "title 1", "title 2"]


def test_a_shared_export_is_masked_and_the_page_offers_the_same(sandbox, serve):
    session = Transcript(sandbox, cwd="/home/zqname").prompt("mail zqname@example.org")
    session.call("Bash", {"command": "ls /home/zqname/a"}).write_file("b.py", "# /Users/zqname\n")
    sandbox.run("sync")
    done = sandbox.run("export", session.short, "--share", "--format", "html")
    assert "zq" not in done.stdout.partition("<body>")[2] and "zqname" not in done.stdout
    assert "Masked zqname@example.org" in done.stderr
    assert serve().ask(f"/export/{session.id}?share=1").text == done.stdout


def test_the_heading_shows_a_models_summary(sandbox, serve):
    log = long_session(sandbox, 1)
    sandbox.run("log")
    add_model_labels(("session", log.id, "a-model", 1, "summary", "Fix the login form", 1))
    (labels,) = serve().page(f"/sessions/{log.id}").find(kind="labels")
    assert labels.text == "model-labelled Fix the login form"
