"""Print results as Markdown."""


def print_table(title, header, rows):
    rule = ["---", *["---:"] * (len(header) - 1)]
    print(f"\n### {title}\n")
    for cells in (header, rule, *rows):
        print(f"| {' | '.join(cells)} |", flush=True)


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def megabytes(size):
    return f"{size / 1e6:.0f} MB"


def verdict(target, met):
    return f"{target}, {'met' if met else '**missed**'}"
