import json

import pytest

from agentlog_writer import ConfigError
from agentlog_writer.home import default_home
from agentlog_writer.home.config import load_config
from agentlog_writer.privacy.config import Config
from support.sandbox import GIT
from support.transcripts import Transcript

TYPED = """// ~/.agentlog/config.json
{
  "log_user_messages": false,   // prompts stay private
  /* a cap */ "content_max_chars": 500,
}
"""


def write_config(folder, content):
    (folder / ".agentlog").mkdir(exist_ok=True)
    content = json.dumps(content).encode() if isinstance(content, dict) else content
    (folder / ".agentlog" / "config.json").write_bytes(content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_config_is_read_as_people_save_it(sandbox, encoding, newline):
    write_config(sandbox.home, TYPED.replace("\n", newline).encode(encoding))
    assert load_config(default_home()) == Config(log_user_messages=False, content_max_chars=500)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"gitignore": true\n "redact": true}', "line 2"),
        (b"[]", "JSON object"),
        (b'{"log_user_messages": "false"}', "true or false"),
        (b'{"content_max_chars": 0}', "positive"),
        (b'{"content_max_chars": true}', "positive"),
        (b'{"log_user_mesages": false}', 'did you mean "log_user_messages"'),
        (b"[" * 5000, "not valid JSON"),
        (b'{/* one\ntwo */\n"redact": yes,\n}', "line 3"),
        (b"{" + b"/* " * 300_000, "line 1"),
    ],
    ids=range(9),
)
def test_a_bad_config_names_its_cause(sandbox, content, cause):
    write_config(sandbox.home, content)
    with pytest.raises(ConfigError, match=cause):
        load_config(default_home())


def test_config_may_be_written_like_javascript(sandbox):
    write_config(sandbox.home, rb"{redact_patterns: ['it\'s \"//,]\"',], prices: {a: .5}}")
    config = load_config(default_home())
    assert (config.redact_patterns, config.prices) == (['it\'s "//,]"'], {"a": 0.5})


def test_config_init_writes_the_defaults_once(sandbox):
    sandbox.run("config", "init")
    path = sandbox.agentlog_home / "config.json"
    assert json.loads(path.read_text()) == {
        "log_tool_calls": True,
        "log_tool_results": False,
        "log_assistant_messages": True,
        "log_user_messages": True,
        "content_max_chars": -1,
        "gitignore": True,
    }
    path.write_text(TYPED)
    sandbox.run("config", "init")
    assert path.read_text() == TYPED


@pytest.mark.skipif(not GIT, reason="only git can tell that the edit is the user's own")
def test_a_repository_starts_from_the_global_config_and_then_overrides_it(sandbox):
    sandbox.configure(content_max_chars=99, redact_patterns=["x{30}"])
    sandbox.run("init")
    copied = json.loads((sandbox.repo / ".agentlog" / "config.json").read_text())
    assert (len(copied), copied["content_max_chars"]) == (6, 99)
    write_config(sandbox.repo, {"log_tool_results": True, "redact": False})
    config = load_config(default_home(), str(sandbox.repo))
    assert (config.log_tool_results, config.redact) == (True, True)


def test_a_config_from_git_only_reduces_until_init_accepts_it(sandbox):
    sandbox.run("init")
    write_config(sandbox.repo, {"log_tool_results": True, "log_user_messages": False})
    sandbox.git("add", "-f", ".agentlog/config.json")
    assert load_config(default_home(), str(sandbox.repo)) == Config(log_user_messages=False)
    assert "log_tool_results changed through git" in sandbox.run("status").stdout
    write_config(sandbox.repo, {"log_tool_results": True, "content_max_chars": 7})
    assert load_config(default_home(), str(sandbox.repo)) == Config(content_max_chars=7)
    sandbox.run("init")
    assert load_config(default_home(), str(sandbox.repo)).log_tool_results


def test_the_last_good_config_outlives_git_clean(sandbox):
    sandbox.run("init")
    write_config(sandbox.repo, {"log_user_messages": False})
    sandbox.run("status")
    sandbox.git("clean", "-fdxq")
    Transcript(sandbox).prompt("private words").reply("public words")
    sandbox.run("sync")
    assert sandbox.files_holding("public words") and not sandbox.files_holding("private words")
    assert sandbox.git("status", "--porcelain") == ""


def test_a_bad_config_pauses_capture_and_loses_nothing(sandbox):
    sandbox.run("init")
    write_config(sandbox.repo, b"{oops")
    Transcript(sandbox).prompt("kept for later")
    assert "config.json" in sandbox.run("sync", code=1).stderr
    assert sandbox.logs() == []
    assert "capture is paused" in sandbox.run("status").stdout
    write_config(sandbox.repo, {})
    sandbox.run("sync")
    assert len(sandbox.rows("search", "later")) == 1


def test_a_config_that_git_is_still_writing_is_waited_for(sandbox, monkeypatch):
    sandbox.configure()
    (path := sandbox.agentlog_home / "config.json").write_bytes(b"")
    monkeypatch.setattr("time.time", lambda: path.stat().st_mtime)
    monkeypatch.setattr("time.sleep", lambda _: path.write_text('{"log_tool_calls": false}'))
    assert not load_config(default_home()).log_tool_calls


def test_a_config_that_a_failed_save_left_empty_does_not_log_more(sandbox):
    sandbox.run("init", "--agent", "claude")
    (sandbox.repo / ".agentlog/config.json").write_bytes(b"")
    assert "is empty" in sandbox.rows("status")[0]["problems"][0]
