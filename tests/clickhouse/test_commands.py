"""Each interface with `--remote`, from a home that holds no session."""

import hashlib

import pytest

from agentlog_query.clickhouse.tables import SCHEMA_VERSION, create_statements
from clickhouse.addresses import connected, new_address
from remotes.team import Team, push
from support.sandbox import Sandbox
from support.transcripts import Transcript
from test_mcp import ask, rows
from web.served import serving

SOURCE = "".join(f"ration_{number} = weigh('herring', {number})\n" for number in range(5))


@pytest.fixture(scope="module")
def pushed(tmp_path_factory):
    """A reader with a clone, in which a session's file has been committed under a new name."""
    folder = tmp_path_factory.mktemp("pushed")
    team, address = Team(folder), new_address(folder)
    you, reader = team.member("you"), team.member("reader")
    session = Transcript(you).prompt("Feed the walrus").write_file("feed.py", SOURCE).reply("Fed.")
    Transcript(you, cwd=Sandbox(folder / "other").repo).prompt("Another project's walrus")
    push(you, address, "--all", "--global")
    (reader.repo / "feed.py").write_text(SOURCE)
    reader.git("add", "feed.py")
    reader.git("commit", "-qm", "Feed")
    reader.git("mv", "feed.py", "rations.py")
    reader.git("commit", "-qm", "Rename")
    reader.env["AGENTLOG_REMOTE"] = address
    return reader, session, address


@pytest.mark.parametrize(
    "command",
    [
        *(
            "log",
            "log --file rations.py",
            "log --commit HEAD~1",
            "search walrus",
            "usage --by session",
        ),
        *("recall feeding walruses", "why rations.py:2", "blame rations.py", "brief", "tree {}"),
        *("export {}", "brief --commit HEAD~2..HEAD", "usage --by session --commit HEAD~1"),
    ],
)
def test_a_command_finds_this_projects_session_and_keeps_nothing(pushed, command):
    reader, session, _ = pushed
    found = reader.rows(*command.format(session.short).split())
    assert {row.get("session_id", row.get("session")) for row in found} - {None} == {session.id}
    assert reader.files_holding("walrus") == []


def test_show_and_a_summary_of_blame(pushed):
    reader, session, _ = pushed
    assert "Feed the walrus" in reader.run("show", session.short).stdout
    assert "100" in reader.run("blame", "--summary", ".").stdout
    assert len(reader.rows("log", "--global")) == 2
    assert reader.rows("log", "--remote", "") == []


@pytest.mark.parametrize("command", ["report all", "stats", "usage --by block", "log outcome:done"])
def test_what_is_not_supported_says_so(pushed, command):
    done = pushed[0].run(*command.split(), code=1)
    assert "is not supported with --remote; `agentlog pull" in done.stderr


def test_sql_only_reads(pushed, tmp_path):
    reader = pushed[0]
    for query in (
        "DROP TABLE _session",
        f"SELECT 1 INTO OUTFILE '{tmp_path}/out'",
        "SELECT * FROM file('x')",
    ):
        assert reader.run("sql", query, code=1).stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()
    assert reader.rows("sql", "SELECT count(), '?' AS mark FROM session;") == [
        {"count()": 2, "mark": "?"}
    ]


def test_the_page_has_sessions_a_session_and_usage(pushed):
    reader, session, _ = pushed
    with serving(reader.repo, reader.env) as site:
        assert site.ask("/").headers["Location"] == "/sessions"
        for path in (
            "/sessions?",
            "/sessions?q=walrus&",
            f"/sessions/{session.id}?",
            "/usage?by=session&",
        ):
            text = site.ask(f"{path}wait=1").text
            assert (
                "Feed the" in text and "Another project" not in text and "not supported" not in text
            )
        assert "not supported with --remote" in site.ask("/calls?wait=1").text


def test_mcp_stays_within_its_project(pushed):
    reader, session, _ = pushed
    (other,) = {row["session"] for row in reader.rows("log", "--global")} - {session.id}
    *answers, refused, brief = ask(
        reader,
        ("search", {"query": "walrus"}),
        ("recall", {"question": "the walrus -project:nothing"}),
        ("why", {"target": "rations.py:1"}),
        ("read_session", {"session": other}),
        ("brief", {"session": other}),
    )
    assert not any(is_error for is_error, _ in answers), answers
    assert all(len(rows(answer)) == 1 and "Another" not in answer[1] for answer in answers)
    assert refused[0] and "Another" not in refused[1] + brief[1]


@pytest.mark.parametrize("options", [(), ("--cluster", "it's\\main")])
def test_the_printed_sql_is_valid(pushed, options):
    reader, _, address = pushed
    printed = reader.run("clickhouse", "tables", *options).stdout
    printed += reader.run(
        "clickhouse", "role", "a`b", "git@example.com:Team/it's.git", *options
    ).stdout
    with connected(address) as db:
        statements = [
            db.execute("SELECT formatQuerySingleLine(?)", (s,))[0][0] for s in printed.splitlines()
        ]
    assert "(_project IN ('example.com/team/it\\'s'))" in statements[-2]
    assert (
        ("ReplicatedReplacingMergeTree" in printed) == ("Distributed" in printed) == bool(options)
    )


def test_the_tables_change_only_with_their_version():
    """They follow the warehouse's columns, so a migration there needs one here."""
    digest = hashlib.sha256("".join(create_statements("agentlog")).encode()).hexdigest()[:12]
    assert (SCHEMA_VERSION, digest) == (1, "0547dc7cd315")
