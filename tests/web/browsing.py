"""Looking at a page in a browser, and acting on it."""

from contextlib import contextmanager

from selenium.webdriver import ActionChains

from support.waiting import wait_until


def find(browser, selector):
    """Return the first element that matches, once there is one."""
    look = "return document.querySelector(arguments[0])"
    return wait_until(lambda: browser.execute_script(look, selector), describe=lambda: selector)


def texts(browser, selector):
    read = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent.trim())"
    # Firefox answers with null while it changes pages.
    return browser.execute_script(read, selector) or []


def wait_for_text(browser, selector, text):
    wait_until(
        lambda: any(text in each for each in texts(browser, selector)), describe=lambda: text
    )


def sign_in(browser, site):
    """Open the printed address until later pages can read the token that it stores.

    On a busy machine, a browser that has just started may lose what its first page stored.
    """

    def is_stored():
        browser.get(site.address)
        browser.get(f"{site.origin}/reports")
        return browser.execute_script("return localStorage.token") == site.token

    wait_until(is_stored)


def visit(browser, site, path):
    if not browser.current_url.startswith(site.origin):
        sign_in(browser, site)
    browser.get(site.origin + path)
    # Before the page itself comes the empty one that asks again with the token.
    find(browser, "[data-admitted] #keys")
    wait_until(lambda: browser.execute_script("return document.readyState") == "complete")
    wait_until(lambda: not texts(browser, ".panel[aria-busy]"))


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()


def top_of(browser, element):
    return browser.execute_script("return arguments[0].getBoundingClientRect().top", element)


def is_on_screen(browser, element):
    return 0 <= top_of(browser, element) < browser.execute_script("return innerHeight")


@contextmanager
def narrow(browser, width=400):
    """Chromium's window cannot be as narrow as a phone, but its page can."""
    if browser.name == "firefox":
        browser.set_window_size(width, 800)
        yield
        return
    phone = {"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        yield
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
