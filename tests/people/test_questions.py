"""Filtering, grouping and showing by person."""

import json

import pytest

from agentlog_writer import Session
from support.sandbox import Sandbox
from support.transcripts import Transcript, add_log
from web.served import serving

YOU, WORK, TEAMMATE = "you@example.com", "you@work.example.com", "team.mate@example.org"
LINE = "def written_by_{}(request, response):\n"


def set_user(sandbox, address, name):
    sandbox.git("config", "--global", "user.email", address)
    sandbox.git("config", "--global", "user.name", name)


def write(sandbox, name, home=None):
    Transcript(home or sandbox, name, cwd=sandbox.repo).prompt(f"add {name}").write_file(
        f"{name}.py", LINE.format(name)
    )
    (sandbox.repo / f"{name}.py").write_text(LINE.format(name))


def start_alone(sandbox):
    sandbox.run("init", "--agent", "claude")
    for name, address in {"private": YOU, "work": WORK}.items():
        set_user(sandbox, address, "Your Self")
        write(sandbox, name)
        sandbox.run("sync")


def add_teammate(sandbox, name="Équipe Mate"):
    other = Sandbox(sandbox.folder / "other")
    write(sandbox, "theirs", other)
    sandbox.run("sync", "--from", other.home, "--user", f"{name} <{TEAMMATE.title()}>")


def add_received(sandbox, name, **fields):
    header = {"type": "session_start", "agent": "bot", "session": name, "cwd": "/away", **fields}
    add_log(sandbox, [header, {"type": "user_msg", "content": "hello"}], f"{name}.jsonl")


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """Sessions of two people, and of nobody known. Tests only read it."""
    sandbox = Sandbox(tmp_path_factory.mktemp("people"))
    start_alone(sandbox)
    add_teammate(sandbox)
    add_received(sandbox, "unnamed")
    add_received(sandbox, "laptop", user=YOU, user_name="Your Self", machine="elsewhere")
    add_received(sandbox, "script", user=YOU, scripted=True)
    own = {"type": "session_start", "agent": "bot", "session": "older", "cwd": str(sandbox.repo)}
    add_log(sandbox, [own, {"type": "user_msg", "content": "hello"}], "older.jsonl")
    return sandbox


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("by:me", "private work laptop older"),
        ("user:me", "private work laptop older script"),
        ("-user:me", "theirs unnamed"),
        (f"user:{TEAMMATE.upper()}", "theirs"),
        ("user:équipe", "theirs"),
        ('user:"équipe mate"', "theirs"),
        ("user:team.mate", "theirs"),
        (f"user:@example.org,{WORK}", "theirs work"),
        ("user:self", "private work laptop script"),
        ("user:mate@example.org", ""),
        ("user:mat,example,%,.*,<", ""),
    ],
)
def test_filters_select_by_person(team, term, expected):
    assert {row["short_id"] for row in team.rows("log", term)} == set(expected.split())


def test_gits_address_here_is_mine_before_anything_is_recorded(sandbox):
    set_user(sandbox, YOU.title(), "Your Self")
    add_received(sandbox, "laptop", user=YOU)
    add_received(sandbox, "theirs", user=TEAMMATE)
    assert [row["short_id"] for row in sandbox.rows("log", "by:me")] == ["laptop"]


def test_a_misspelled_name_gets_a_suggestion(team):
    assert "user:Équipe" in team.run("log", "user:Équpie").stderr


def test_usage_is_grouped_by_address_and_shown_with_names(team):
    requests = {row["user"]: row["requests"] for row in team.rows("usage", "--by", "user")}
    assert requests == {YOU: 1, WORK: 1, TEAMMATE: 1}
    assert f"Équipe Mate <{TEAMMATE}>" in team.run("usage", "--by", "user").stdout
    assert [row["requests"] for row in team.rows("usage", "--by", "agent", "by:me")] == [2]


def test_the_person_is_shown_only_once_the_history_is_not_the_users_alone(sandbox):
    start_alone(sandbox)
    for command in ("why", "blame"):
        assert "Self" not in (shown := sandbox.run(command, "work.py").stdout)
        assert "@" not in shown.split("\n")[0]
        (row,) = sandbox.rows(command, "work.py")
        assert (row["user"], row["user_name"]) == (WORK, "Your Self")
    add_teammate(sandbox, "Team \x1b]0;title\x07Mate")
    for command in ("why", "blame"):
        heading = sandbox.run(command, "theirs.py").stdout.split("\n")[0]
        assert "Team" in heading and "Mate" in heading and heading.isprintable()
        assert "Your Self" in sandbox.run(command, "work.py").stdout


def test_someone_who_takes_anothers_name_is_shown_by_address(sandbox):
    start_alone(sandbox)
    add_teammate(sandbox, "Your Self")
    assert f"Your Self <{TEAMMATE}>" in sandbox.run("why", "theirs.py").stdout
    assert "Your Self  claude" in sandbox.run("why", "work.py").stdout


def test_the_page_names_people_and_leads_from_usage_to_their_sessions(team):
    file = f"/file?repository={team.repo}&path=theirs.py&wait=1"
    paths = ("/sessions?wait=1", "/sessions/claude:theirs", file, f"{file}&view=history")
    with serving(team.repo, team.env) as site:
        for path in paths:
            assert '<span class="person">Équipe Mate</span>' in site.ask(path).text, path
        assert "q=user:%3Dteam.mate%40" in site.ask("/usage?by=user&wait=1").text
        assert "Mate" not in site.ask("/export/claude:theirs?share=1").text


def test_mcp_names_people(team):
    pytest.importorskip("mcp", reason="the MCP SDK needs Python 3.10")
    from test_mcp import ask, rows

    answers = ask(
        team, ("why", {"target": "theirs.py"}), ("list_sessions", {"filter": "user:mate"})
    )
    for (row,) in map(rows, answers):
        assert (row["user"], row["user_name"]) == (TEAMMATE, "Équipe Mate")


def test_a_shared_export_and_doctor_name_no_person_or_machine(sandbox):
    fields = {"user": "quillon@intranet", "user_name": "Quillon Zarthex", "machine": "zx-41.local"}
    with Session("bot", "s", cwd=sandbox.repo, **fields) as log:
        log.user("Author: Quillon Zarthex <quillon@intranet>, on Linux zx-41 in quillon-zarthex/")
    printed = [sandbox.run("doctor", code=None).stdout]
    for form in ("json", "text", "markdown", "html"):
        printed.append(sandbox.run("export", "bot:s", "--share", "--format", form).stdout)
        assert "Author: [USER]" in printed[-1].replace("\\", "")
    assert not [w for w in ("quillon", "zarthex", "zx-41") if w in "".join(printed).lower()]
    assert fields.keys().isdisjoint(json.loads(printed[1].split("\n")[0]))
    assert fields.items() <= sandbox.rows("export", "bot:s")[0].items()


def test_a_machine_that_is_named_after_a_word_is_masked_only_as_a_host(sandbox):
    with Session("bot", "s", cwd=sandbox.repo, machine="mercury") as log:
        log.user("root@mercury:~$ grep mercury planets.txt")
    shared = sandbox.run("export", "bot:s", "--share", "--format", "text").stdout
    assert "root@[MACHINE]:~$ grep mercury planets.txt" in shared
