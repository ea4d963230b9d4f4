"""Markdown in which tags stay text, no image loads, and only web and mail addresses are links."""

from __future__ import annotations

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup

from agentlog_cli.output import clean
from agentlog_cli.render.html.code import highlight

# A longer text is a pasted log or file, which is better read as it is.
MAX_MARKDOWN_CHARS = 50_000

_IS_EXTERNAL = re.compile(r"https?://|mailto:", re.IGNORECASE)
_EXTERNAL_LINK = '<a href="{0}" title="{0}" target="_blank" rel="noopener noreferrer">'


def prose(text: str) -> Markup:
    if len(text) > MAX_MARKDOWN_CHARS:
        return Markup('<pre class="plain">{}</pre>').format(clean(text))
    return Markup(_MARKDOWN.render(clean(text)))


class _Renderer(RendererHTML):
    def fence(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        language = "".join(tokens[idx].info.split()[:1])
        code = highlight(tokens[idx].content.removesuffix("\n"), language)
        return f'<pre class="code"><code>{code}</code></pre>\n'

    code_block = fence

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        address = escape(str(tokens[idx].attrs["href"]))
        if _IS_EXTERNAL.match(address):
            return _EXTERNAL_LINK.format(address)
        return f'<a title="{address}">'

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        address = str(tokens[idx].attrs["src"])
        shown = "" if address.startswith("data:") else address
        return f'<span class="image">[image: {escape(tokens[idx].content)}] {escape(shown)}</span>'

    def th_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        # The content security policy forbids the style attribute.
        side = str(tokens[idx].attrs.get("style", "")).removeprefix("text-align:")
        return f'<{tokens[idx].tag} class="{side or "left"}">'

    td_open = th_open


_OPTIONS = {"html": False, "breaks": True, "maxNesting": 50}
_MARKDOWN = MarkdownIt("commonmark", _OPTIONS, renderer_cls=_Renderer)
_MARKDOWN.enable(["table", "strikethrough"])
# A link's definition would be hidden, and one long address could be repeated thousands of times.
_MARKDOWN.disable("reference")
