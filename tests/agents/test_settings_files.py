"""`init` and `stop` add and remove our hooks, and leave the rest of a settings file as it is."""

import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentlog_hooks.installing._json_text import rewrite
from agentlog_hooks.installing.hook_command import command_for_both_shells
from agentlog_writer.home.typed_json import parse_typed_json

PERSONAL, SHARED = ".claude/settings.local.json", ".claude/settings.json"
OWN_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "echo é"}]}
SETTINGS = {"model": "opus", "hooks": {"Stop": [OWN_HOOK], "Notification": []}, "env": {"A": "}"}}
PRETTY = json.dumps(SETTINGS, indent=2, ensure_ascii=False) + "\n"

FILES = {
    "two spaces": PRETTY.encode(),
    "tabs": json.dumps(SETTINGS, indent="\t").encode(),
    "one line": json.dumps(SETTINGS).encode(),
    "BOM": PRETTY.encode("utf-8-sig"),
    "CRLF": PRETTY.replace("\n", "\r\n").encode(),
    "UTF-16": PRETTY.encode("utf-16"),
    "Latin-1": PRETTY.encode("latin-1"),
    "no hooks": b'{\n  "model": "opus"\n}\n',
    "no hooks, one line": b'{"model":"opus"}',
    "no hooks, CRLF": b'{\r\n  "model": "opus"\r\n}\r\n',
    "a switch among the events": b'{"hooks": {"enabled": true}, "model": "opus"}',
    "empty hooks": b'{\n  "model": "opus",\n  "hooks": {}\n}\n',
    "an empty event of ours": b'{"hooks": {"Stop": []}, "model": "opus"}',
    "hooks further down": b'{"env": {"hooks": "1"}}',
    "comments": b'// top\n{ // "hooks": 1\n  /* } */ "model": "opus", // why\n}\n',
    "comments in hooks": b'{"hooks": {\n  // mine\n  "Stop": [\n    {"hooks": []}, // ok\n  ],\n}}',
    "only a comment": b"{\n  // nothing yet\n}\n",
}


def settings_file(sandbox, content, name=PERSONAL):
    path = sandbox.repo / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


def init(sandbox, *arguments, code=0):
    return sandbox.run("init", "--agent", "claude", *arguments, code=code)


def untracked(sandbox):
    return sandbox.git("ls-files", "--others", "--exclude-standard", ".claude").split()


@pytest.mark.parametrize("content", FILES.values(), ids=list(FILES))
def test_init_merges_once_and_stop_restores_every_byte(sandbox, content):
    path, before = settings_file(sandbox, content), parse_typed_json(content, "before")
    init(sandbox)
    installed = path.read_bytes()
    after = parse_typed_json(installed, path)
    assert {**after, "hooks": None} == {**before, "hooks": None}
    *own, ours = after["hooks"]["Stop"]
    assert own == before.get("hooks", {}).get("Stop", [])
    assert ours["hooks"][0]["command"] == command_for_both_shells("claude")
    assert b"\r\n" not in content or installed.count(b"\n") == installed.count(b"\r\n")
    init(sandbox)
    assert path.read_bytes() == installed
    sandbox.run("stop")
    if b'"hooks": {}' in content or b'"Stop": []' in content:
        # An empty container that we filled cannot be told from one that we made.
        assert parse_typed_json(path.read_bytes(), path) == {"model": "opus"}
    else:
        assert path.read_bytes() == content


@pytest.mark.parametrize(
    "content", [b'{"model": ', b"[]", b'{"hooks": []}', b'{"hooks": {"Stop": {}}}', b"\x00\x01\xff"]
)
def test_a_file_that_cannot_be_understood_is_refused_untouched(sandbox, content):
    path = settings_file(sandbox, content)
    assert "settings.local.json" in init(sandbox, code=1).stderr
    assert path.read_bytes() == content


@pytest.mark.skipif(os.name == "nt", reason="needs links and modes")
def test_a_link_and_its_targets_mode_are_kept(sandbox):
    target, link = sandbox.folder / "dotfile.json", sandbox.repo / PERSONAL
    target.write_text(PRETTY, encoding="utf-8")
    target.chmod(0o640)
    link.parent.mkdir()
    link.symlink_to(target)
    init(sandbox)
    assert "agentlog hook" in target.read_text(encoding="utf-8")
    sandbox.run("stop")
    assert link.is_symlink()
    assert (target.read_text(encoding="utf-8"), target.stat().st_mode & 0o777) == (PRETTY, 0o640)


def test_a_file_of_ours_stays_out_of_git_and_leaves_no_trace(sandbox):
    exclude = sandbox.repo / ".git/info/exclude"
    rules = exclude.read_bytes()
    init(sandbox)
    assert (sandbox.repo / PERSONAL).exists()
    assert untracked(sandbox) == []
    sandbox.run("stop")
    assert not (sandbox.repo / ".claude").exists()
    assert exclude.read_bytes() == rules


def test_shared_hooks_can_be_committed_and_name_no_machine(sandbox):
    init(sandbox, "--shared")
    assert untracked(sandbox) == [SHARED]
    text = (sandbox.repo / SHARED).read_text()
    assert str(sandbox.folder) not in text
    assert "site-packages" not in text


def test_an_outdated_hook_of_ours_is_replaced_and_its_neighbour_kept(sandbox):
    old = {"type": "command", "command": "agentlog hook claude"}
    groups = [{"hooks": [old, *OWN_HOOK["hooks"]]}]
    hooks = {"Stop": groups, "PreCompact": [{"hooks": [old]}]}
    path = settings_file(sandbox, json.dumps({"hooks": hooks}).encode())
    init(sandbox)
    assert '"agentlog hook claude"' not in path.read_text()
    sandbox.run("stop")
    assert json.loads(path.read_bytes()) == {"hooks": {"Stop": [{"hooks": OWN_HOOK["hooks"]}]}}


_WORDS = st.sampled_from(["a", "b", "//", "}", ",", 'say "hi"'])
_KEYS = st.sampled_from("abc")
_VALUES = st.recursive(
    _WORDS | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner),
    max_leaves=8,
)


@settings(max_examples=200)
@given(*[st.dictionaries(_KEYS, _VALUES)] * 2, st.sampled_from(["", "\n", " // ],\n", "/* { */"]))
def test_any_value_can_be_rewritten_as_any_other(old, new, line_end):
    text = json.dumps(old, indent=1).replace("\n", line_end)
    assert parse_typed_json(rewrite(text, old, new).encode(), "text") == new


def test_stop_keeps_what_the_client_has_added_since(sandbox):
    init(sandbox)
    path = sandbox.repo / PERSONAL
    path.write_text(json.dumps({**json.loads(path.read_bytes()), "model": "opus"}, indent=2))
    sandbox.run("stop")
    assert json.loads(path.read_bytes()) == {"model": "opus"}
    assert untracked(sandbox) == []


def test_stop_keeps_a_tracked_file_that_held_nothing(sandbox):
    (path := sandbox.repo / ".codex/hooks.json").parent.mkdir()
    path.write_bytes(b"{}\n")
    sandbox.git("add", ".")
    sandbox.run("init", "--agent", "codex")
    sandbox.run("stop")
    assert path.read_bytes() == b"{}\n"
