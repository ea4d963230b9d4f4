"""Git reaches the remote as it would from the user's repository, whatever kind of clone that is."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from remotes.team import Team, prompts, push
from support.transcripts import Transcript

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses shell scripts")
PASSWORD = "walrus-p4ssw0rd"
AUTHORIZATION = "Basic " + base64.b64encode(f"you:{PASSWORD}".encode()).decode()


@pytest.fixture
def url(team, you):
    """The remote behind `git http-backend` on loopback. It wants its header exactly once."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.headers.get_all("Authorization") != [AUTHORIZATION]:
                self.wfile.write(b"HTTP/1.0 401 No\r\nWWW-Authenticate: Basic\r\n\r\n")
                return
            path, _, query = self.path.partition("?")
            request = {
                "GIT_PROJECT_ROOT": str(team.folder),
                "GIT_HTTP_EXPORT_ALL": "1",
                "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "REQUEST_METHOD": self.command,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "REMOTE_USER": "you",
            }
            env = {"PATH": you.env["PATH"], "GIT_CONFIG_NOSYSTEM": "1", **request}
            answer = subprocess.check_output(["git", "http-backend"], input=body, env=env)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer)

        do_GET = do_POST = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/remote.git"
        server.shutdown()


def round_trip(team, you, *remote):
    Transcript(you).prompt("it arrived")
    done = push(you, *remote)
    assert "it arrived" in team.text()
    you.run("pull", *remote)
    return done.stdout + done.stderr


@pytest.mark.parametrize("where", ["--local", "--global", "included"])
def test_the_header_that_a_ci_checkout_sets_is_sent_once(team, you, url, where):
    if where == "included":
        where = f"--file={you.home}/included"
        you.git("config", "--global", f"includeIf.gitdir:{you.repo}/.path", "included")
    you.git("config", where, f"http.{url}.extraheader", f"AUTHORIZATION: {AUTHORIZATION}")
    you.git("remote", "set-url", "origin", url)
    round_trip(team, you)
    assert not you.files_holding(AUTHORIZATION)


def test_the_repositorys_credential_helper_is_asked_and_nothing_prompts(team, you, url):
    you.git("remote", "set-url", "origin", url)
    (line,) = you.run("pull", code=1).stderr.splitlines()
    assert "cannot reach origin" in line and "prompts disabled" in line
    you.git("config", "credential.helper", f"!echo username=you; echo password={PASSWORD}; :")
    round_trip(team, you)


def test_credentials_in_an_address_are_never_shown_or_stored(team, you, url):
    address = url.replace("//", f"//you:{PASSWORD}@")
    printed = round_trip(team, you, address)
    printed += you.run("push", address, "--auto", code=1).stderr
    printed += you.run("pull", address.replace("you:", "wrong:"), code=1).stderr
    assert printed.count(url) >= 3 and PASSWORD not in printed and not you.files_holding(PASSWORD)


def test_the_repositorys_ssh_command_and_url_rules_apply(team, you):
    (ssh := you.repo / "ssh").write_text('#!/bin/sh\nfor last; do :; done\nexec sh -c "$last"\n')
    ssh.chmod(0o755)
    you.git("config", "core.sshCommand", "./ssh")
    you.git("config", "ssh.variant", "simple")
    # Applied twice, this rule would lead nowhere.
    you.git(
        "config", "--global", f"url.git@host.invalid:{team.folder}/.insteadOf", "git@host.invalid:"
    )
    you.git("remote", "set-url", "origin", "git@host.invalid:remote.git")
    round_trip(team, you)


def test_a_relative_path_and_a_push_url_are_followed_and_no_hook_runs(team, you):
    you.git("remote", "set-url", "origin", "../../remote.git")
    (hooks := you.home / "hooks").mkdir()
    for name in ("pre-push", "reference-transaction"):
        (hooks / name).write_text(
            f'#!/bin/sh\ncase "$PWD" in *.git) ;; *) touch {hooks}/ran; esac\n'
        )
        (hooks / name).chmod(0o755)
    you.git("config", "--global", "core.hooksPath", hooks)
    Transcript(you).prompt("from below")
    (below := you.repo / "src").mkdir()
    push(you, cwd=below, env={"GIT_DIR": str(you.repo / ".git"), "GIT_INDEX_FILE": "index"})
    assert "from below" in team.text() and not (hooks / "ran").exists()

    fork = Team(team.folder / "fork")
    you.git("remote", "set-url", "--push", "origin", fork.remote)
    assert str(fork.remote) in you.run("push", code=1).stderr
    push(you)
    assert "from below" in fork.text()


@pytest.mark.parametrize(
    ("init", "clone"),
    [([], ["--depth=1"]), ([], ["--filter=blob:none"]), (["--object-format=sha256"], [])],
    ids=["shallow", "partial", "sha256"],
)
def test_any_kind_of_clone_can_push_pull_and_forget(tmp_path, init, clone):
    team = Team(tmp_path, *init)
    team.git("config", "uploadpack.allowFilter", "true")
    you, teammate = team.member("you", *clone), team.member("teammate", *clone, init=False)
    gone, kept = Transcript(you).prompt("gone"), Transcript(you)
    for text in ("one", "two"):
        kept.prompt(text)
        push(you)
        teammate.run("pull")
    you.run("forget", gone.short, "--yes")
    you.run("push")
    teammate.run("pull")
    assert prompts(teammate) == ["one", "two"]
