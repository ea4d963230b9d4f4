"""Printing and asking. Logged text is other people's input, so it is cleaned for the terminal."""

from __future__ import annotations

import json
import os
import re
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import click

from agentlog_query.filters.dates import local_time
from agentlog_query.history import History
from agentlog_query.selection import Page, Selection
from agentlog_writer.home.checkouts import find_checkout

# Controls, and the marks that reorder text on screen.
_CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_COLOUR_OR_CONTROL = f"\x1b\\[[0-9;]*m|[{_CONTROLS}]"
_VIRTUAL_TERMINAL_PROCESSING = 4
_NAMES_SHOWN = 3


def clean(text: str) -> str:
    """Remove the control characters that a terminal would act on, except newlines and tabs."""
    if text.replace("\n", " ").isprintable():
        return text
    return re.sub(_COLOUR_OR_CONTROL, "", text)


def one_line(text: str, width: int = 0) -> str:
    """Return cleaned text on one line, cut to `width` characters if that is given."""
    line = " ".join(clean(text[: 20 * width] if width else text).split())
    return line[: width - 1] + "…" if 0 < width < len(line) else line


@cache
def uses_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and _supports_colour_codes()


def _supports_colour_codes() -> bool:
    """A Windows console prints colour codes as they are, until it is asked to act on them."""
    if sys.platform != "win32":
        return True
    import ctypes
    import msvcrt

    console, mode = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdout.fileno())), ctypes.c_ulong()
    system = ctypes.windll.kernel32
    return bool(
        system.GetConsoleMode(console, ctypes.byref(mode))
        and system.SetConsoleMode(console, mode.value | _VIRTUAL_TERMINAL_PROCESSING)
    )


def paint(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """Style text that is already clean, if the output is a terminal that wants colour."""
    if not (text and uses_colour()):
        return text
    return click.style(text, fg=colour, bold=bold or None, dim=dim or None)


def join_columns(*columns: str) -> str:
    """Return one line of the columns that are not empty."""
    return "  ".join(filter(None, columns))


def print_lines(lines: Iterable[str]) -> None:
    """Print lines that are already clean."""
    sys.stdout.writelines(f"{line}\n" for line in lines)


def note(message: str) -> None:
    """Tell the user something that is not part of the result."""
    sys.stdout.flush()
    print(one_line(message), file=sys.stderr)


def note_left_out(has_more: bool, limit: int) -> None:
    if has_more:
        note(f"Only the first {limit} are shown; --limit 0 shows all.")


def note_nothing_found(history: History, selection: Selection, message: str) -> None:
    """Say that nothing matched, with any near spellings and any folders worth linking."""
    near = history.suggest_filter(selection)
    note(f"Nothing matches. Did you mean {' or '.join(near)}?" if near else message)
    # Files and commits are those of the checkout around, even where reads cover everything.
    has_files = selection.commits or any(term.field == "file" for term in selection.terms())
    around = find_checkout(history.home, selection.cwd) if has_files else None
    if root := selection.root or (around and around.root):
        note_unlinked(history.unlinked_folders(root, selection))


def note_unlinked(folders: Sequence[str]) -> None:
    """After an empty answer, name the folders whose sessions might fill it."""
    if folders:
        import shlex

        note(
            f"Sessions that may match ran in {first_few(folders)}. If that was this project,"
            f" run `agentlog link {shlex.quote(folders[0])}`."
        )


def first_few(names: Sequence[str]) -> str:
    hidden = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {hidden:,} more" if hidden > 0 else "")


def confirm(question: str) -> None:
    """Raise unless the user says yes."""
    try:
        agreed = click.confirm(question, err=True)
    except click.Abort:
        click.echo(err=True)
        agreed = False
    if not agreed:
        raise click.ClickException("nothing was done; answer y, or pass --yes")


def minute(at: int) -> str:
    return local_time(at).strftime("%Y-%m-%d %H:%M")


def clock(at: int) -> str:
    return time.strftime("%H:%M:%S", time.localtime(at // 1000))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(byte_count: float) -> str:
    for unit in ("B", "kB", "MB"):
        if byte_count < 1000:
            return f"{byte_count:.{unit != 'B':d}f} {unit}"
        byte_count /= 1000
    return f"{byte_count:.1f} GB"


def _safe_json(line: str) -> str:
    """Escape the control characters that JSON allows, and Unicode line separators."""
    if line.isprintable():
        return line
    return re.sub(f"[{_CONTROLS}\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", line)


def compact_json(value: Any) -> str:
    return _safe_json(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def as_json(value: Any) -> Any:
    """Return a row as JSON values. Fields called `at` or `*_at` become local ISO 8601 times."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {
            name: local_time(field).isoformat(timespec="milliseconds")
            if isinstance(field, int) and (name == "at" or name.endswith("_at"))
            else as_json(field)
            for name, field in value.items()
        }
    return [as_json(item) for item in value] if isinstance(value, (list, tuple)) else value


def print_json(rows: Iterable[Any]) -> None:
    """Print JSON Lines from rows that are JSON values already; see `as_json`."""
    print_lines(_safe_json(json.dumps(row, ensure_ascii=False)) for row in rows)


def print_rows(rows: Iterable[Any], is_json: bool, lines: Iterable[str]) -> None:
    """Print rows as JSON Lines, or else `lines`. If that is a generator, JSON never runs it."""
    if is_json:
        print_json(map(as_json, rows))
    else:
        print_lines(lines)


def print_page(page: Page[Any], is_json: bool, lines: Iterable[str]) -> None:
    print_rows(page.rows, is_json, lines)
    note_left_out(page.has_more, len(page.rows))


def table_lines(
    columns: Sequence[str], rows: Sequence[Sequence[object]], numeric: Sequence[bool] = ()
) -> list[str]:
    """Return aligned columns. The `numeric` ones, by default those of numbers, align right."""
    cells = [["" if value is None else one_line(str(value)) for value in row] for row in rows]
    header = [one_line(column) for column in columns]
    widths = [min(max(map(len, column)), 80) for column in zip(header, *cells)]
    numeric = numeric or [
        all(isinstance(row[index], (int, float, type(None))) for row in rows)
        for index in range(len(columns))
    ]

    def line(row: Sequence[str]) -> str:
        padded = (c.rjust(w) if right else c.ljust(w) for c, w, right in zip(row, widths, numeric))
        return "  ".join(padded).rstrip()

    return [paint(line(header), bold=True), *map(line, cells)]


def print_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print CSV, escaping text that a spreadsheet would run as a formula."""
    import csv

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        text = clean(value)
        is_formula = text.lstrip().startswith(tuple("=+-@＝＋－＠")) or text.startswith("\t")
        return f"'{text}" if is_formula else text

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(cell, columns))
    writer.writerows(map(cell, row) for row in rows)
