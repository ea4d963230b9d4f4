"""`init`, `status` and `stop` for OpenCode's plugin."""

import os

import pytest

PLUGIN = ".opencode/plugins/agentlog.js"
INIT = ("init", "--agent", "opencode")


def with_client(sandbox, version):
    """Return an environment whose `opencode` only prints its version."""
    if os.name != "posix":
        pytest.skip("the stand-in is a shell script")
    program = sandbox.folder / "bin" / "opencode"
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\necho {version}\n")
    program.chmod(0o755)
    return {"PATH": f"{program.parent}{os.pathsep}{sandbox.env['PATH']}"}


def test_a_second_init_changes_nothing_and_stop_leaves_no_folder(sandbox):
    sandbox.run(*INIT)
    written = (sandbox.repo / PLUGIN).stat().st_mtime_ns
    sandbox.run(*INIT)
    assert (sandbox.repo / PLUGIN).stat().st_mtime_ns == written
    assert "opencode" not in sandbox.git("status", "--porcelain")
    sandbox.run("stop")
    assert not (sandbox.repo / ".opencode").exists()


def test_a_shared_plugin_can_be_committed_and_names_no_path_of_this_machine(sandbox):
    sandbox.run(*INIT, "--shared")
    assert PLUGIN in sandbox.git("status", "--porcelain", "-uall")
    assert str(sandbox.folder) not in (sandbox.repo / PLUGIN).read_text()


def test_a_users_file_of_the_same_name_is_neither_replaced_nor_removed(sandbox):
    path = sandbox.repo / PLUGIN
    path.parent.mkdir(parents=True)
    path.write_text("// mine")
    assert "rename it" in sandbox.run(*INIT, code=1).stderr
    sandbox.run("stop", code=None)
    assert path.read_text() == "// mine"


def test_a_linked_worktree_gets_its_own_copy(sandbox):
    sandbox.git("commit", "-qm", "Start", "--allow-empty")
    sandbox.run(*INIT)
    linked = sandbox.folder / "linked"
    sandbox.git("worktree", "add", "-q", linked)
    assert "no hooks in this worktree" in sandbox.run("status", cwd=linked).stdout
    sandbox.run(*INIT, cwd=linked)
    assert "no plugin" not in sandbox.run("status", cwd=linked).stdout
    assert sandbox.git("status", "--porcelain", cwd=linked) == ""
    sandbox.run("stop")
    assert not (linked / ".opencode").exists()


@pytest.mark.parametrize(("version", "warned"), [("1.19.5", True), ("opencode v2.2.5", False)])
def test_init_says_how_to_avoid_the_wait_for_npm_where_there_is_one(sandbox, version, warned):
    done = sandbox.run(*INIT, env=with_client(sandbox, version))
    assert ("npm_config_offline=true" in done.stdout + done.stderr) == warned


def test_an_early_release_gets_the_export_it_can_load_until_it_is_upgraded(sandbox):
    sandbox.run(*INIT, env=with_client(sandbox, "1.1.65"))
    assert "export default" not in (sandbox.repo / PLUGIN).read_text()
    upgraded = with_client(sandbox, "opencode v2.2.5")
    assert "earlier release" in sandbox.run("status", env=upgraded).stdout
    sandbox.run(*INIT, env=upgraded)
    assert "export default" in (sandbox.repo / PLUGIN).read_text()
