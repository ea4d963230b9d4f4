"""Finding a place in a session, keeping it, and following a session as it runs."""

import time

import pytest
from selenium.webdriver import Keys

from support.timed_log import ZERO, TimedLog
from support.transcripts import Transcript
from support.waiting import wait_until
from web.browsing import find, is_on_screen, narrow, press, texts, top_of, visit, wait_for_text
from web.served import console_lines

FILLER = "".join(f"filler line {number}\n\n" for number in range(2000))
TO_THE_END = "scrollTo(0, document.body.scrollHeight)"


def long_log(sandbox, turns):
    log = TimedLog(sandbox, "long")
    for number in range(turns):
        log.prompt(10 * number, f"prompt {number}.").reply(10 * number + 1)
    return log


def is_uncovered(browser, element):
    look = """const { left, top } = arguments[0].getBoundingClientRect();
        return document.elementFromPoint(left + 2, top + 2) === arguments[0]"""
    return browser.execute_script(look, element)


@pytest.mark.parametrize("place", ["reply", "reasoning", "output", "edit"])
def test_a_hit_opens_with_its_word_marked_and_in_view(sandbox, serve, browser, place):
    sandbox.configure(log_tool_results=True)
    session, text = Transcript(sandbox).prompt("begin"), f"{FILLER}two walruses\n{FILLER}"
    if place == "edit":
        given = {"file_path": str(sandbox.repo / "a.py"), "content": "x\n", "why": "two walruses"}
        session.call(
            "Write",
            given,
            detail={"type": "create", "filePath": given["file_path"], "content": "x\n"},
        )
    elif place == "output":
        session.call("Bash", {"command": "make"}, text)
    else:
        (session.reply if place == "reply" else session.think)(text)
    sandbox.run("sync")
    visit(browser, serve(), "/sessions?q=walrus")
    find(browser, ".hits a").click()
    mark = find(browser, ".focus mark")
    assert mark.text == "walruses"
    wait_until(lambda: is_uncovered(browser, mark))


def test_a_search_within_a_session_keeps_its_words_and_its_list(sandbox, serve, browser):
    log = long_log(sandbox, 60).prompt(700, "one walrus").prompt(710, "another walrus")
    visit(browser, serve(), f"/sessions/{log.id}")
    press(browser, "/", "walrus")
    find(browser, "aside [data-row]").click()
    wait_for_text(browser, ".focus", "one walrus")
    wait_for_text(browser, "aside", "2 matching messages")
    assert find(browser, ".field input").get_property("value") == "walrus"


@pytest.mark.parametrize("way", ["reload", "back"])
def test_the_place_is_kept_deep_in_a_session(sandbox, serve, browser, way):
    log = long_log(sandbox, 250)
    visit(browser, serve(), f"/sessions/{log.id}")
    entry = ".entry[id$='-335']"
    wait_until(lambda: browser.execute_script(TO_THE_END) or texts(browser, entry))
    browser.execute_script("arguments[0].scrollIntoView()", find(browser, entry))
    wait_until(lambda: "start=300" in browser.current_url)
    top = top_of(browser, find(browser, entry))
    if way == "back":
        find(browser, ".brand").click()
        find(browser, ".figures")
        browser.back()
    else:
        browser.refresh()
    wait_until(lambda: abs(top_of(browser, find(browser, entry)) - top) < 2)


def test_a_replys_link_opens_the_reply_and_its_reasonings_the_reasoning(sandbox, serve):
    log = TimedLog(sandbox, "one").prompt(0)
    log.add("reasoning", 1, content="thinking", message="m2").reply(2, text="answering")
    site = serve()
    links = site.page(f"/sessions/{log.id}").find("a", kind="time")[1:]
    opened = [site.page(link.attributes["href"]).find(kind="focus") for link in links]
    assert [[each.attributes["class"].split()[1] for each in found] for found in opened] == [
        ["reasoning"],
        ["assistant"],
    ]


def test_a_session_of_several_days_shows_dates(sandbox, serve):
    log = TimedLog(sandbox, "one").prompt(0).prompt(50 * 3600)
    page = serve().page(f"/sessions/{log.id}")
    assert [each.text for each in page.find(kind="time")] == ["12:00:00", "Mar 12 14:00:00"]
    assert "Mar 12 14:00 ·" in page.find(id="turn-1")[0].text


def test_a_prompt_is_shown_as_it_was_typed(sandbox, serve, browser):
    typed = "1. a\n3. b\n5. see __init__.py\n    and *this*"
    log = TimedLog(sandbox, "one").prompt(0, typed)
    visit(browser, serve(), f"/sessions/{log.id}")
    assert find(browser, ".user .prose").get_property("innerText") == typed


def test_failures_and_events_are_told_in_words(sandbox, serve):
    log = TimedLog(sandbox, "one").prompt(0).reply(1).shell(2, 3, "make", 2)
    body = 'API Error: 500 {"type":"error","error":{"message":"Internal error"},"id":"r1"}'
    log.add("event", 4, kind="compaction", data={"trigger": "auto", "preTokens": 155301})
    log.add("event", 5, kind="error", data={"error": body, "retryAttempt": 2})
    log.add("event", 6, kind="error", data={"error": {"odd": [1]}, "retryAttempt": "x"})
    page = serve().page(f"/sessions/{log.id}")
    assert "No output of this failure was logged" in page.find(kind="tool")[0].text
    assert [each.text for each in page.find(kind="event")][:2] == [
        "The context was compacted automatically from 155,301 tokens",
        "A request to the model failed (attempt 2): API Error: 500 Internal error",
    ]


