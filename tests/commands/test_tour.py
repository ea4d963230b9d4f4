from support.transcripts import Transcript


def test_without_history_the_tour_shows_a_sample_and_keeps_nothing(sandbox):
    printed = sandbox.run("tour").stdout
    assert "recorded sample" in printed and "Write  cart.py  modified" in printed
    assert list(sandbox.home.iterdir()) == []


def test_with_history_the_tour_imports_it(sandbox):
    session = Transcript(sandbox).prompt("my own work").reply("done")
    assert session.short in sandbox.run("tour").stdout
