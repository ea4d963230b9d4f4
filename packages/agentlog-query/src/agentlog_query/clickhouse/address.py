"""What a ClickHouse address means, and where its password comes from."""

from __future__ import annotations

import os
import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from agentlog_query.errors import RemoteError
from agentlog_writer.home import Home
from agentlog_writer.home.files import abbreviate_home, file_key

PASSWORD_VARIABLE = "AGENTLOG_CLICKHOUSE_PASSWORD"
_PORTS = {"clickhouse": 8123, "clickhouses": 8443}
_FORMS = "write clickhouses://USER@HOST[:PORT][/DATABASE], or chdb:///FOLDER"
_DATABASE, _TIMEOUT_SECONDS = "agentlog", 60


class Address(NamedTuple):
    """A server, or with `folder` the embedded engine. It holds no password."""

    # As it is shown and saved.
    address: str
    folder: str | None = None
    host: str = ""
    port: int = 0
    user: str = "default"
    uses_tls: bool = False
    database: str = _DATABASE
    timeout: int = _TIMEOUT_SECONDS

    @property
    def name(self) -> str:
        return self.address

    @property
    def key(self) -> str:
        return file_key(self.folder or f"{self.host}:{self.port}/{self.database}")


def is_clickhouse(typed: str) -> bool:
    return typed.lower().startswith(("clickhouse:", "clickhouses:", "chdb:"))


def parse_address(typed: str) -> Address:
    """No error repeats the address, which may hold a password by mistake."""
    scheme, _, rest = typed.strip().partition("://")
    if (scheme := scheme.lower()) == "chdb" and rest and "?" not in rest:
        folder = os.path.abspath(os.path.expanduser(re.sub("^/(?=[A-Za-z]:)", "", rest)))
        return Address(f"chdb://{folder}", folder)
    if re.search(r":.*@|(?i:password=)", rest):
        raise RemoteError(
            f"an address must not hold a password; put it in {PASSWORD_VARIABLE},"
            " or in ~/.agentlog/clickhouse-passwords"
        )
    try:
        parts = urlsplit(f"//{rest}")
        port, options = parts.port or _PORTS[scheme], dict(parse_qsl(parts.query))
        timeout, database = int(options.pop("timeout", _TIMEOUT_SECONDS)), parts.path.strip("/")
        if options or timeout < 1 or not (parts.hostname and re.fullmatch(r"\w*", database, re.A)):
            raise ValueError
    except (KeyError, ValueError):
        raise RemoteError(f"that is not a ClickHouse address; {_FORMS}") from None
    user, uses_tls = unquote(parts.username or "default"), scheme == "clickhouses"
    host, database = parts.hostname, database or _DATABASE
    return Address(f"{scheme}://{rest}", None, host, port, user, uses_tls, database, timeout)


def password_for(home: Home, address: Address) -> str:
    """Each line of the file is `USER@HOST PASSWORD`."""
    path = home.clickhouse_passwords
    if (given := os.environ.get(PASSWORD_VARIABLE)) or not path.exists():
        return given or ""
    if os.name == "posix" and path.stat().st_mode & 0o077:
        shown = abbreviate_home(str(path))
        raise RemoteError(f"others can read {shown}; run `chmod 600 {shown}`")
    entries = (line.strip().split(None, 1) for line in path.read_text("utf-8-sig").splitlines())
    account = f"{address.user}@{address.host}"
    return next((entry[1] for entry in entries if entry[:1] == [account] and entry[1:]), "")
