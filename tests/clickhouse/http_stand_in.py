"""ClickHouse's HTTP interface on loopback, in front of the embedded engine."""

import base64
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

PASSWORD = "open-sesame-4417"


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        options = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        statement = (options.get("query", "").encode() + b"\n" + body).decode().strip()
        self.server.requests.append((self.path, statement))
        credentials = base64.b64decode(self.headers["Authorization"].split()[1]).decode()
        if credentials != f"member:{PASSWORD}":
            self.refuse(403, f"member: wrong password in {credentials}. (AUTHENTICATION_FAILED)")
        elif not self.server.interfere(self, statement):
            self._run(statement, options)

    def _run(self, statement, options):
        values = {name[6:]: value for name, value in options.items() if name.startswith("param_")}
        try:
            with self.server.lock:
                self.server.engine.query(f"USE {options.get('database', 'default')}")
                result = self.server.engine.query(statement, "TabSeparated", params=values)
        except RuntimeError as error:
            self.answer(404, str(error).encode(), {"X-ClickHouse-Exception-Code": "1"})
        else:
            self.answer(200, result.bytes() or b"")

    def refuse(self, status, reason):
        text = f"Code: 1. DB::Exception: {reason} (version 26.12.1.1)"
        self.answer(status, text.encode(), {"X-ClickHouse-Exception-Code": "1"})

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(body)


@contextmanager
def stand_in(folder, certificate=None):
    """Yield the server. Its `interfere(handler, statement)` may answer instead, and return true."""
    import chdb

    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.engine, server.lock = chdb.connect(str(folder)), threading.Lock()
        server.requests, server.interfere = [], lambda handler, statement: False
        scheme = "clickhouses" if certificate else "clickhouse"
        server.address = f"{scheme}://member@127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
            server.engine.close()
