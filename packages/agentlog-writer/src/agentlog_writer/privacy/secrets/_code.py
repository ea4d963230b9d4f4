"""Secret files in source code, such as the script given to `python -c`.

Code names a file in a string. Outside one, `config.pem` and `e.key` are members of an object.
"""

from __future__ import annotations

import re

from agentlog_writer.privacy.secrets._files import hints_at_secret_file, secret_file_words

# A name at the end of a string. Quotes are not paired, since an apostrophe in a comment would turn
# the rest inside out. The name follows the opening quote, a slash, or Perl's mode as in "< .env".
_ENDS_STRING = (
    r"""(?:["'/\\]|["'][<>+]{1,3} ?|[(,=] ?`)(?P<name>[^\s"'`/\\()<>,;=]{1,255})(?=\\?["'`])"""
)
# A list of words in one string, as in ".env .env.local".split(), Ruby's %w[] or Perl's qw().
_WORD_LIST = r"""(?:["']|%[wWqQ]?[(\[{]|\bq[qw]?[(\[{])\s?(?P<name>\.[\w.-]{1,255})(?=[\s)\]}])"""
# What stands between braces in a string, as in f"{row.key}", is code again.
_INTERPOLATION = r"\{[^{}]*\}"
# Code that edits code has members in its strings too, as in `text.replace("row.key", "row.id")`.
_MEMBER = r"\w+\.(?:key|env|secrets?)"
_QUOTED_MEMBER = r"""(?<=["'])\w+(?:\.\w+){0,10}\.(?:key|env|secrets?)(?=\\?["'])"""
_LONG_STRING = r"""(?s)(\"\"\"|''')(.*?)(?:\1|\Z)"""
_BEFORE_EDITED_TEXT = (
    r"""(?<!\bos)\.(?:replace(?:All)?|g?subn?|includes|count|index(?:Of)?)"""
    r"""\((?:r?["'][^"']*["'], ?)?r?["']$"""
)
_WRITES = r"""(?i)write|appendFile|set_key|, ?["'][wa][bt+]?["']"""
_STARTS_PROGRAMS = (
    r"subprocess|child_process|\b(?:system|[pP]open\w{0,3}|exec(?:File)?Sync|spawn\w{0,4}|execa"
    r"|shell_exec|passthru|getline|qx|Open3|exec\.Command|Command::new)\b|(?<![.\w])exec\b|%x|\$`"
)
_STRING = (
    r"""(?s)\"\"\"(.*?)(?:\"\"\"|\Z)|'''(.*?)(?:'''|\Z)|(?:%x|\bqx)[({\[]([^)}\]]*)"""
    r"""|"((?:[^"\\\n]+|\\.)*)"?|'((?:[^'\\\n]+|\\.)*)'?|`([^`]*)"""
)


def code_names_secret_file(code: str) -> bool:
    """Tell whether a string in the code is the path of a secret file."""
    if not hints_at_secret_file(code):
        return False
    if not re.search(_STARTS_PROGRAMS, code):
        code = re.sub(_LONG_STRING, _without_members, code)
    for pattern in (_ENDS_STRING, _WORD_LIST):
        for found in re.finditer(pattern, code):
            # Some names, such as `.aws/credentials`, are secret only in their folder.
            before = code[max(found.start() - 80, 0) : found.start("name")]
            path = re.split(r"[^\w./\\-]", before)[-1].replace("\\\\", "/") + found["name"]
            if secret_file_words(re.sub(_INTERPOLATION, "x", path)) and not (
                re.fullmatch(_MEMBER, path) and re.search(_BEFORE_EDITED_TEXT, before)
            ):
                return True
    return False


def _without_members(string: re.Match[str]) -> str:
    """A script that writes code holds it in a long string, as with `<li :key="item.key">`."""
    text = string[2]
    return string[0] if re.fullmatch(r"[\w./-]*", text) else re.sub(_QUOTED_MEMBER, "", string[0])


def code_writes_secret_file(code: str) -> bool:
    return code_names_secret_file(code) and re.search(_WRITES, code) is not None


def command_lines_in_code(code: str, *, backticks_run: bool = False) -> list[str]:
    """Return the strings that the code may pass to a shell: none, if it starts no program.

    In Perl, Ruby and PHP, `backticks_run` a command.
    """
    if not (re.search(_STARTS_PROGRAMS, code) or (backticks_run and "`" in code)):
        return []
    return [re.sub(r"""\\(["'])""", r"\1", "".join(parts)) for parts in re.findall(_STRING, code)]
