"""The main paths in headless Chromium. Any line on its console fails a test."""

import pytest
from selenium.webdriver import ActionChains, Keys

from support.timed_log import TimedLog
from support.transcripts import Transcript
from support.waiting import wait_until
from web.browsing import find, is_on_screen, narrow, press, texts, visit, wait_for_text
from web.hostile import write_hostile_session

PAGES = ("/", "/sessions", "/files", "/usage", "/calls", "/reports", "/reports/slow", "/labels")


def test_from_the_dashboard_to_a_failed_call(team_site, browser):
    browser.get(team_site.address)
    wait_until(lambda: "token" not in browser.current_url)
    find(browser, "button[value='30d']").click()
    find(browser, "button[value='30d'][aria-pressed='true']")
    column = find(browser, "[data-panel='spending'] a:not([tabindex])")
    ActionChains(browser).move_to_element(column).perform()
    wait_for_text(browser, "figcaption.pointed", "$")
    find(browser, "[data-panel='failing-tools'] a").click()
    find(browser, "[data-panel='calls'] [data-row]").send_keys(Keys.ENTER)
    call = find(browser, ".focus:has(> details[open] .tag.bad)")
    wait_until(lambda: is_on_screen(browser, call))


def test_a_custom_range_keeps_the_filter(team_site, browser):
    visit(browser, team_site, "/usage?by=model")
    find(browser, ".field input").send_keys("harness:codex")
    find(browser, ".menu summary").click()
    browser.execute_script("arguments[0].value = '2020-01-02'", find(browser, "[type='date']"))
    find(browser, ".menu button").click()
    wait_for_text(browser, ".menu .chosen", "2020-01-02")
    wait_until(lambda: texts(browser, "td.main") == ["gpt-5.1-codex"])


def test_a_project_is_chosen_from_a_list(team_site, browser):
    visit(browser, team_site, "/usage?by=project&range=30d")
    find(browser, "option[value$='/infra']").click()
    wait_until(lambda: texts(browser, "td.main") == ["infra"])
    assert texts(browser, "[aria-pressed='true']") == ["30 days"]


def test_search_as_you_type_by_keyboard_alone(team_site, browser):
    visit(browser, team_site, "/files")
    press(browser, "g", "s")
    find(browser, "table.sessions")
    wait_until(lambda: browser.execute_script("return document.readyState") == "complete")
    press(browser, "/", "harness:codex relea")
    wait_for_text(browser, ".hits mark", "released")
    assert set(texts(browser, ".agent")) == {"codex"} and "relea" in browser.current_url
    press(browser, Keys.DOWN, "j", Keys.ENTER)
    wait_for_text(browser, ".focus strong", "before")
    assert texts(browser, ".focus .code .k") == ["with"]
    wait_until(lambda: browser.switch_to.active_element == find(browser, ".focus"))
    press(browser, "p")
    assert "user" in browser.switch_to.active_element.get_attribute("class")
    press(browser, "e", "?")
    assert not texts(browser, ".folded > details:not([open])") and find(
        browser, "#keys:popover-open"
    )


def test_the_theme_is_switched_and_remembered(team_site, browser):
    def background():
        return find(browser, "body").value_of_css_property("background-color")

    visit(browser, team_site, "/reports")
    light = background()
    press(browser, "t")
    browser.refresh()
    assert background() != light
    press(browser, "t")
    assert background() == light


def test_no_page_is_wider_than_a_narrow_window(sandbox, serve, browser):
    long_name = "word" * 40
    for root in ("/short", f"/{long_name}"):
        log = TimedLog(sandbox, root[1:9], root=root).prompt(0, long_name).reply(1, model=long_name)
        log.call(2, 3, long_name, file=long_name, op="created", lines_delta=1)
    site = serve()
    visit(browser, site, "/sessions")
    session = find(browser, "[data-row]").get_dom_attribute("href")
    with narrow(browser, 360):
        for path in (*PAGES, session):
            visit(browser, site, path)
            assert browser.execute_script("return document.body.scrollWidth <= innerWidth"), path


def test_with_no_history_pages_say_what_to_do_and_then_fill_in(sandbox, serve, browser):
    site = serve()
    for path in (*(page for page in PAGES[1:] if page != "/reports"), "/"):
        visit(browser, site, path)
        assert "agentlog " in find(browser, "main").text, path
    Transcript(sandbox).prompt("first of all").reply("hello")
    sandbox.run("sync")
    wait_for_text(browser, "[data-panel='session-count']", "1")


