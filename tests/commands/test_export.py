import json

import pytest
from markdown_it import MarkdownIt

from support.transcripts import SIMPLEST_LOG, Transcript, add_log, days_ago


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


def test_json_gives_back_the_logs_own_records(sandbox):
    later_format = b'{"v":1,"type":"from_the_future","t":"2025-03-10T14:36:00Z","n":1}\n'
    add_log(sandbox, SIMPLEST_LOG.read_bytes() + later_format)
    assert (
        sandbox.run("export", "def456ab").stdout.encode()
        == SIMPLEST_LOG.read_bytes() + later_format
    )


def test_text_is_what_show_prints(sandbox):
    add_log(sandbox)
    exported = sandbox.run("export", "def456ab", "--format", "text").stdout
    assert exported == sandbox.run("show", "def456ab").stdout


def test_all_is_oldest_first_and_includes_subagents(sandbox):
    new = Transcript(sandbox, at=days_ago(1)).prompt("new")
    old = Transcript(sandbox, at=days_ago(5)).prompt("old")
    child = old.subagent("a1234567890").prompt("task")
    sandbox.run("sync")
    records = parsed(sandbox.run("export", "--all").stdout)
    assert [r["session_id"] for r in records if "session_id" in r] == [old.id, child.id, new.id]


def test_a_session_in_two_logs_is_exported_as_one(sandbox):
    session = Transcript(sandbox, at=days_ago(1)).prompt("before")
    sandbox.run("init")
    session.at = None
    session.prompt("after")
    sandbox.run("sync")
    records = parsed(sandbox.run("export", session.short).stdout)
    assert [r.get("content", r["type"]) for r in records] == ["session_start", "before", "after"]


def test_markdown_keeps_code_and_lets_no_logged_markup_act(sandbox):
    hostile = "<script>alert(1)</script> ![x](http://example.com/x.png) [y](javascript:z)"
    session = Transcript(sandbox).prompt(hostile).reply("See:\n```python\nif a < b[0]: pass\n```")
    session.call("Bash", {"command": "cat <<EOF\n```\n# <img src=x>\nEOF"})
    sandbox.run("sync")
    exported = sandbox.run("export", session.short, "--format", "markdown").stdout
    page = MarkdownIt().render(exported)
    assert not any(tag in page for tag in ("<script", "<img", "<a "))
    assert "<code>if a &lt; b[0]: pass\n</code>" in page
    assert page.count("<h1>") == 1 and "<blockquote>" in page


@pytest.mark.parametrize("form", ["json", "markdown", "text"])
def test_share_masks_home_folders_and_addresses_and_lists_them(sandbox, form):
    private = "/home/zqname/a /Users/zqname C:\\Users\\zqname zqlast\\b\nzqname@example.org"
    ordinary = "git@github.com:x/y icon@2x.png left-pad@1.3.0 src/home/index.ts"
    session = Transcript(sandbox, cwd=sandbox.home / "project").prompt(f"{private} {ordinary}")
    session.call("Bash", {"command": f"ls ~/.claude/projects/-home-zqname-project\n{private}"})
    sandbox.run("sync")
    done = sandbox.run("export", session.short, "--share", "--format", form)
    assert "zq" not in done.stdout and str(sandbox.home) not in done.stdout
    assert ordinary in done.stdout and "~/a" in done.stdout
    assert "Masked zqname@example.org" in done.stderr and "Masked /home/zqname" in done.stderr


def test_share_leaves_no_part_of_an_address_in_a_title_that_was_cut(sandbox):
    session = Transcript(sandbox).prompt("word " * 15 + "jonathan.smithers@example.com thanks")
    sandbox.run("sync")
    assert (
        "jonath" not in sandbox.run("export", session.id, "--share", "--format", "markdown").stdout
    )
