"""A session whose every text tries to be markup."""

import re

from support.timed_log import TimedLog

HOSTILE = (
    "\"'><script>alert(1)</script><img src=x onerror=alert(1)></pre></title></svg>\x1b[31m\u202e"
    " ![x](https://remote.invalid/x.png) [y](javascript:alert(1)) [z](//remote.invalid)"
    ' <https://remote.invalid/"onclick=alert(1)> {{ 7 * 7 }}\n\n'
    '```"><script>alert(1)</script>\n<script>alert(1)</script>\n```\n\n|a|\n|-:|\n|<iframe>|'
)


def write_hostile_session(sandbox):
    line = HOSTILE.partition("\n")[0]
    log = TimedLog(sandbox, "x\"'><b>?#%", root=f"/{line}", cwd=f"/{line}").prompt(0, HOSTILE)
    log.reply(1, text=HOSTILE, model=line).add("reasoning", 1, content=HOSTILE, message="m2")
    for at in range(3):
        log.call(at, at + 1, line, "error", input={line: HOSTILE}, result=HOSTILE, cause=line)
    change = {"op": "modified", "lines_delta": 1, "diff": f"@@ -1 +1 @@{line}\n+{line}"}
    log.call(5, 6, "Edit", file=f"{line}.html", **change)
    return log.add("event", 7, kind="error", data={"error": HOSTILE})


def assert_inert(page):
    for element in page.find():
        attributes = element.attributes
        assert element.tag not in ("iframe", "object", "embed", "base")
        assert not any(name.startswith("on") or name == "style" for name in attributes), element
        if element.tag in ("script", "img"):
            assert attributes.get("src", "").startswith("/static/"), element
        assert re.match(r"[#?]|/(?!/)|https://", attributes.get("href", "#")), element
    assert "\x1b" not in page.text and "\u202e" not in page.text
