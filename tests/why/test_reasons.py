"""`why` shows what was said about a line, and takes a function's name."""

import pytest

from agentlog_query.errors import NotFoundError, QueryError
from agentlog_query.provenance.definitions import definition_lines
from support.transcripts import Transcript, days_ago

LINE = "refund_window_days = 14\n"
REASON = (
    "The refund window is a month now, which is wrong because the card network only accepts a"
    " refund for fourteen days after the charge."
)
OTHERS = [
    f"The {name} prints its dates in the server's time zone, so that a customer abroad sees"
    " another day than the one on the receipt in their hand."
    for name in ("invoice", "statement", "reminder", "report")
]
PLAN = "# Tidy billing\n\n" + "\n\n".join([*OTHERS * 2, REASON])


def test_a_short_prompt_comes_with_the_part_of_the_message_that_it_answers(repo, sandbox):
    listed = "\n".join(
        f"{n}. {text}" for n, text in enumerate([*OTHERS[:2], REASON, *OTHERS[2:]], 1)
    )
    session = repo.session("a", "Review the billing code").say(listed).prompt("Can you fix all 5")
    session.say("Now let me change the setting:").write("billing.py", LINE).say(
        "Let's run the tests:"
    )
    (row,) = sandbox.rows("why", "billing.py:1")
    assert (row["answered"], row["explanation"], row["conclusion"]) == (f"3. {REASON}", None, None)
    shown = sandbox.run("why", "billing.py:1").stdout
    assert "Session    Review the billing code" in shown and shown.count(REASON) == 1
    *_, command = shown.rstrip().partition("Read on    agentlog ")
    turn = sandbox.run(*command.split()).stdout
    assert "Can you fix all 5" in turn and "reminder" not in turn


def test_a_passage_is_found_in_earlier_reasoning_without_its_code(repo, sandbox):
    session = repo.session("a", "Look at billing").log(
        "reasoning", content=f"{REASON}\n```\n{LINE}```"
    )
    session.say(OTHERS[0]).prompt("Please do whatever you think is needed here. " * 6)
    session.write("billing.py", LINE)
    (row,) = sandbox.rows("why", "billing.py:1")
    assert row["passages"] == [
        {"session": "claude:a", "kind": "reasoning", "text": f"{REASON} [code]"}
    ]
    assert row["answered"] is None


@pytest.mark.parametrize("named", ["by its id", "by a masked path"])
def test_a_plan_leads_to_the_session_that_made_it_in_the_same_project(sandbox, named):
    planner = Transcript(sandbox, at=days_ago(1)).prompt("What is wrong with billing?")
    stranger = Transcript(sandbox, cwd="/elsewhere", at=days_ago(0.5)).prompt("private")
    for each in (stranger, planner) if named == "by a masked path" else (stranger,):
        each.call("ExitPlanMode", {"plan": PLAN})
    path = planner.path if named == "by its id" else "/home/me/.MASKED.jsonl"
    prompt = f"Implement the following plan:\n\n{PLAN}\n\nRead the full transcript at: {path}"
    Transcript(sandbox).prompt(prompt).write_file("billing.py", LINE)
    (sandbox.repo / "billing.py").write_text(LINE)
    sandbox.run("sync")
    (row,) = sandbox.rows("why", "billing.py:1")
    assert row["planned_in"] == planner.id
    assert [(each["kind"], each["text"]) for each in row["passages"]][:1] == [("plan", REASON)]
    assert f"Planned in {planner.short} What is wrong" in sandbox.run("why", "billing.py:1").stdout


def test_why_and_blame_take_a_name_or_some_lines(repo, sandbox):
    repo.session("a").append("app.js", "\nfunction stop(server) {\n  server.close();\n}\n")
    repo.session("b").append("app.js", "\nstart(8080);\n")
    assert [(r["short_id"], r["lines"]) for r in sandbox.rows("why", "app.js:stop")] == [
        ("a", [5, 6, 7])
    ]
    whole = sandbox.rows("blame", "app.js")
    for typed, rows in (("stop", whole[4:7]), ("2-6", whole[1:6]), ("9-99", whole[8:])):
        assert sandbox.rows("blame", f"app.js:{typed}") == rows
    assert "no function or class 'halt'" in sandbox.run("why", "app.js:halt", code=1).stderr
    assert "ends at line 9" in sandbox.run("blame", "app.js:10-12", code=2).stderr


# `=` gives a name, and `>` marks the lines of its definition.
SOURCES = """
=Cart.total
.class Cart:
>    @property
>    def total(
>        self,
>    ):
>        a = 1
>
>        return a
.
.def total():
.    pass
=Server.Run
.func (c *Client) Run() {
.}
>// Run starts it.
>func (s *Server) Run() {
>\tx := `
>raw`
>}
.func f() {}
=load
.load(1);
>export const load = async (a) => {
>  go();
>};
.done();
=render
.class A {
>  render() {
>    if (a) {
>    }
>  }
.  x() { render(); }
.}
=parse
.int parse(char *s);
>static int parse(char *s)
>{
>  return 0;
>}
.int b;
=Order
>public class Order {
>    public Order(int id) {
>    }
>}
=ship
.impl A {
>    pub(crate) async fn ship<T>(a: T) {
>    }
.}
=pay
.class A
>  def self.pay
>    1
>  end
.end
=deploy
>deploy() {
>  make
>}
.deploy
=one
>def one(): return 1
.two = 2
"""


@pytest.mark.parametrize("source", SOURCES.split("\n=")[1:], ids=lambda source: source.split()[0])
def test_a_definition_is_found_in_many_languages(source):
    name, *lines = source.splitlines()
    expected = [number for number, line in enumerate(lines, 1) if line[0] == ">"]
    assert list(definition_lines("f", [line[1:] for line in lines], name)) == expected


def test_a_name_that_is_defined_twice_or_only_called_is_refused():
    lines = ["def go():", "    run()", "def go():", "    return stop(1)"]
    with pytest.raises(QueryError, match="1-2, 3-4"):
        definition_lines("f", lines, "go")
    for name in ("run", "stop"):
        with pytest.raises(NotFoundError):
            definition_lines("f", lines, name)