def test_a_fork_that_only_copies_leads_to_its_origin(sandbox, serve):
    first = Transcript(sandbox).prompt("the original").reply("yes")
    fork = Transcript(sandbox)
    fork.path.write_text(first.path.read_text().replace(first.native, fork.native))
    sandbox.run("sync")
    by_length = "SELECT id FROM session s ORDER BY s.id IN (SELECT session_id FROM message)"
    (copy,), (origin,) = sandbox.sql(by_length)
    thread = serve().page(f"/sessions/{copy}").find(kind="thread")[0]
    assert thread.text == "This is a fork. What it copied is in the original"
    assert thread.find("a")[0].attributes["href"] == f"/sessions/{origin}"


def test_a_place_that_is_not_there_gives_a_way_on(sandbox, serve):
    log, site = long_log(sandbox, 3), serve()
    page = site.page(f"/sessions/{log.id}?at=nowhere")
    assert "no such message" in page.find(kind="problem")[0].text and "prompt 0." in page.text
    links = site.page(f"/sessions/{log.id}?start=5000").find(kind="thread")[0].find("a")
    assert [link.text for link in links] == ["its start", "its latest message"]


def test_the_picker_and_a_typed_project_agree(team_site, browser):
    def chosen():
        return browser.execute_script(
            "return document.querySelector('select').selectedOptions[0].text"
        )

    visit(browser, team_site, "/usage?by=project&q=project:infra")
    assert chosen() == "Project as typed"
    find(browser, "option[value$='/storefront']").click()
    wait_until(lambda: texts(browser, "td.main") == ["storefront"])
    assert find(browser, ".field input").get_property("value") == ""
    find(browser, ".field input").send_keys("project:infra")
    wait_until(lambda: texts(browser, "td.main") == ["infra"])
    assert chosen() == "Project as typed"


def test_a_link_from_another_site_opens(sandbox, serve, browser):
    log, site = long_log(sandbox, 1), serve()
    visit(browser, site, "/")
    browser.get(f"data:text/html,<a href='{site.origin}/sessions/{log.id}?at=m1'>see</a>")
    find(browser, "a").click()
    wait_for_text(browser, ".focus", "prompt 0.")


def test_a_forgotten_session_leaves_an_open_page_and_its_title(sandbox, serve, browser):
    session = Transcript(sandbox).prompt("zqprivate")
    for _ in range(120):
        session.reply("zqprivate " * 50)
    sandbox.run("sync")
    visit(browser, serve(), f"/sessions/{session.id}")
    assert "zqprivate" in browser.title
    sandbox.run("forget", session.short, "--yes")
    wait_for_text(browser, "h1", "Not found")
    assert "zqprivate" not in browser.page_source
    assert all("404" in line for line in console_lines(browser))


def test_an_update_that_was_skipped_is_applied_later(sandbox, serve, browser):
    TimedLog(sandbox, "first").prompt(0, "the first")
    visit(browser, serve(), "/?range=all")
    browser.execute_script(
        "getSelection().selectAllChildren(arguments[0])",
        find(browser, "[data-panel='session-count'] .value"),
    )
    TimedLog(sandbox, "second").prompt(5, "the second").reply(6)
    wait_for_text(browser, "[data-panel='longest-sessions']", "the second")
    assert texts(browser, "[data-panel='session-count'] .value") == ["1"]
    browser.execute_script("getSelection().removeAllRanges()")
    wait_for_text(browser, "[data-panel='session-count'] .value", "2")


def test_following_goes_on_from_chunk_to_chunk(sandbox, serve, browser):
    log = long_log(sandbox, 24)
    visit(browser, serve(), f"/sessions/{log.id}")
    browser.execute_script(TO_THE_END)
    for last in (40, 90):
        for number in range(last - 16, last):
            log.prompt(10 * number, "more").reply(10 * number + 1)
        log.prompt(10 * last, f"up to {last}")
        wait_for_text(browser, ".thread", f"up to {last}")
        wait_until(lambda: is_on_screen(browser, find(browser, "[data-last] > :last-child")))


def test_the_text_stands_still_as_a_narrow_outline_grows(sandbox, serve, browser):
    log = long_log(sandbox, 20)
    with narrow(browser):
        visit(browser, serve(), f"/sessions/{log.id}")
        entry = find(browser, ".entry[id$='-10']")
        browser.execute_script("arguments[0].scrollIntoView()", entry)
        top = top_of(browser, entry)
        log.call(300, 301, "Edit", file="a.py", op="created", lines_delta=1)
        find(browser, "#changed:not([open])")
        assert abs(top_of(browser, entry) - top) < 2


def test_a_running_call_says_so_and_keeps_the_focus_when_it_ends(sandbox, serve, browser):
    now = time.time() - ZERO.timestamp()
    log = TimedLog(sandbox, "live").prompt(now - 9).reply(now - 8)
    log.call(now - 7, None, "Bash", input={"command": "make"})
    visit(browser, serve(), f"/sessions/{log.id}")
    assert texts(browser, ".pending .tag") == ["running"]
    find(browser, ".pending summary").send_keys(Keys.ENTER)
    log.add("tool_result", now, call="c1", status="completed")
    summary = find(browser, ".tool:not(.pending) details[open] summary")
    assert browser.switch_to.active_element == summary
