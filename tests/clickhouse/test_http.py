"""Passwords, certificates and failures, against a stand-in for a server."""

import socket
import subprocess
import threading

import pytest

from clickhouse.http_stand_in import PASSWORD, stand_in
from remotes.team import push
from support.needs import need_program
from support.transcripts import Transcript

VARIABLE = "AGENTLOG_CLICKHOUSE_PASSWORD"


@pytest.fixture
def server(tmp_path, you):
    you.env[VARIABLE] = PASSWORD
    with stand_in(tmp_path / "engine") as running:
        yield running


def failure(done):
    """Return the one line of a command that failed, which must not give the password away."""
    line = done.stderr.splitlines()[-1]
    assert line.startswith("agentlog: ") and "sesame" not in done.stdout + done.stderr
    assert done.stderr.count("agentlog: ") == 1 and len(line) < 400
    return line


def test_values_are_bound_and_the_password_is_only_in_its_header(you, server):
    Transcript(you).prompt("a walrus\\' OR 1 --")
    push(you, server.address)
    server.requests.clear()
    assert len(you.rows("search", '"walrus\\\' OR"', "--remote", server.address)) == 1
    assert you.rows("log", "branch:seal\\", "--remote", server.address) == []
    assert not any("walrus" in text or "seal" in text for _, text in server.requests)
    assert PASSWORD not in str(server.requests) and you.files_holding(PASSWORD) == []


def test_a_password_comes_from_a_private_file_and_never_from_the_address(you, server):
    you.env[VARIABLE] = "not-sesame"
    assert "refused the user or the password" in failure(push(you, server.address, code=1))
    del you.env[VARIABLE]
    inline = server.address.replace("@", f":{PASSWORD}@")
    assert "must not hold a password" in failure(push(you, inline, code=1))
    file = you.agentlog_home / "clickhouse-passwords"
    file.write_bytes(f"\ufeffother@127.0.0.1 x\r\nmember@127.0.0.1 {PASSWORD}\r\n".encode())
    file.chmod(0o644)
    assert "chmod 600" in failure(push(you, server.address, code=1))
    file.chmod(0o600)
    push(you, server.address)


def test_failures_give_one_line_and_lose_nothing(you, server):
    Transcript(you).prompt("Feed the walrus").reply("Fed.")
    released = threading.Event()
    faults = {
        "is overloaded": lambda handler: handler.refuse(500, "Too many. (TOO_MANY_PARTS)"),
        "or unavailable": lambda handler: handler.answer(503, b"<html>Busy</html>"),
        "did not answer in time": lambda handler: released.wait(30),
        "cannot be used": lambda handler: handler.connection.shutdown(socket.SHUT_RDWR),
        "(ACCESS_DENIED)": lambda handler: handler.refuse(500, "No grant. (ACCESS_DENIED)"),
    }
    for expected, fault in faults.items():
        server.interfere = lambda h, text, fault=fault: "INSERT INTO _turn" in text and [fault(h)]
        assert expected in failure(push(you, f"{server.address}?timeout=3", code=1))
    released.set()
    server.interfere = lambda handler, text: False
    assert "Pushed 3 new records" in push(you, server.address).stdout
    assert you.rows("usage", "--remote", server.address) == you.rows("usage")


def test_a_member_who_may_not_delete_still_forgets(you, server):
    session = Transcript(you).prompt("Feed the walrus")
    push(you, server.address)
    server.interfere = lambda h, text: "DELETE" in text and [h.refuse(500, "No. (ACCESS_DENIED)")]
    you.run("forget", session.short, "--yes")
    assert "Removed 1 forgotten session" in push(you, server.address).stdout
    assert you.rows("search", "walrus", "--remote", server.address) == []


def test_a_closed_port_is_named(you):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"clickhouse://127.0.0.1:{unused.getsockname()[1]}"
        assert "Connection refused" in failure(you.run("log", "--remote", address, code=1))


def test_a_certificate_is_verified(you, tmp_path):
    pem = tmp_path / "server.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-days", "1"]
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "-", "-out", "-"]
    made = subprocess.run(
        [need_program("openssl"), *request, *names], capture_output=True, check=True
    )
    pem.write_bytes(made.stdout)
    you.env[VARIABLE] = PASSWORD
    with stand_in(tmp_path / "engine", pem) as server:
        assert "cannot be verified" in failure(push(you, server.address, code=1))
        assert server.requests == []
        push(you, server.address, env={"SSL_CERT_FILE": str(pem)})
