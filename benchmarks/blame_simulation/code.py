"""Real functions to write: the standard library's, as they are or with braces."""

import ast
import sysconfig
from functools import cache
from pathlib import Path

MODULES = """argparse calendar configparser ftplib imaplib inspect ipaddress mailbox optparse pdb
    pickle plistlib pydoc shutil smtplib subprocess tarfile tempfile threading traceback"""


@cache
def functions():
    found = []
    for module in MODULES.split():
        source = Path(sysconfig.get_path("stdlib"), f"{module}.py").read_text(encoding="utf-8")
        lines = source.split("\n")
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.FunctionDef) and 3 <= node.end_lineno - node.lineno <= 40:
                found.append(
                    [x[node.col_offset :] for x in lines[node.lineno - 1 : node.end_lineno]]
                )
    return found


def with_braces(lines):
    """Close each block with a `}` on a line of its own, as C and JavaScript do."""
    braced, opened = [], []
    for line in lines:
        depth = len(line) - len(line.lstrip())
        while line.strip() and opened and depth <= opened[-1]:
            braced.append(" " * opened.pop() + "}")
        if line.endswith(":"):
            opened.append(depth)
        braced.append(line[:-1] + " {" if line.endswith(":") else line)
    return braced + [" " * depth + "}" for depth in reversed(opened)]


def some_function(rng, path):
    lines = rng.choice(functions())
    return [*(with_braces(lines) if path.endswith(".js") else lines), ""]
