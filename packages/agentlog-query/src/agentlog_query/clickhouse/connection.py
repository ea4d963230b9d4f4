"""Running statements with bound values, and turning each failure into one line."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec

from agentlog_query.clickhouse.address import PASSWORD_VARIABLE, Address, password_for
from agentlog_query.errors import RemoteError
from agentlog_query.sqlite.sql_parts import Sql
from agentlog_writer.home import Home
from agentlog_writer.home.files import make_private_folder

_FORMAT = "JSONCompactEachRow"
_CONNECT_SECONDS = 10
# A server takes 128 kB for one bound value.
_VALUES_PER_QUERY = 1000
_RETRY = "nothing is lost, so try again later"
# By a pattern for the client's message: what happened, and the way forward.
_ADVICE = {
    "AUTHENTICATION_FAILED|REQUIRED_PASSWORD|HTTP status 401": (
        f"refused the user or the password; check the address, and {PASSWORD_VARIABLE}"
    ),
    "CERTIFICATE_VERIFY_FAILED|Hostname mismatch": (
        "has a certificate that cannot be verified; to trust your own CA, set SSL_CERT_FILE"
    ),
    "timed out|TIMEOUT_EXCEEDED": f"did not answer in time; {_RETRY}, or add ?timeout=SECONDS",
    "TOO_MANY_|MEMORY_LIMIT_EXCEEDED|SERVER_OVERLOADED|QUOTA_EXCEEDED|HTTP status (429|50[234])": (
        f"is overloaded or unavailable; {_RETRY}"
    ),
    "Unable to open the chdb": "cannot be opened; only one process at a time can use its folder",
}


class RefusedError(RemoteError):
    """Raised when ClickHouse refuses a statement. `name` is its own, such as `ACCESS_DENIED`."""

    def __init__(self, message: str, name: str) -> None:
        super().__init__(message)
        self.name = name


class Connection:
    def __init__(self, home: Home, address: Address) -> None:
        _require_extra(address)
        import clickhouse_connect

        # The client's own log would repeat each error, with a traceback.
        for name in ("clickhouse_connect", "urllib3"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self.address, self._password = address, ""
        options: dict[str, Any] = {"interface": "chdb", "path": address.folder}
        if address.folder:
            make_private_folder(Path(address.folder))
        else:
            self._password = password_for(home, address)
            options = {
                "interface": "https" if address.uses_tls else "http",
                "host": address.host,
                "port": address.port,
                "username": address.user,
                "password": self._password,
                "connect_timeout": min(address.timeout, _CONNECT_SECONDS),
                "send_receive_timeout": address.timeout,
                "autogenerate_session_id": False,
                "client_name": "agentlog",
            }
        with self._one_line_errors():
            self._client = clickhouse_connect.get_client(**options)
        # Only now, since the client would refuse a database that the first push is to create.
        self._client.database = address.database

    def close(self) -> None:
        self._client.close()

    def execute(self, query: str, parameters: Sequence[Any] = (), /) -> list[Any]:
        """Return the rows of a query that has a `?` for each value."""
        return self._rows(*_bound(query, parameters), fmt=_FORMAT)

    def execute_for(self, values: Iterable[str], query: str, *more: Any) -> Iterator[Any]:
        """Run a query whose first `?` is an array, on a part of the values at a time."""
        listed = sorted(values)
        for start in range(0, len(listed), _VALUES_PER_QUERY):
            yield from self.execute(query, (listed[start : start + _VALUES_PER_QUERY], *more))

    def read_only(self, query: str) -> list[Any]:
        """Return a query's column names, and then its rows. The connection stays read-only."""
        return self._rows(query, {}, fmt=f"{_FORMAT}WithNames", settings={"readonly": 1})

    def command(self, statement: Sql, *, uses_database: bool = True) -> None:
        with self._one_line_errors():
            self._client.command(*_bound(*statement), use_database=uses_database)

    def insert(self, table: str, columns: Sequence[str], lines: Sequence[bytes]) -> None:
        """Insert rows, each a JSON array on its line. Either all are stored, or none."""
        if lines:
            with self._one_line_errors():
                self._client.raw_insert(table, columns, b"".join(lines), fmt=_FORMAT)

    def _rows(self, query: str, values: dict[str, Any], **options: Any) -> list[Any]:
        with self._one_line_errors():
            answer = self._client.raw_query(query, values, **options)
            return msgspec.json.Decoder().decode_lines(answer.decode("utf-8", "replace"))

    @contextmanager
    def _one_line_errors(self) -> Iterator[None]:
        from clickhouse_connect.driver.exceptions import Error
        from urllib3.exceptions import HTTPError

        try:
            yield
        except (Error, HTTPError, OSError, ValueError) as error:
            said = f"{error} {error.__cause__ or ''}"
            said = said.replace(self._password, "***") if self._password else said
            raise _explained(self.address.address, " ".join(said.split())) from None


def _explained(address: str, said: str) -> RemoteError:
    refusal = re.search(r"DB::Exception: (.*?)(?: \(([A-Z_]+)\)(?: \(|$|\s))", said)
    # A refusal may quote the statement, with any words in it.
    evidence = refusal[2] if refusal else said
    for pattern, advice in _ADVICE.items():
        if re.search(pattern, evidence) or said.startswith(pattern):
            return RemoteError(f"{address} {advice}")
    if refusal:
        return RefusedError(f"{address} refused: {refusal[1][:300]} ({refusal[2]})", refusal[2])
    cause = re.search(r"\[Errno -?\d+\] ([\w ]+)|(HTTP status \d+)", said)
    reason = (cause[1] or cause[2]) if cause else "its answer was not ClickHouse's, or was cut off"
    return RemoteError(f"{address} cannot be used ({reason}); check the address and its HTTP port")


def _require_extra(address: Address) -> None:
    extra, module = ("chdb", "chdb") if address.folder else ("clickhouse", "clickhouse_connect")
    if not (find_spec(module) and find_spec("clickhouse_connect")):
        raise RemoteError(
            f"this address needs the {extra} extra, on Python 3.10 or later:"
            f' in a clone, run pipx install --force ".[{extra}]"'
        )


def _bound(query: str, parameters: Sequence[Any]) -> tuple[str, dict[str, Any]]:
    """Write each `?` as ClickHouse's own placeholder. The values travel apart from the text."""
    first, *rest = query.split("?")
    values = {f"p{number}": value for number, value in enumerate(parameters)}
    places = (f"{{{name}:{_type_of(value)}}}" for name, value in values.items())
    return first + "".join(place + text for place, text in zip(places, rest)), values


def _type_of(value: object) -> str:
    if isinstance(value, list):
        return f"Array({_type_of(value[0]) if value else 'String'})"
    return {int: "Int64", float: "Float64"}.get(type(value), "String")
