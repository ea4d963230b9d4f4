"""Who may read the page, and what a page may do.

A request authenticates with the token, in its address or its `Authorization` header. There is no
cookie, because a browser sends cookies to every port of a host, another user's server included.
It keeps local storage and passwords by port, so the token stays in one of those: see
`static/token.js` and, for a browser without JavaScript, `_SIGN_IN`.
"""

from __future__ import annotations

import os
import secrets
import sys

from flask import Response, abort, g, redirect, render_template, request
from flask.typing import ResponseReturnValue

LOOPBACK = "127.0.0.1"
_SIGN_IN = "/sign-in"

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
_ASK_FOR_PASSWORD = {"WWW-Authenticate": 'Basic realm="agentlog: the password is the token"'}
_NO_TOKEN = "Open the address that `agentlog serve` printed. Its token changes with every start."


class Guard:
    """Admits whoever has the token, which is printed once and changes with every start."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._token, self._ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        suffix = "" if port == 80 else f":{port}"
        self._hosts = (LOOPBACK + suffix, f"localhost{suffix}")
        self.address = f"http://{self._hosts[0]}/?token={self._token}"
        # On Linux every user can read a browser's arguments, so it is not given the token.
        with_ticket = f"http://{self._hosts[0]}/?ticket={self._ticket}"
        self.address_for_browser = with_ticket if sys.platform == "linux" else self.address

    def check_request(self) -> ResponseReturnValue | None:
        """Return None for a request that is allowed, or else the response to send."""
        if request.headers.get("Host", "").lower() not in self._hosts:
            abort(403, f"This page answers only at {self._hosts[0]}.")
        header = request.authorization
        given = (request.args.get("token"), (header.token or header.password) if header else None)
        g.is_admitted = any(_is_same(each, self._token) for each in given)
        if request.path == _SIGN_IN:
            return redirect("/") if g.is_admitted else (_private_page(), 401, _ASK_FOR_PASSWORD)
        if g.is_admitted or str(request.endpoint).endswith("static"):
            return None
        if self._has_own_ticket():
            return redirect(self.address)
        # Every link and reload comes this way, for the page's script to try the token it keeps.
        is_first_try = request.headers.get("Sec-Fetch-Mode") == "navigate" and not any(given)
        return _private_page(), 200 if is_first_try else 403

    def finish_response(self, response: Response) -> Response:
        response.headers.update(_HEADERS)
        # A session that was forgotten must not live on in the browser's cache.
        response.headers.setdefault("Cache-Control", "no-store")
        target = response.headers.get("Location", "")
        if target.startswith("/sessions/") and _is_same(request.args.get("token"), self._token):
            response.location = f"{target}{'&' if '?' in target else '?'}token={self._token}"
        return response

    def _has_own_ticket(self) -> bool:
        if not _is_same(request.args.get("ticket"), self._ticket):
            return False
        client = int(request.environ["REMOTE_PORT"])
        return request.remote_addr == LOOPBACK and _is_own_connection(client, self._port)


def _private_page() -> str:
    return render_template("error.html", status=403, message=_NO_TOKEN)


def _is_same(given: str | None, secret: str) -> bool:
    return secrets.compare_digest((given or "").encode(), secret.encode())


def _is_own_connection(client_port: int, server_port: int) -> bool:
    """Tell, on Linux, whether an open loopback connection was made by this process's user."""
    host = int.from_bytes(bytes((127, 0, 0, 1)), sys.byteorder)
    established = [f"{host:08X}:{client_port:04X}", f"{host:08X}:{server_port:04X}", "01"]
    with open("/proc/net/tcp", encoding="ascii") as table:
        rows = map(str.split, table)
        return any(row[1:4] == established and row[7] == str(os.getuid()) for row in rows)
