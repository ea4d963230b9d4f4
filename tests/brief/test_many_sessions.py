"""A brief as a pull request's description, and as a stand-up."""

from support.edited_repository import EditedRepository
from support.timed_log import TimedLog

DAY = 86_400


def code(name):
    return "".join(f"{name}Step({number});\n" for number in range(5))


def test_a_pull_request_has_only_the_turns_behind_its_commits(sandbox):
    repo = EditedRepository(sandbox)
    session = repo.session("a", "Rename the private walrus setting")
    session.write("settings.js", code("walrus")).say("Renamed the walrus.")
    repo.commit("Rename a setting")
    repo.git("checkout", "-qb", "mail")
    session.prompt("Why is mail sent twice?").say("The queue retries.")
    session.prompt("Drop the queue then").write("mail.js", code("mail")).say("Dropped it.")
    repo.commit("Send mail once")
    repo.git("checkout", "-q", "main")
    repo.session("b", "Unrelated work on main").write("other.js", code("other"))
    repo.commit("Add something else")
    repo.git("checkout", "-q", "mail")
    repo.git("merge", "-q", "--no-edit", "main")
    session.prompt("Next, the salary table").write("salary.js", code("salary"))
    text = sandbox.run("brief", "--commit", "main..HEAD").stdout
    assert text.startswith("# Why is mail sent twice?\n") and "only turns 1-2" in text
    assert "The queue retries." in text and "> Dropped it." in text
    assert "## Changed\n`mail.js` (new)\n" in text and "` Send mail once\n\n" in text
    assert not any(word in text.lower() for word in ("walrus", "salary", "unrelated", "other"))
    assert repo.listed("--commit", "main..HEAD") == "a"


def test_a_commit_by_hand_puts_a_pull_requests_tests_out_of_date(sandbox):
    repo = EditedRepository(sandbox)
    repo.commit("Start")
    repo.session("a", "Send mail once").write("mail.js", code("mail"))
    second = repo.session("b", "Log each mail").write("log.js", code("log"))
    run = {"family": "shell", "status": "completed", "exit_code": 0}
    second.log("tool_call", tool="Bash", input={"command": "npm test"}, **run)
    repo.commit("Mail")
    repo.write("mail.js", "broken(")
    repo.commit("Tweak")
    before = sandbox.run("brief", "--commit", "HEAD~2..HEAD~1").stdout
    assert before.startswith("2 claude sessions") and "- Passed: `npm test`" in before
    after = sandbox.run("brief", "--commit", "HEAD~2..HEAD").stdout
    assert "- Out of date: `npm test`" in after and "a commit without logged changes" in after


def test_a_stand_up_has_only_what_lies_in_its_dates(sandbox):
    log = TimedLog(sandbox, "0000aaaa")
    for day, word in enumerate(("monday", "tuesday", "wednesday")):
        at = day * DAY
        log.prompt(at, f"Do the work of {word}").reply(at + 1, cost=1 + day, text="Starting.")
        log.call(at + 2, at + 3, "Edit", file=f"{word}.py", op="created")
        log.shell(at + 4, at + 5, f"git commit -m {word}").reply(at + 6, text=f"Did {word}.")
    TimedLog(sandbox, "0000bbbb").prompt(0, "Idle on that day").prompt(2 * DAY)
    text = sandbox.run("brief", "by:me", "since:2025-03-11", "until:2025-03-11").stdout
    assert text.count("tuesday") == 5 and "only turn 1, estimated cost $2.00" in text
    assert not any(word in text for word in ("monday", "wednesday", "Idle"))


def test_the_longest_of_many_sessions_come_first_and_all_are_counted(sandbox):
    for number in range(80):
        log = TimedLog(sandbox, f"{number:08}").prompt(number, f"Task number {number} of many")
        for _ in range(9 if number == 17 else 1):
            log.reply(number, text=f"Finished {number}. " * 30, cost=0.5)
    text = sandbox.run("brief", "since:2025-03-10", "--max-chars", 1500).stdout
    assert len(text) <= 1500 and text.startswith("80 agent sessions") and "$44.00" in text
    assert "Task number 17" in text
    assert f"Left out: {80 - text.count('Task number')} sessions" in text
