"""`forget` and `redact` reach the remote and teammates. `prune` frees one machine only."""

import shutil

from remotes.team import holds, prompts, push
from support.timed_log import TimedLog
from support.transcripts import Transcript, days_ago

SECRET = "purple-walrus-42"


def test_a_forgotten_session_leaves_the_remote_and_teammates(team, you, teammate):
    gone = Transcript(you).prompt("regrettable")
    gone.subagent("a1b2c3d4").prompt("regrettable too")
    kept = Transcript(you).prompt("kept")
    push(you)
    teammate.run("pull")

    assert "next `agentlog push`" in you.run("forget", gone.short, "--yes").stdout
    assert not holds(you, "regrettable")
    done = you.run("push")
    assert "Removed 2 forgotten sessions" in done.stdout and "git host may keep" in done.stderr
    assert "regrettable" not in team.text()
    assert team.git("rev-list", "--count", *team.refs()) == b"1\n"
    assert "Removed 2 sessions" in teammate.run("pull").stdout
    assert not holds(teammate, "regrettable") and not holds(you, "regrettable")

    kept.prompt("and more")
    push(you)
    teammate.run("pull")
    assert prompts(teammate) == ["and more", "kept"]


def test_a_pruned_session_stays_on_the_remote_until_it_is_redacted_or_forgotten(
    team, you, teammate
):
    old = Transcript(you, at=days_ago(9)).prompt(f"the old one knows {SECRET}")
    old.subagent("a1b2c3d4").prompt("the old subagent")
    other = Transcript(you).prompt("unrelated")
    Transcript(you).prompt(f"so does the new one: {SECRET}")
    push(you, "--all")
    teammate.run("pull")
    you.run("prune", "--days", "5")
    you.run("forget", other.short, "--yes")
    you.run("push")
    you.run("pull")
    assert "the old one" in team.text() and not holds(you, "the old one")

    you.run("redact", "--secret", SECRET)
    assert "Removed text from 2 sessions" in you.run("push").stdout
    teammate.run("pull")
    assert SECRET not in team.text() and not holds(teammate, SECRET) and not holds(you, SECRET)
    assert len(prompts(teammate)) == 3 and holds(teammate, "the old one knows [REDACTED")

    assert "(pruned here)" in you.run("forget", old.short, input="y\n").stderr
    you.run("push")
    assert "the old" not in team.text() and "the new one" in team.text()


def test_forgetting_a_project_reaches_its_pruned_sessions(team, you):
    Transcript(you, at=days_ago(9)).prompt("pruned")
    Transcript(you).prompt("recent")
    push(you, "--all")
    you.run("prune", "--days", "5")
    you.run("forget", "--project", you.repo, "--yes")
    you.run("push")
    assert team.text() == ""


def test_a_forks_copy_of_a_forgotten_session_goes_too(team, you):
    original = TimedLog(you, "original").prompt(1, "regrettable")
    fork = TimedLog(you, "the-fork")
    fork.add("user_msg", 1, id="copy", content="regrettable", origin=original.id).prompt(5, "own")
    push(you, "--all")
    you.run("forget", original.id, "--yes")
    you.run("push")
    assert "regrettable" not in team.text() and '"content":"own"' in team.text()


def test_redact_removes_what_a_correction_replaced_after_it_was_pushed(team, you):
    log = TimedLog(you, "misread-log").prompt(1, "tool output")
    push(you, "--all")
    log.add("user_msg", 1, id=f"{log.id}-2", content="corrected", revision=1)
    you.run("redact")
    you.run("push")
    assert "tool output" not in team.text() and "corrected" in team.text()


def test_what_you_remove_of_a_teammates_stays_removed_here_and_stays_there(team, you, teammate):
    forgotten = Transcript(teammate).prompt("forgotten here")
    pruned = Transcript(teammate, at=days_ago(9)).prompt("pruned here")
    kept = Transcript(teammate).prompt(f"kept {SECRET}")
    push(teammate, "--all")
    you.run("pull")
    you.run("forget", forgotten.short, "--yes")
    you.run("prune", "--days", "5")
    you.run("redact", "--secret", SECRET)
    push(you)
    assert all(text in team.text() for text in ("forgotten here", "pruned here", SECRET))

    for session in (forgotten, kept):
        session.prompt(f"more of {session.short}")
    push(teammate)
    for _ in ("from the cache", "from the start"):
        you.run("pull")
        assert not any(holds(you, text) for text in ("forgotten here", "pruned here", SECRET))
        assert [row["session"] for row in you.rows("log")] == [kept.id] != [pruned.id]
        shutil.rmtree(you.agentlog_home / "remotes")


def test_a_removal_reaches_what_you_pushed_from_another_machine(team, you):
    laptop = team.member("laptop", address="you@example.com")
    gone, kept = Transcript(laptop).prompt("regrettable"), Transcript(laptop).prompt(f"a {SECRET}")
    push(laptop)
    you.run("pull")
    you.run("forget", gone.short, "--yes")
    you.run("redact", "--secret", SECRET)
    push(you)
    assert "regrettable" not in team.text() and SECRET not in team.text()

    gone.prompt("regrettable again")
    kept.prompt("more")
    push(laptop)
    assert "regrettable" not in team.text() and SECRET not in team.text() and "more" in team.text()


def test_a_removal_in_one_ref_leaves_the_same_id_in_another(team, you, teammate):
    third = team.member("third")
    session = Transcript(teammate).prompt("the teammate's")
    push(teammate)
    you.run("pull")
    Transcript(third, session.native).prompt("a false claim")
    push(third)
    you.run("pull")
    assert prompts(you) == ["the teammate's"]
    third.run("forget", session.short, "--yes")
    third.run("push")
    you.run("pull")
    assert prompts(you) == ["the teammate's"]
