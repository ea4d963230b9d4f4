"""A seeded run of sessions, people's edits, commits and branches."""

import random
from collections import Counter

from agentlog_format.fingerprints import fingerprints_of
from agentlog_hooks.adapting.diffs import diff_of_texts
from benchmarks.blame_simulation.edits import Editor, Line
from support.edited_repository import EditedRepository

# While a branch is open, main changes each file above these lines, and the branch below them.
FENCE = [Line(f"# section {number}", None) for number in range(4)]


class Project:
    def __init__(self, sandbox, seed, files=4, longest=400, fingerprints=False):
        self.fingerprints = fingerprints
        self.repository, self.rng, self.longest = (
            EditedRepository(sandbox),
            random.Random(seed),
            longest,
        )
        self.counts = Counter()
        self.heads, self.bodies = {}, {}
        for number in range(files):
            path = f"src/module{number}.{'py' if number % 2 else 'js'}"
            editor = Editor(self.rng, path, None)
            self.heads[path], self.bodies[path] = editor.function(), []
            while len(self.bodies[path]) < longest / 2:
                self.bodies[path] += editor.function()
            self.save(path)
        self.commit()

    def lines(self, path):
        return self.heads[path] + FENCE + self.bodies[path]

    def save(self, path, session=None):
        old = self.repository.read(path)
        new = "".join(line.text + "\n" for line in self.lines(path))
        self.repository.write(path, new)
        if session and old != new:
            # Some clients do not say where a hunk is.
            diff = diff_of_texts(old, new, placed=self.rng.random() < 0.85).text
            if self.fingerprints:
                change = {"file": path, "op": "modified", "lines_delta": 0}
                session.log("file_change", fingerprints=fingerprints_of(diff), **change)
            else:
                session.change(path, diff)
            self.counts["logged changes"] += 1

    def commit(self):
        self.repository.commit()
        self.counts["commits"] += 1

    def run(self, rounds):
        for _ in range(rounds):
            ending = self.rng.choices(["main", "squash", "rebase", "merge"], [4, 2, 2, 1])[0]
            self.counts[ending] += 1
            if ending == "main":
                self.work()
                self.commit()
            else:
                self.branch(ending)
            if self.rng.random() < 0.15:
                self.rename()
        self.work()

    def work(self):
        for _ in range(self.rng.randint(1, 4)):
            session = self.session() if self.rng.random() < 0.6 else None
            before = dict(self.bodies)
            for _ in range(self.rng.randint(1, 8 if session else 4)):
                self.edit(session)
            if self.rng.random() < 0.08:
                self.bodies = before
                for path in before:
                    self.save(path)
                self.counts["discarded"] += 1

    def session(self):
        self.counts["sessions"] += 1
        return self.repository.session(f"s{self.counts['sessions']:05}")

    def edit(self, session):
        path, other = self.rng.choices(list(self.bodies), k=2)
        editor, before = Editor(self.rng, path, session and session.id), self.bodies[path]
        if other != path and len(before) > 60 and self.rng.random() < 0.03:
            start, end = editor.function_span(before)
            self.bodies[path] = before[:start] + before[end:]
            self.bodies[other] = editor.add_function(self.bodies[other], before[start:end])
            for each in self.rng.sample([path, other], 2):
                self.save(each, session)
            self.counts["moves between files"] += 1
            return
        self.bodies[path] = editor.edit(before, self.longest)
        self.save(path, session)
        if self.rng.random() < 0.03:
            self.bodies[path] = before
            self.save(path, session)

    def branch(self, ending):
        git = self.repository.git
        git("checkout", "-qB", "topic")
        at_fork = dict(self.bodies)
        for _ in range(self.rng.randint(1, 3)):
            self.work()
            self.commit()
        on_branch, self.bodies = self.bodies, at_fork
        git("checkout", "-q", "main")
        path, session = self.rng.choice(list(self.heads)), self.rng.choice([None, self.session()])
        editor = Editor(self.rng, path, session and session.id)
        self.heads[path] = editor.statements(5) + self.heads[path]
        self.save(path, session)
        self.commit()
        self.bodies = on_branch
        if ending == "rebase":
            git("rebase", "-q", "main", "topic")
            git("checkout", "-qB", "main")
        else:
            git("merge", "-q", "--no-edit", "topic")
        if ending == "squash":
            git("reset", "-q", "--soft", "HEAD^")
            self.commit()

    def rename(self):
        self.counts["renames"] += 1
        old = self.rng.choice(list(self.bodies))
        new = f"src/renamed{self.counts['renames']}{old[-3:]}"
        if self.rng.random() < 0.5:
            self.session().rename(old, new)
        else:
            self.repository.git("mv", old, new)
        self.heads[new], self.bodies[new] = self.heads.pop(old), self.bodies.pop(old)
        self.commit()

    def score(self):
        """Count the lines that the real command names, that it should, and that it gets right."""
        tally = Counter()
        for path in self.bodies:
            rows, lines = self.repository.sandbox.rows("blame", path), self.lines(path)
            assert [row["text"] for row in rows] == [line.text for line in lines]
            for row, line in zip(rows, lines):
                tally["lines"] += 1
                tally["named"] += bool(row["session"])
                tally["by agents"] += bool(line.author)
                tally["right"] += bool(line.author) and row["session"] == line.author
        return tally
