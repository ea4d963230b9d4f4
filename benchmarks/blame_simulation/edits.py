"""Each edit takes a file's lines, which know their authors, and returns the new ones."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple, Optional

from benchmarks.blame_simulation.code import some_function


class Line(NamedTuple):
    """`author` is a session's id, or None for a person."""

    text: str
    author: Optional[str]


class Editor:
    def __init__(self, rng, path, author):
        self.rng, self.path, self.author = rng, path, author

    def edit(self, lines, longest):
        shares = {
            self.add_function: 16,
            self.add_statements: 22,
            self.change_line: 26,
            self.replace_block: 12,
            self.delete_lines: 8,
            self.delete_function: 60 if len(lines) > longest else 2,
            self.move_function: 4,
            self.wrap_block: 4,
            self.copy_line: 4,
            self.rename_word: 2,
        }
        chosen = self.rng.choices(list(shares), list(shares.values()))[0]
        return (chosen if len(lines) > 30 else self.add_function)(lines)

    def new(self, texts):
        return [Line(text, self.author) for text in texts]

    def function(self):
        return self.new(some_function(self.rng, self.path))

    def statements(self, most):
        body = self.function()[1:-1]
        return body[self.rng.randrange(len(body)) :][: self.rng.randint(1, most)]

    def span(self, lines, most):
        start = self.rng.randrange(len(lines))
        return start, min(start + self.rng.randint(1, most), len(lines))

    def function_span(self, lines):
        starts = _function_starts(lines)
        index = self.rng.randrange(len(starts) - 1)
        return starts[index], starts[index + 1]

    def add_function(self, lines, function=None):
        at = self.rng.choice(_function_starts(lines))
        return lines[:at] + (self.function() if function is None else function) + lines[at:]

    def add_statements(self, lines):
        at = self.rng.randrange(len(lines))
        return lines[:at] + self.statements(5) + lines[at:]

    def change_line(self, lines):
        at = self.rng.choice([n for n, line in enumerate(lines) if _words(line.text)])
        word = self.rng.choice(_words(lines[at].text))
        text = lines[at].text.replace(
            word, f"{word}_{self.rng.choice(_words(self.function()[0].text))}", 1
        )
        return [*lines[:at], Line(text, self.author), *lines[at + 1 :]]

    def replace_block(self, lines):
        start, end = self.span(lines, 8)
        old, new = lines[start:end], self.statements(10)
        # A line that is written again where it stood was there before.
        texts = ([line.text.strip() for line in each] for each in (old, new))
        for source, target, length in SequenceMatcher(None, *texts).get_matching_blocks():
            for step in range(length):
                new[target + step] = new[target + step]._replace(author=old[source + step].author)
        return lines[:start] + new + lines[end:]

    def delete_lines(self, lines):
        start, end = self.span(lines, 4)
        return lines[:start] + lines[end:]

    def delete_function(self, lines):
        start, end = self.function_span(lines)
        return lines[:start] + lines[min(end, start + 60) :]

    def move_function(self, lines):
        start, end = self.function_span(lines)
        return self.add_function(lines[:start] + lines[end:], lines[start:end])

    def wrap_block(self, lines):
        start, end = self.span(lines, 12)
        test = f"    if {self.rng.choice(_words(self.function()[0].text))}_enabled"
        inside = [line._replace(text=line.text and "    " + line.text) for line in lines[start:end]]
        opening, closing = (" {", ["    }"]) if self.path.endswith(".js") else (":", [])
        return lines[:start] + self.new([test + opening]) + inside + self.new(closing) + lines[end:]

    def copy_line(self, lines):
        at = self.rng.randrange(len(lines))
        return lines[:at] + self.new([self.rng.choice(lines).text]) + lines[at:]

    def rename_word(self, lines):
        word = self.rng.choice(
            [w for line in lines for w in _words(line.text) if len(w) > 6] or ["def"]
        )
        renamed = (re.sub(rf"\b{word}\b", f"new_{word}", line.text) for line in lines)
        return [x if text == x.text else Line(text, self.author) for x, text in zip(lines, renamed)]


def _words(text):
    return re.findall(r"[A-Za-z_]{2,}", text)


def _function_starts(lines):
    starts = (n for n, line in enumerate(lines) if n and line.text.lstrip().startswith("def "))
    return [0, *starts, len(lines)]
