"""The HTTP side of a scripted model.

An API is a module with four functions: `parse(path, body)` gives a `Request`, or a ready JSON
answer for a path that needs no script, or None; `streams(path, body)` says which of
`events(reply)` and `whole(reply)` the client wants.
"""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.models.script import Request


@contextmanager
def serve(api, script, listener):
    """Play a script on a listening socket, and yield the base URL."""
    server = ThreadingHTTPServer(listener.getsockname(), _Handler, bind_and_activate=False)
    server.socket.close()
    server.socket, server.api, server.script = listener, api, script
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield "http://{}:{}".format(*listener.getsockname())
    finally:
        server.shutdown()
        server.server_close()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        self._send_error({"status": 404, "message": f"{self.path} is not served"})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path = self.path.partition("?")[0]
        parsed = self.server.api.parse(path, body)
        if parsed is None:
            self.do_GET()
        elif isinstance(parsed, Request):
            reply = self.server.script.answer(parsed)
            try:
                self._send_reply(reply, streamed=self.server.api.streams(path, body))
            except ConnectionError:
                reply.aborted = True
        else:
            self._send_json(200, parsed)

    def _send_reply(self, reply, streamed):
        self.server.script.wait_to_send(reply)
        if reply.error:
            self._send_error(reply.error)
        elif streamed:
            self._begin(200, "text/event-stream")
            for event in self.server.api.events(reply):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        else:
            self._send_json(200, self.server.api.whole(reply))

    def _send_error(self, error):
        # One body suits all the APIs: each client reads the fields it knows.
        detail = {
            "type": error.get("type", "invalid_request_error"),
            "code": error["status"],
            "message": error.get("message", "Scripted error"),
        }
        self._send_json(error["status"], {"type": "error", "error": detail})

    def _send_json(self, status, body):
        self._begin(status, "application/json")
        self.wfile.write(json.dumps(body).encode())

    def _begin(self, status, content_type):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Request-Id", f"req_{time.time_ns():x}")
        self.end_headers()

    def log_message(self, *args):
        """Stay quiet: `Script.served` is the record."""
