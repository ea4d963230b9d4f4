"""A running `agentlog serve`, and a headless browser to look at it with."""

import http.client
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import urlsplit

from selenium import webdriver

from support.needs import need_program
from support.sandbox import SCRIPTS

_CHROMIUM_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update --disable-dev-shm-usage
    --no-proxy-server --window-size=1360,900"""


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


class Site:
    def __init__(self, address):
        self.address, self.host = address, urlsplit(address).netloc
        self.origin, self.token = f"http://{self.host}", address.partition("=")[2]
        # Returns once the server answers.
        self.ask("/revision")

    def ask(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection(self.host, timeout=120)
        try:
            headers = {"Authorization": f"Bearer {self.token}", **headers}
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def page(self, path):
        """Return a page with all its panels, however long they take."""
        answer = self.ask(f"{path}{'&' if '?' in path else '?'}wait=1")
        assert answer.status == 200, (path, answer.status)
        return parse(answer.text)


@contextmanager
def serving(cwd, env, *options):
    command = [shutil.which("agentlog", path=SCRIPTS), "serve", *(options or ["--no-open"])]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [*command, "--port", "0"], cwd=cwd, env=env, text=True, **pipes
    ) as server:
        try:
            yield Site(server.stdout.readline().strip())
        finally:
            server.terminate()
            errors = server.stderr.read()
            assert "Traceback" not in errors, errors


@contextmanager
def chromium(home):
    options = webdriver.ChromeOptions()
    options.binary_location = need_program("chromium")
    for flag in (*_CHROMIUM_FLAGS.split(), f"--user-data-dir={home}/profile"):
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    env = {"HOME": str(home), "PATH": os.defpath}
    with webdriver.Chrome(
        options, webdriver.ChromeService(need_program("chromedriver"), env=env)
    ) as browser:
        yield browser


@contextmanager
def firefox(home):
    options = webdriver.FirefoxOptions()
    options.binary_location = need_program("firefox-esr")
    options.add_argument("-headless")
    # Its own requests go to a port of this machine on which nothing listens.
    for scheme in ("http", "ssl"):
        options.set_preference(f"network.proxy.{scheme}", "127.0.0.1")
        options.set_preference(f"network.proxy.{scheme}_port", _unused_port())
    options.set_preference("network.proxy.type", 1)
    env = {"HOME": str(home), "PATH": os.defpath}
    service = webdriver.FirefoxService(need_program("geckodriver"), env=env)
    with webdriver.Firefox(options, service) as browser:
        yield browser


def _unused_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def console_lines(browser):
    """Return what was written to the console since the last call. Firefox does not tell."""
    return (
        [line["message"] for line in browser.get_log("browser")] if browser.name == "chrome" else []
    )


class Element(NamedTuple):
    tag: str
    attributes: dict
    children: list

    @property
    def text(self):
        return " ".join(self._raw_text().split())

    def find(self, tag=None, **wanted):
        """Return the elements below with this tag and attributes. True stands for any value."""
        found = []
        for child in self.children:
            if isinstance(child, Element):
                fits = all(child._has(name.replace("_", "-"), v) for name, v in wanted.items())
                found += [child] * (fits and tag in (None, child.tag)) + child.find(tag, **wanted)
        return found

    def _has(self, name, value):
        if name == "kind":
            return value in self.attributes.get("class", "").split()
        return name in self.attributes and value in (True, self.attributes[name])

    def _raw_text(self):
        return "".join(c if isinstance(c, str) else c._raw_text() for c in self.children)


def parse(html):
    opened = [Element("document", {}, [])]

    class Parser(HTMLParser):
        def handle_starttag(self, tag, attributes):
            opened[-1].children.append(element := Element(tag, dict(attributes), []))
            if tag not in ("meta", "link", "img", "input", "br", "hr"):
                opened.append(element)

        def handle_endtag(self, tag):
            if opened[-1].tag == tag:
                opened.pop()

        def handle_data(self, data):
            opened[-1].children.append(data)

    Parser().feed(html)
    return opened[0]
