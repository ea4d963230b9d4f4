"""Rendering code and Markdown changes none of their text."""

import itertools
import re
from html import unescape

from hypothesis import given
from hypothesis import strategies as st

from agentlog_cli.output import clean
from agentlog_cli.render.html import code
from agentlog_cli.render.html.prose import prose

LANGUAGES = ("a.py", "b.TS", "Makefile", "c.html", "bash", "json", "yaml", "diff", "raw", "what")
PIECES = (*"\"'`<>&\\\n\r\t #{}é\ufeff\x1b", "/*", "*/", '"""', "def f", "<b>", "$(", "\n\n")


def as_text(lines):
    return [unescape(re.sub(r'<span class="\w">|</span>', "", str(line))) for line in lines]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(LANGUAGES))
def test_each_line_keeps_its_text(text, language):
    lines = text.split("\n")
    assert as_text(code.highlight_lines(lines, language)) == list(map(clean, lines))


def test_what_a_slow_lexer_has_not_reached_stays_plain(monkeypatch):
    monkeypatch.setattr(code, "thread_time", itertools.count(step=0.002).__next__)
    lines = ["if a < b: pass"] * 20
    marked = code.highlight_lines(lines, "python")
    assert as_text(marked) == lines and "<span" in marked[0] and "<span" not in marked[-1]


def test_diff_lines_are_numbered_in_their_own_file():
    diff = "@@ -3,2 +7,2 @@\n-a\n kept\n+b\n\\ No newline at end of file\n"
    numbered = [line[:2] for line in code.diff_lines(diff, "a.txt")]
    assert numbered == [("note", None), ("removed", 3), ("kept", 7), ("added", 8), ("note", None)]


def test_a_link_definition_stays_visible_and_is_not_repeated():
    html = prose("[a]: https://example.org/long\n\n" + "[a] " * 100)
    assert html.count("example.org") == 1 and "<a" not in html
