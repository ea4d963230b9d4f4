from support.transcripts import Transcript


def test_a_forgotten_project_stays_away_even_if_not_all_of_it_was_imported(sandbox):
    project = sandbox.folder / "zqclient"
    Transcript(sandbox, cwd=project).prompt("imported")
    sandbox.run("sync")
    waiting = Transcript(sandbox, cwd=project / "api").prompt("only in the transcript")
    waiting.subagent("a1234567890").prompt("a subagent's")
    neighbour = Transcript(sandbox, cwd=sandbox.folder / "other").prompt("kept")
    sandbox.run("forget", "--project", project, "--yes")
    sandbox.run("sync")
    assert sandbox.sql("SELECT id FROM session") == [(neighbour.id,)]
    assert sandbox.files_holding("zqclient") == []
    later = Transcript(sandbox, cwd=project).prompt("new work")
    sandbox.run("sync")
    assert {row["session"] for row in sandbox.rows("log")} == {neighbour.id, later.id}
