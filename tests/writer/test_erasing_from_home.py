"""`Home` erases a session from every folder that has an entry for each session."""

from agentlog_writer.home import Home, SessionFiles

GONE, KEPT = "claude:0a1b2c3d-gone", "claude:0a1b2c3d-kept"


def test_a_session_is_erased_from_every_folder_but_its_removal_stays(tmp_path):
    home = Home(tmp_path)
    home.added_later = SessionFiles(tmp_path / "added-later")
    folders = [entry for entry in vars(home).values() if isinstance(entry, SessionFiles)]
    for session in (GONE, KEPT):
        for files in folders:
            path = files.of(session) / "part" if files is home.snapshots else files.of(session)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("text")
    home.open_sessions.mkdir()
    (home.open_sessions / "1.json").write_text('{"locator": "/p/0a1b2c3d-gone.jsonl"}')
    (home.open_sessions / "2.json").write_text('{"locator": "/p/0a1b2c3d-kept.jsonl"}')
    (home.open_sessions / "0a1b2c3d-gone.due").touch()

    home.erase_sessions([GONE, "other:p"])

    assert [files for files in folders if files.of(GONE).exists()] == [home.removals]
    assert all(files.of(KEPT).exists() for files in folders)
    assert [path.name for path in home.open_sessions.iterdir()] == ["2.json"]
