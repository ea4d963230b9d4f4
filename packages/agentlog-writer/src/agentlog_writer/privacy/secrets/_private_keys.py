"""The body of a PEM, OpenSSH or PGP private key, line by line.

Only the base64 is replaced, so diff markers, line numbers, quotes and the line count survive.
"""

from __future__ import annotations

from agentlog_writer.privacy.secrets._rule import Rule, Span
from agentlog_writer.privacy.secrets._values import MARKER_START, compiled, is_wordlike

_DASHES = b"-----"
# Room for PGP's and encrypted keys' header lines, or for indentation, between two body lines.
_MAX_GAP = 200
# An escape is matched only to be skipped. A leading + may be a diff's marker, and stays.
_RUN = rb"\\{1,8}[nrt]|((?:[A-Za-z0-9/]|\\{1,8}/)[A-Za-z0-9+/]*(?:\\{1,8}/[A-Za-z0-9+/]*){0,20}=*)"


class _PrivateKey(Rule):
    def read(self, text: bytes, start: int, found: list[Span], encoded: bool) -> int:
        armour = self.regex.search(text, max(0, start - 30), start + 22)
        if armour is None:
            return start
        # Each side is read only as far as the next dashes, which every other armour line has.
        if armour[1] == b"BEGIN":
            end = text.find(_DASHES, armour.end())
            closed = text.startswith(b"-----END", end)
            lines = _body(text, armour.end(), end if end >= 0 else len(text), closed)
        else:
            # Output cut at the top, or a diff's hunk, shows the end of a key without its start.
            begin = max(text.rfind(_DASHES, 0, armour.start()), 0)
            lines = _body(text, begin, armour.start(), closed=True, opened=False)
        found.extend((first, last, self.kind) for first, last in lines)
        return armour.end()


def _body(
    text: bytes, start: int, end: int, closed: bool, opened: bool = True
) -> list[tuple[int, int]]:
    """Return the lines of base64 that follow the opening armour, or lead to the closing one."""
    lines: list[tuple[int, int]] = []
    short_line, reached = None, start
    for run in compiled(_RUN).finditer(text, start, end):
        if run.start() - reached > _MAX_GAP:
            if opened:
                return lines
            lines.clear()
        if not run[1]:
            continue
        if len(run[1]) >= 60 or (len(run[1]) >= 16 and not is_wordlike(run[1])):
            lines.append(run.span())
            short_line, reached = None, run.end()
        elif not run[1].isdigit():
            short_line = run.span()
    if end - reached > _MAX_GAP:
        return lines if opened else []
    if closed and lines and short_line and MARKER_START not in text[reached:end]:
        lines.append(short_line)
    return lines


PRIVATE_KEY = _PrivateKey(
    "private-key",
    ["private key-----", "private key block-----"],
    r"-----(BEGIN|END) (?:[A-Z0-9]{1,12} )?PRIVATE KEY(?: BLOCK)?-----",
    "-----BEGIN RSA PRIVATE "
    + "KEY-----\n«M{b63}»\n«x{b63}»\n«x{b6}=»\n-----END RSA PRIVATE KEY-----",
    "-----BEGIN OPENSSH PRIVATE " + "KEY-----\n«b{b69}»\n«x{b69}»",
    "«x{b63}»\n«x{b20}==»\n-----END PRIVATE KEY-----",
)
