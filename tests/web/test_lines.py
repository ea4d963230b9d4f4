"""A file's page: the reason beside each line, and files that changed or moved."""

import pytest
from selenium.webdriver import Keys

from support.timed_log import TimedLog
from support.transcripts import Transcript
from web.browsing import find, is_on_screen, narrow, press, texts, visit, wait_for_text

CONTENT = "".join(f"value_{number} = {number}\n" for number in range(1, 481))


@pytest.fixture(autouse=True)
def initialised(sandbox):
    sandbox.run("init", "--agent", "claude")


@pytest.fixture
def written(sandbox):
    session = Transcript(sandbox).prompt("zqwrite the values").write_file("a.py", CONTENT)
    (sandbox.repo / "a.py").write_text(CONTENT)
    sandbox.run("sync")
    return session


@pytest.mark.parametrize("line", [3, 400])
def test_a_reason_opens_beside_its_line_and_at_it(written, serve, browser, line):
    visit(browser, serve(), "/file?path=a.py")
    find(browser, f"#L{line} a").click()
    asked = find(browser, f"#L{line} + .why .asked")
    assert f"value_{line} =" in asked.text
    assert is_on_screen(browser, asked) and is_on_screen(browser, find(browser, f"#L{line}"))


def test_a_line_stays_in_view_above_a_tall_reason(written, serve, browser):
    visit(browser, serve(), "/file?path=a.py")
    browser.set_window_size(1360, 450)
    line = find(browser, "#L400")
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", line)
    find(browser, "#L400 a").click()
    find(browser, ".why .asked")
    assert is_on_screen(browser, line)


def test_a_line_is_chosen_by_keyboard(written, serve, browser):
    visit(browser, serve(), "/file?path=a.py")
    press(browser, "j", Keys.TAB, Keys.DOWN, Keys.DOWN, Keys.ENTER)
    wait_for_text(browser, "#L3 + .why", "zqwrite")


def test_a_file_that_changed_is_shown_again_before_it_is_explained(
    sandbox, written, serve, browser
):
    visit(browser, serve(), "/file?path=a.py")
    (sandbox.repo / "a.py").write_text("mine = 1\n" * 5 + CONTENT)
    find(browser, "#L8 a").click()
    wait_for_text(browser, "#L1", "mine")
    wait_for_text(browser, "#L8 + .why", "has changed")
    find(browser, "#L9 a").click()
    wait_for_text(browser, "#L9 + .why .asked", "value_4 =")


def test_an_open_reason_goes_when_its_session_is_forgotten(sandbox, written, serve, browser):
    sandbox.git("add", "a.py")
    visit(browser, serve(), "/file?path=a.py")
    find(browser, "#L3 a").click()
    wait_for_text(browser, ".why", "zqwrite")
    sandbox.run("forget", written.short, "--yes")
    wait_for_text(browser, ".blame h2", ", 0 traced")
    assert "zqwrite" not in browser.page_source


def test_a_renamed_file_goes_by_its_new_name(sandbox, written, serve):
    sandbox.git("add", "a.py")
    sandbox.git("commit", "-qm", "Add")
    sandbox.git("mv", "a.py", "b.py")
    sandbox.git("commit", "-qm", "Rename")
    site = serve()
    for typed in ("", "a.py", "b.py"):
        assert [c.text for c in site.page(f"/files?name={typed}").find("td", kind="main")] == [
            "b.py was a.py"
        ]
    moved = site.ask("/file?path=a.py").headers["Location"]
    assert "480 traced" in site.page(moved).text


def test_a_file_that_is_only_in_a_worktree_opens(sandbox, serve):
    sandbox.git("commit", "-qm", "Begin", "--allow-empty")
    sandbox.git("worktree", "add", "-q", worktree := sandbox.folder / "side")
    session = Transcript(sandbox, cwd=worktree).prompt("write it")
    session.write_file("a.py", CONTENT)
    (worktree / "a.py").write_text(CONTENT)
    sandbox.run("sync")
    page = serve().page("/file?path=a.py")
    assert "480 traced" in page.text and str(worktree) in page.text


@pytest.mark.parametrize("typed", ["%C3%BCbersicht", "u%CC%88BERSICHT"])
def test_a_name_is_found_in_any_case(sandbox, serve, typed):
    TimedLog(sandbox, "one").reply(0).call(
        1, 2, "Edit", file="Übersicht.md", op="created", lines_delta=1
    )
    assert serve().page(f"/files?name={typed}").find("td", kind="main")[0].text == "Übersicht.md"


def test_a_narrow_window_keeps_the_ends_of_names_and_the_bars(sandbox, written, serve, browser):
    name = "very/long/" * 8 + "end.py"
    TimedLog(sandbox, "one").reply(0).call(1, 2, "Edit", file=name, op="created", lines_delta=1)
    site = serve()
    with narrow(browser):
        visit(browser, site, "/files?name=end")
        assert texts(browser, "td.main") == [name]
        cell = find(browser, "td.main")
        assert cell.get_property("scrollWidth") <= cell.get_property("clientWidth")
        visit(browser, site, "/file?path=a.py")
        assert find(browser, ".run").value_of_css_property("border-left-width") == "3px"
