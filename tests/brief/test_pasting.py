"""Whatever was logged, a brief fits its length and does nothing when it is pasted."""

import random
import re

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agentlog_cli.render.inert_markdown import block_quote, inline
from agentlog_query.briefing.excerpts import GAP, excerpt
from support.timed_log import TimedLog

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *("`", "``", "```", "~~~", "\\", "\n", "\n\n", "\r", "\u2028", " ", "    ", "\t", "\x1b[2J"),
    *("![i](https://example.com/i.png)", "[a]", "(b)", "[a]: //example.com", "!", "[", "]", ":"),
    *("<img src=x>", "<!--", "<details>", "&#64;you", "www.example.com", "https://example.com"),
    *("@you", "@", "#", "fixes #12", "GH-3", "acme/app#4", "# ", "===", "---", "|", "|-|-|"),
    *("> ", "- ", "1. ", "*", "_", "word", "A sentence. ", "数据。"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
ACTIVE = re.compile(r"@\w|#\d|\bGH-\d|\w://\w|\bwww\.\w", re.ASCII)
INERT = {"text", "code_inline", "softbreak", "hardbreak", "em", "strong", "s"}


def inert_blocks(markdown):
    """Return the tokens of a text in which nothing loads, links or notifies."""
    blocks = GITHUB.parse(markdown)
    for block in blocks:
        assert block.type not in ("html_block", "table_open"), markdown
        for token in block.children or ():
            assert re.sub("_open|_close", "", token.type) in INERT, markdown
            assert not (token.type == "text" and ACTIVE.search(token.content)), markdown
    return blocks


@settings(max_examples=600)
@given(texts)
def test_a_quotation_is_inert_and_ends_where_it_should(text):
    lines = ["Before", *block_quote(text), "", f"- Said: {inline(text)}", "", "## After"]
    blocks = inert_blocks("\n".join(lines))
    assert [block.level for block in blocks if block.type == "heading_open"] == [0]
    assert blocks[-2].content == "After"


def test_ordinary_text_stays_readable():
    assert inline("Use `a[0] < b` and **not** x[1]") == "Use `a[0] < b` and **not** x[1]"
    assert inline("Fixes #12, thanks @you.") == "Fixes `#12`, thanks `@you`."


@given(st.lists(texts, max_size=20).map("".join), st.integers(20, 400), st.booleans())
def test_an_excerpt_fits_and_invents_nothing(text, chars, keeps_end):
    cut = excerpt(text, chars, keeps_end=keeps_end)
    remaining = iter(text)
    assert len(cut) <= chars
    assert all(letter in remaining for letter in "".join(cut.replace(GAP, "").split()))


def test_an_excerpt_keeps_a_plans_outline_and_a_prompts_closing_request():
    plan = "".join(f"## Step {n}\nDo part {n}. {'More detail. ' * 60}\n" for n in range(4))
    assert all(f"Do part {n}." in excerpt(plan, 600, keeps_end=False) for n in range(4))
    pasted = excerpt("It fails:\n" + "at frame in module\n" * 500 + "Use a lock instead.", 300)
    assert pasted.startswith("It fails:") and pasted.endswith("Use a lock instead.")


def test_a_link_to_a_local_file_is_cut_to_its_name():
    assert excerpt("Fixed [a.py:3](/home/me/app/a.py:3).", 100) == "Fixed a.py:3."


def test_every_logged_field_is_inert_and_every_length_is_kept(sandbox):
    chance = random.Random(2)

    def text(pieces=30):
        return "".join(chance.choices(PIECES, k=pieces))

    for number in range(3):
        log = TimedLog(sandbox, f"{number:08}", user=text(), root=text(), cwd=text())
        for at in range(0, 40, 10):
            log.prompt(at, text(200)).reply(at + 1, text=text(200), branch=text(), model=text())
            log.call(at + 2, at + 2, "Edit", file=text(), op="created")
            log.call(at + 3, at + 3, text(), family="plan", input={"plan": text(200)})
            log.shell(at + 4, at + 4, f"pytest # {text()}").add("title", at, content=text())
            for kind, field in (("commit", "commit"), ("pull_request", "url")):
                log.add("event", at + 5, kind=kind, data={field: text()})
            log.add("event", at + 5, kind="todos", data={"items": [{"text": text()}]})
    for selection in ("00000000", "since:2025-01-01"):
        for limit in (500, 1300, 8000, 100_000):
            printed = sandbox.run("brief", selection, "--max-chars", limit).stdout
            assert len(printed) <= limit and "\x1b" not in printed
            assert inert_blocks(printed)[-2].content.startswith("Quoted from the log")