def test_a_running_session_grows_and_keeps_what_is_unfolded(sandbox, serve, browser):
    log = TimedLog(sandbox, "running").prompt(0, "start").reply(1).shell(2, 3, "ls")
    log.call(4, None, "Bash", input={"command": "sleep 9"})
    visit(browser, serve(), f"/sessions/{log.id}")
    find(browser, ".tool summary").click()
    log.add("tool_result", 13, call="c2", status="completed")
    for number in range(30):
        log.prompt(20 + number, f"prompt {number}.").reply(20 + number)
    wait_for_text(browser, "#turns h2", "31 turns")
    wait_for_text(browser, ".thread", "prompt 20.")
    assert len(texts(browser, ".thread details[open]")) == 1 and not texts(browser, ".pending")
    browser.execute_script("scrollTo(0, document.body.scrollHeight)")
    wait_for_text(browser, ".thread", "prompt 29.")
    log.prompt(99, "the very last")
    wait_for_text(browser, ".thread", "the very last")
    assert len(texts(browser, "article.user")) == 32


def test_a_long_session_is_read_from_its_end_backwards(sandbox, serve, browser):
    log = TimedLog(sandbox, "long")
    for number in range(120):
        log.prompt(10 * number, f"prompt {number}.").reply(10 * number + 1)
    visit(browser, serve(), f"/sessions/{log.id}")
    find(browser, ".ends a:last-child").click()
    wait_for_text(browser, ".thread", "prompt 119.")
    find(browser, ".earlier").send_keys(Keys.ENTER)
    wait_for_text(browser, ".thread", "prompt 75.")
    assert texts(browser, ".user .prose") == [f"prompt {number}." for number in range(75, 120)]
    find(browser, "#turn-0 summary").send_keys(Keys.ENTER)
    wait_for_text(browser, ".turn", "Steps")
    press(browser, "/", "prompt 42")
    wait_for_text(browser, "aside", "1 matching message")
    find(browser, "aside [data-row]").click()
    wait_for_text(browser, ".focus", "prompt 42.")
    wait_for_text(browser, ".turns [aria-current]", "prompt 42.")


def test_a_subagent_unfolds_and_a_changed_line_leads_to_its_prompt(sandbox, serve, browser):
    content = "".join(f"value_{number} = {number}\n" for number in range(100))
    session = Transcript(sandbox).prompt("delegate it")
    session.subagent("a1234567890").prompt("write the values").write_file("a.py", content)
    (sandbox.repo / "a.py").write_text(content)
    sandbox.run("sync")
    visit(browser, serve(), f"/sessions/{session.id}")
    find(browser, ".tool summary").click()
    find(browser, ".nested .tool summary").click()
    wait_for_text(browser, ".diff .added", "value_99")
    find(browser, ".change a").click()
    find(browser, "#L2 a").click()
    wait_for_text(browser, ".why", "delegate it")
    find(browser, ".origin a").click()
    wait_for_text(browser, ".focus", "write the values")


@pytest.mark.parametrize("view", ["served", "exported"])
def test_logged_markup_neither_runs_nor_loads(sandbox, serve, browser, view):
    write_hostile_session(sandbox)
    if view == "served":
        visit(browser, serve(), "/sessions")
        find(browser, "[data-row]").send_keys(Keys.ENTER)
    else:
        page = sandbox.folder / "session.html"
        page.write_text(sandbox.run("export", "--all", "--format", "html").stdout, encoding="utf-8")
        browser.get(page.as_uri())
    wait_for_text(browser, ".prose", "<script>alert(1)</script>")
    assert find(browser, "article").value_of_css_property("border-top-style") == "solid"
    loaded = browser.execute_script("return performance.getEntriesByType('resource')")
    assert all(resource["name"].startswith("http://127.0.0.1:") for resource in loaded)


def test_a_term_that_is_no_filter_is_pointed_out_as_it_is_typed(team_site, browser):
    notice = "[data-panel='filter-notices']"
    for path in ("/", "/usage", "/calls", "/files", "/reports/slow"):
        visit(browser, team_site, f"{path}?q=commit:HEAD")
        assert "agentlog log --commit HEAD" in find(browser, notice).text, path
    visit(browser, team_site, "/sessions?q=has:nonsense")
    assert len(texts(browser, ".problem")) == 1
    visit(browser, team_site, "/sessions")
    assert not find(browser, notice).is_displayed()
    find(browser, ".field input").send_keys("author:me")
    wait_for_text(browser, notice, "user:me")


def test_an_excerpt_of_an_error_is_marked_as_one(sandbox, serve, browser):
    sandbox.configure(log_tool_results="failures")
    session = Transcript(sandbox).prompt("build").call("Bash", {}, "no tusks", failed=True)
    sandbox.run("sync")
    visit(browser, serve(), "/sessions?q=tusks")
    find(browser, f"a[href*='{session.native}'][href*='at=']").click()
    wait_for_text(browser, ".thread", "Excerpt of the output")
    assert texts(browser, ".result") == ["no tusks"]
