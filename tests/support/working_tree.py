"""What git itself says has changed in a sandbox's working tree."""

import subprocess


def working_tree(sandbox):
    """Return the id of a tree that holds every file which is not ignored. The index is left be."""
    env = {**sandbox.env, "GIT_INDEX_FILE": str(sandbox.folder / "scratch-index")}
    for arguments in (["read-tree", "--empty"], ["add", "."], ["write-tree"]):
        done = subprocess.run(
            ["git", *arguments], cwd=sandbox.repo, env=env, capture_output=True, check=True
        )
    return done.stdout.decode().strip()


def numstat(sandbox, start):
    """Return (path, lines added, lines removed) of each change since the tree `start`."""
    printed = sandbox.git("diff", "--numstat", "-z", "--no-renames", start, working_tree(sandbox))
    rows = (row.split("\t", 2) for row in printed.split("\0")[:-1])
    return sorted((path, _count(added), _count(removed)) for added, removed, path in rows)


def _count(text):
    return None if text == "-" else int(text)
