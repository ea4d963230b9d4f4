"""Measure redaction: recall on made-up secrets, false hits on real code, and speed.

python -m benchmarks.redaction recall
python -m benchmarks.redaction forms
python -m benchmarks.redaction false-hits /usr/include /usr/share/perl --show
python -m benchmarks.redaction speed /usr/include
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from itertools import islice, product
from pathlib import Path
from random import Random

from agentlog_writer.home.policies import KnownSecretsFile
from agentlog_writer.privacy.secrets import Redactor

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from redaction.made_up import (
    PASSWORD_STYLES,
    SAMPLES,
    SIMPLE_STYLES,
    SURROUNDINGS,
    fill,
    fill_form,
    leaks,
    line,
    read_forms,
    through_a_line,
)

SOURCE_SUFFIXES = set(
    """
    .c .cc .cpp .go .h .hpp .java .js .json .md .php .pl .pm .po .py .rb .rs .sh .tcl .tf .toml .ts
    .vue .yaml .yml
    """.split()  # noqa: SIM905
)
PASSWORD_CONTEXTS = (
    "DB_PASSWORD=«{p16}»",
    "export SMTP_PASS='«{p12}»'",
    '{"user": "app", "password": "«{p12}»"}',
    "database:\n  password: «{p16}»\n  port: 5432",
    'connect(host, password="«{p12}»")',
    "postgresql://app:«{p14}»@db.internal/app",
    "psql --password=«{p14}» app",
    "my password is «{p14}»",
)


def recall(trials):
    """Put each made-up secret in a log line, and count those of which nothing is left."""
    random = Random(0)
    groups = {
        "known formats": [sample for rule, sample in SAMPLES if rule.recognisable],
        "known contexts": [sample for rule, sample in SAMPLES if not rule.recognisable],
        "passwords with symbols": PASSWORD_CONTEXTS,
    }
    for group, samples in groups.items():
        missed = Counter()
        for sample in samples:
            for surround in list(SURROUNDINGS.values()) * trials:
                text, secrets = fill(sample, random)
                redacted = through_a_line(Redactor(), surround(text))
                missed[sample] += any(leaks(secret, redacted) for secret in secrets)
        total = len(samples) * len(SURROUNDINGS) * trials
        misses = sum(missed.values())
        print(f"{group}: {1 - misses / total:.2%} ({misses} missed of {total:,})")
        for sample, count in (+missed).most_common(5):
            print(f"  {count:5} {sample!r}")


def forms(show):
    """Count the forms from which no secret leaks, in any of nine fillings of each group."""
    groups = {"strong passwords": PASSWORD_STYLES, "simple passwords": SIMPLE_STYLES}
    for name, (group, styles) in product(("tuning", "held_out"), groups.items()):
        random, missed, every = Random(0), Counter(), read_forms(name)
        for form, style in product(every, styles * 3):
            text, secrets = fill_form(form, style, random)
            redacted = through_a_line(Redactor(), text)
            missed[form] += any(leaks(secret, redacted) for secret in secrets)
        caught = len(every) - len(+missed)
        fillings = 1 - sum(missed.values()) / (9 * len(every))
        print(f"{name}, {group}: {caught} of {len(every)} forms, {fillings:.1%} of fillings")
        for form, count in (+missed).items() if show and name == "tuning" else ():
            print(f"  {count} {form}")


def sources(trees):
    """Yield each distinct source file under the trees, with its text."""
    seen = set()
    for tree in trees:
        for path in sorted(tree.rglob("*")):
            if path.suffix in SOURCE_SUFFIXES and path.is_file():
                text = path.read_text("utf-8", "replace")
                if hash(text) not in seen:
                    seen.add(hash(text))
                    yield path, text


def false_hits(trees, show):
    """Count every changed line as a false hit, though some hold real sample credentials."""
    redactor, lines, hits = Redactor(), Counter(), Counter()
    for path, text in sources(trees):
        lines[path.suffix] += text.count("\n")
        redacted = through_a_line(redactor, text)
        if redacted != text:
            for before, after in zip(text.split("\n"), redacted.split("\n")):
                if before != after:
                    hits[path.suffix] += 1
                    if show:
                        start = max(0, after.find("[REDACTED:") - 50)
                        print(f"{path.name}: {before[start : start + 130].strip()}")
    for suffix, count in lines.most_common():
        print(f"{suffix:6}{count:12,} lines {hits[suffix]:5} changed")
    changed, total = sum(hits.values()), sum(lines.values())
    print(f"{changed} of {total:,} lines changed: {changed / total * 1e5:.2f} in 100,000")


def speed(trees):
    """Report CPU time for 30 MB of code in 1 KB records, and for one short line at a time."""
    pieces = (
        text[start : start + 1000]
        for _, text in sources(trees)
        for start in range(0, len(text), 1000)
    )
    lines = [line(content=piece) for piece in islice(pieces, 30_000)]
    short = [line(content="Refactor the session module, then run the tests again. " * 3)]
    random = Random(0)
    for known in (0, 5000):
        with tempfile.TemporaryDirectory() as folder:
            memory = Path(folder)
            Redactor(KnownSecretsFile(memory)).redact(fill("PASSWORD={a20}\n" * known, random)[0])
            start = time.process_time()
            redactor = Redactor(KnownSecretsFile(memory))
            redactor.redact_lines(short)
            first = time.process_time()
            for _ in range(100_000):
                redactor.redact_lines(short)
            single = time.process_time()
            for offset in range(0, len(lines), 500):
                redactor.redact_lines(lines[offset : offset + 500])
            end = time.process_time()
        print(
            f"{known} secrets known: first line {(first - start) * 1e3:.1f} ms, "
            f"a {len(short[0])}-byte line {(single - first) * 10:.1f} µs, "
            f"{sum(map(len, lines)) / 1e6:.0f} MB in batches {end - single:.2f} s"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measure", choices=["recall", "forms", "false-hits", "speed"])
    parser.add_argument("trees", nargs="*", type=Path, help="folders of real source code")
    parser.add_argument("--trials", type=int, default=50, help="per sample and surrounding")
    parser.add_argument("--show", action="store_true", help="print changed lines, or missed forms")
    options = parser.parse_args()
    if options.measure == "recall":
        recall(options.trials)
    elif options.measure == "forms":
        forms(options.show)
    elif not options.trees:
        parser.error("name at least one folder of source code")
    elif options.measure == "speed":
        speed(options.trees)
    else:
        false_hits(options.trees, options.show)


if __name__ == "__main__":
    main()
