"""Print how often the right session comes first, and in the top five.

    python -m benchmarks.recall --sessions HOME --locomo FOLDER

HOME holds the Claude Code transcripts of entireio/cli, under .claude/projects. FOLDER holds
LoCoMo's ten conversations, a JSON file each. Either can be left out.
"""

import argparse
import tempfile
from itertools import groupby
from pathlib import Path

from agentlog_cli.operations.reading import open_history
from benchmarks.recall.question_sets import import_sessions, locomo_questions, written_questions
from benchmarks.tables import print_table


def ask(questions):
    """Yield each question with the short ids that `recall` gives, and whether any is close."""
    for home, group in groupby(questions, lambda question: question.home):
        with open_history(home, None) as history:
            for question in group:
                found = history.recall(question.text, limit=5)
                yield question, [row.short_id for row in found.page.rows], found.is_close


def share(flags):
    flags = list(flags)
    return f"{sum(flags) / len(flags):.1%}"


def hit_rates(results):
    return " / ".join(
        share(not question.answers.isdisjoint(ids[:top]) for question, ids, _ in results)
        for top in (1, 5)
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sessions", type=Path, metavar="HOME")
    parser.add_argument("--locomo", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    if not (options.sessions or options.locomo):
        parser.error("give --sessions, --locomo or both")
    with tempfile.TemporaryDirectory() as folder:
        scratch, sets = Path(folder).resolve(), {}
        if options.sessions:
            home = import_sessions(options.sessions, scratch / "sessions")
            close, gist = written_questions("close", home), written_questions("gist", home)
            sets["Real sessions"] = close + gist
            sets["Of those, in the sessions' words"] = close
            sets["Of those, by the gist"] = gist
            sets["Off topic"] = written_questions("off_topic", home)
        if options.locomo:
            sets["LoCoMo"] = locomo_questions(options.locomo, scratch / "locomo")
            if not sets["LoCoMo"]:
                parser.error(f"{options.locomo} holds no conversation")
        rows = [measure(name, questions) for name, questions in sets.items()]
    header = ["Questions", "Number", "All", "Held-out half", '"Nothing is really close", held out']
    print_table("Right session first / in the top five", header, rows)


def measure(name, questions):
    results = list(ask(questions))
    held_out = [result for result in results if result[0].is_held_out]
    rates = map(hit_rates, (results, held_out)) if questions[0].answers else ("", "")
    return [name, f"{len(results):,}", *rates, share(not is_close for *_, is_close in held_out)]


if __name__ == "__main__":
    main()
