"""The warehouse's tables: one description for `sql --help` and the docs."""

from __future__ import annotations

from agentlog_query.sqlite.schema import bookkeeping, derived, imported, labels, usage

TABLES = (*imported.TABLES, *derived.TABLES, *usage.TABLES, *labels.TABLES, *bookkeeping.TABLES)

CONVENTIONS = (
    "Times are epoch milliseconds in UTC. NULL means that the source did not record it."
    " Booleans are 0 or 1."
)


def schema_text() -> str:
    """Return the schema for a terminal."""
    lines = [CONVENTIONS]
    for table in (*TABLES, *usage.VIEWS):
        lines += ["", f"{table.name}: {table.about}"]
        lines += [f"  {c.name:<24} {c.note}".rstrip() for c in table.parsed_columns()]
    return "\n".join(lines)


def schema_markdown() -> str:
    """Return the schema as the body of a documentation page."""
    lines = [CONVENTIONS]
    for table in (*TABLES, *usage.VIEWS):
        lines += ["", f"## {table.name}", "", table.about, "", "| Column | Notes |", "|---|---|"]
        for column in table.parsed_columns():
            note = column.note.replace("|", "\\|").replace("<", "\\<")
            lines.append(f"| `{column.name}` | {note} |")
    return "\n".join(lines) + "\n"
