"""The browser keeps the token for the page's own port, and shows it to no other."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from selenium.webdriver import ActionChains, Keys

from support.timed_log import TimedLog
from support.waiting import wait_until
from web.browsing import find, sign_in, texts, wait_for_text
from web.served import chromium


@pytest.fixture
def log(sandbox):
    log = TimedLog(sandbox, "private")
    for number in range(20):
        log.prompt(10 * number, f"private prompt {number}.").reply(10 * number + 1)
    return log


@pytest.fixture
def neighbour():
    """A server on another port: its address, and the headers of each request that it got."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(dict(self.headers))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<h1>next door</h1>")

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


def assert_neighbour_learns_nothing(browser, site, neighbour):
    address, received = neighbour
    browser.execute_script("location.assign(arguments[0])", address)
    wait_for_text(browser, "h1", "next door")
    readable = "return JSON.stringify([document.cookie, document.referrer, {...localStorage}])"
    assert browser.execute_script(readable) == '["","",{}]'
    assert received
    for headers in received:
        assert not {"Cookie", "Authorization"} & set(headers) and site.token not in str(headers)
        replayed = site.ask("/sessions", **{"Authorization": "", **headers, "Host": site.host})
        assert "This page is private" in replayed.text and "private prompt" not in replayed.text


def test_a_server_on_another_port_gets_nothing_that_opens_the_page(log, serve, browser, neighbour):
    site = serve()
    browser.get(site.address)
    find(browser, "[data-go='s']").click()
    wait_for_text(browser, "[data-row]", "private prompt 0.")
    assert_neighbour_learns_nothing(browser, site, neighbour)
    browser.back()
    wait_for_text(browser, "[data-row]", "private prompt 0.")


def test_a_reload_and_a_step_back_return_to_the_same_place(log, serve, browser):
    site = serve()
    browser.get(f"{site.origin}/sessions/private?token={site.token}")
    wait_for_text(browser, ".thread", "prompt 19.")
    address = browser.current_url
    assert "token" not in address
    browser.execute_script("scrollTo(0, 700); window.isOld = true")
    browser.refresh()
    wait_until(lambda: browser.execute_script("return !window.isOld && scrollY == 700"))
    browser.execute_script("document.querySelector(`[data-go='u']`).click()")
    wait_for_text(browser, "[aria-current='page']", "Usage")
    browser.back()
    wait_until(lambda: browser.execute_script("return scrollY == 700"))
    assert browser.current_url == address
    browser.forward()
    wait_for_text(browser, "[aria-current='page']", "Usage")


def test_a_new_tab_opens_and_follows_the_log(log, serve, browser):
    site, first = serve(), browser.current_window_handle
    browser.get(f"{site.origin}/sessions?token={site.token}")
    link = find(browser, "[data-row]")
    ActionChains(browser).key_down(Keys.CONTROL).click(link).key_up(Keys.CONTROL).perform()
    (second,) = wait_until(lambda: set(browser.window_handles) - {first})
    browser.switch_to.window(second)
    try:
        wait_for_text(browser, ".thread", "prompt 19.")
        log.prompt(999, "the very last")
        wait_for_text(browser, ".thread", "the very last")
        browser.get(site.origin.replace("127.0.0.1", "localhost") + "/usage")
        wait_for_text(browser, "[aria-current='page']", "Usage")
        assert browser.current_url == f"{site.origin}/usage"
    finally:
        browser.close()
        browser.switch_to.window(first)


def test_a_download_leaves_the_page_open(sandbox, log, serve, browser):
    site, folder = serve(), sandbox.folder / "downloads"
    saving = {"behavior": "allow", "downloadPath": str(folder)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", saving)
    browser.get(f"{site.origin}/sessions/{log.id}?token={site.token}")
    browser.execute_script("arguments[0].click()", find(browser, "a[href^='/export/']"))
    (saved,) = wait_until(lambda: list(folder.glob("*.html")))
    assert "private prompt 19." in saved.read_text("utf-8")
    assert site.token not in saved.read_text("utf-8") and texts(browser, ".thread")


def test_a_wrong_token_is_refused_and_does_not_replace_the_right_one(sandbox, log, serve):
    site = serve()
    with chromium(sandbox.folder) as browser:
        browser.get(f"{site.origin}/sessions")
        assert find(browser, "h1").text == "This page is private"
        # As after a restart of the server.
        browser.execute_script("localStorage.token = 'old'")
        browser.refresh()
        wait_until(lambda: browser.execute_script("return !document.documentElement.hidden"))
        assert find(browser, "h1").text == "This page is private"
        sign_in(browser, site)
        browser.get(f"{site.origin}/sessions?token=wrong")
        wait_for_text(browser, "[data-row]", "private prompt 0.")


def test_without_javascript_the_token_is_a_password(sandbox, log, serve, neighbour):
    site = serve()
    with chromium(sandbox.folder) as browser:
        browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
        browser.get(site.address)
        assert browser.find_element("css selector", "noscript a[href='/sign-in']")
        browser.get(f"http://me:{site.token}@{site.host}/sign-in")
        browser.get(f"{site.origin}/sessions?wait=1")
        assert "private prompt 0." in browser.page_source
        assert_neighbour_learns_nothing(browser, site, neighbour)
