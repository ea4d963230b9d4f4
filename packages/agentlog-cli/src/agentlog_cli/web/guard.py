"""Who may read the page, and what a page may do."""

from __future__ import annotations

import os
import secrets
import sys

from flask import Response, abort, g, request

LOOPBACK = "127.0.0.1"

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
_NO_TOKEN = "Open the address that `agentlog serve` printed. Its token changes with every start."


class Guard:
    """Admits whoever has the token, which is printed once and then kept in a cookie."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._token, self._ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        # A browser keeps cookies by host alone, and two servers may be running.
        self._cookie = f"agentlog-{port}"
        suffix = "" if port == 80 else f":{port}"
        self._hosts = (LOOPBACK + suffix, f"localhost{suffix}")

    @property
    def address(self) -> str:
        return f"http://{self._hosts[0]}/?token={self._token}"

    @property
    def address_for_browser(self) -> str:
        """On Linux every user can read a browser's arguments, so it is not given the token."""
        if sys.platform == "linux":
            return f"http://{self._hosts[0]}/?ticket={self._ticket}"
        return self.address

    def check_request(self) -> None:
        if request.headers.get("Host", "").lower() not in self._hosts:
            abort(403, f"This page answers only at {self._hosts[0]}.")
        if _is_same(request.args.get("token"), self._token) or self._has_own_ticket():
            g.is_admitted = g.needs_cookie = True
        elif _is_same(request.cookies.get(self._cookie), self._token):
            g.is_admitted = True
        elif not str(request.endpoint).endswith("static"):
            abort(403, _NO_TOKEN)

    def finish_response(self, response: Response) -> Response:
        response.headers.update(_HEADERS)
        # A session that was forgotten must not live on in the browser's cache.
        response.headers.setdefault("Cache-Control", "no-store")
        if g.get("needs_cookie"):
            response.set_cookie(self._cookie, self._token, httponly=True, samesite="Strict")
        return response

    def _has_own_ticket(self) -> bool:
        if not _is_same(request.args.get("ticket"), self._ticket):
            return False
        client = int(request.environ["REMOTE_PORT"])
        return request.remote_addr == LOOPBACK and _is_own_connection(client, self._port)


def _is_same(given: str | None, secret: str) -> bool:
    return secrets.compare_digest((given or "").encode(), secret.encode())


def _is_own_connection(client_port: int, server_port: int) -> bool:
    """Tell, on Linux, whether an open loopback connection was made by this process's user."""
    host = int.from_bytes(bytes((127, 0, 0, 1)), sys.byteorder)
    established = [f"{host:08X}:{client_port:04X}", f"{host:08X}:{server_port:04X}", "01"]
    with open("/proc/net/tcp", encoding="ascii") as table:
        rows = map(str.split, table)
        return any(row[1:4] == established and row[7] == str(os.getuid()) for row in rows)
