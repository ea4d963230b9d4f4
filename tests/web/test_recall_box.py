"""The search box answers questions too."""

from urllib.parse import quote

from support.transcripts import Transcript


def test_the_search_box_answers_a_question_and_shows_logged_text_as_text(sandbox, serve):
    Transcript(sandbox).prompt("<i>simplify</i>").reply("I dropped the <b>retry</b> queue.")
    sandbox.run("sync")
    site = serve()

    def page(query):
        return site.ask(f"/sessions?wait=1&q={quote(query)}").text

    answer = page("why did we drop the retry queue?")
    assert "<mark>dropped</mark> the &lt;b&gt;<mark>retry</mark>" in answer
    assert "&lt;i&gt;simplify" in answer and "No sessions" not in answer
    assert "Nothing is really close" in page("the queue at the harbour bakery")
    assert "data-recalled" not in page("queue") + page("sourdough") + page("???")
