"""What is kept of a tool's output even when the output itself is not."""

from __future__ import annotations

import re

from agentlog_format import ToolCall
from agentlog_writer.privacy.launches import SESSION_ID, launched_agent, names_agent
from agentlog_writer.privacy.shell_steps import shell_steps

# The command worked, and found a problem: a test failed, or code does not compile.
REAL_RESULT = "real result"

# A tool says first what went wrong; a command may also say it last.
_CHARS_SEARCHED = 600
_MAX_REPORTED_SESSIONS = 100
# A path, address or quoted name may hold any word: `src/auth/invalid.py`, `'rate_limit'`.
_PATHS_AND_QUOTES = r"""(?<!\S)[^\s/\\]*[/\\]\S*|(?<!\w)(?:"[^"\n]*"|'[^'\n]*'|`[^`\n]*`)"""
_REFUSED = (
    r"user doesn't want to|user (?:has )?(?:rejected|declined|denied|dismissed)"
    r"|(?:rejected|denied) by (?:the )?(?:user|policy|configuration)|approval review denied"
    r"|permission (?:to use|for this) .* denied|haven't granted it|requires approval"
    r"|rule which prevents you|could not request permission|pretooluse\S* hook"
)
_RATE_LIMITED = r"rate.?limit(?:ed| exceeded| reached)|too many requests|quota exceeded"
_UNREACHABLE = (
    r"econnrefused|econnreset|enotfound|eai_again|connection (?:refused|reset|closed)"
    r"|could(?: not|n't) (?:resolve host|connect)|(?:cannot|failed to|unable to) connect"
    r"|name resolution|network is unreachable|service unavailable|bad gateway"
)
_ENVIRONMENT = (
    r"permission denied|operation not permitted|eacces|eperm|no space left|read-only file system"
    r"|out of memory|address already in use"
)
_EDIT_MISMATCH = (
    r"string to replace|not been read|must read (?:the )?file|modified since|found \d+ matches"
    r"|oldstring|old_str|failed to find (?:expected lines|context)|failed to edit"
    r"|no changes to (?:make|apply)|no match found|multiple matches|unexpectedly modified"
)
_TOOL_CAUSES = (
    ("rejected", _REFUSED),
    ("edit mismatch", _EDIT_MISMATCH),
    ("aborted", r"\b(?:interrupted|aborted|cancell?ed)\b"),
    ("rate limited", rf"{_RATE_LIMITED}|rate limit|(?:status|code|http|error):? 429\b"),
    (
        "auth",
        r"unauthori[sz]ed|forbidden|authenticat|invalid (?:api key|token)|token (?:has )?expired"
        r"|(?:status|code|http|error):? 40[13]\b",
    ),
    (
        "service unreachable",
        rf"{_UNREACHABLE}|not connected|fetch failed|(?:status|code|http|error):? 50[234]\b",
    ),
    ("timeout", r"timed out|etimedout|timeout (?:of|after|exceeded)"),
    ("output too large", r"exceeds? (?:the )?(?:max|limit|\d)|too (?:large|long)"),
    ("environment", rf"{_ENVIRONMENT}|not installed|not in workspace"),
    (
        "invalid call",
        r"validation|\binvalid\b|no such tool|no tool named|(?:unavailable|unknown) tool"
        r"|unsupported (?:call|custom tool)|tool +(?:not found|does not exist)|is not a function"
        r"|required (?:param|property|argument)|params must|failed to parse|missing field"
        r"|eisdir|is a directory|unknown skill|not a prompt-based skill|regex parse error",
    ),
    (
        "missing target",
        r"does(?: not|n't) exist|no such file|not found|enoent|(?:status|code|http|error):? 404\b",
    ),
    ("tool fault", r"internal (?:server )?error|traceback|exception|panicked|\b500\b|crashed"),
)
# A command's output is mostly its program's own, so only unmistakable wordings count.
_SHELL_CAUSES = (
    ("timeout", r"command timed out|exceed(?:ed|ing) (?:the )?timeout"),
    (
        REAL_RESULT,
        r"\b[1-9]\d* (?:failed|failing|problems?|errors? in)\b|found [1-9]\d* errors?\b|^fail\b"
        r"|--- fail:|test result: failed|assertionerror|failed \((?:failures|errors)=|error ts\d"
        r"|error\[e\d|could not compile|compilation (?:error|failure|failed)|would reformat"
        r"|failures: [1-9]|^conflict \(",
    ),
    ("invalid call", r"sh: .*(?:syntax error|unexpected eof|bad substitution)|parse error near"),
    ("rate limited", _RATE_LIMITED),
    (
        "auth",
        r"authentication (?:failed|required)|denied \(publickey|401 unauthorized|403 forbidden"
        r"|http 40[13]\b|bad credentials|not logged in|auth login",
    ),
    ("service unreachable", _UNREACHABLE),
    (
        "environment",
        rf"{_ENVIRONMENT}|command not found|\d: .*: not found|is not recognized as|no module named"
        r"|cannot find module|not a git repository|externally-managed-environment",
    ),
    (
        "invalid call",
        r"^usage:|(?:unknown|unrecognized|invalid|illegal|no such) (?:option|argument|flag|command)"
        r"|unexpected argument|missing script|no rule to make target|is not a git command",
    ),
    ("missing target", r"no such file or directory|did not match any|file or directory not found"),
)
# How each client prints its session id. Quotes inside a JSON string are escaped, and do not match.
_REPORTED_SESSION = (
    r'(?m)(?:"(?:session_id|thread_id|sessionID|sessionId)": ?"|^session id: |--resume[= ])'
    rf"({SESSION_ID})"
)


def summarise_result(call: ToolCall) -> None:
    """Fill in a result's length, cause and reported sessions, unless the adapter has set them."""
    if call.result is None:
        return
    if call.result_chars is None:
        call.result_chars = len(call.result)
    if call.status == "error" and call.cause is None:
        call.cause = failure_cause(call.result, call.family, call.exit_code)
    if call.sessions is None and call.family in ("shell", "dispatch"):
        call.sessions = _reported_sessions(call, call.result) or None


def failure_cause(output: str, family: str | None, exit_code: int | None = None) -> str | None:
    """Return why a call of this family failed, or None if its output has no known wording."""
    text = output[:_CHARS_SEARCHED].lower()
    if family != "shell":
        text = re.sub(_PATHS_AND_QUOTES, "", re.sub("</?tool_use_error>", "", text))
        # What follows the first line is often the caller's own text, quoted back.
        first_line = text.strip().partition("\n")[0]
        return _first_match(_TOOL_CAUSES, first_line) or _first_match(_TOOL_CAUSES[1:], text)
    # A command that ran was not refused, whatever it printed.
    if exit_code is None and re.search(_REFUSED, text):
        return "rejected"
    return _first_match(_SHELL_CAUSES, text + output[_CHARS_SEARCHED:][-_CHARS_SEARCHED:].lower())


def _first_match(causes: tuple[tuple[str, str], ...], text: str) -> str | None:
    return next((cause for cause, wording in causes if re.search(wording, text, re.M)), None)


def _reported_sessions(call: ToolCall, output: str) -> list[str]:
    """Return the ids of the agent sessions that a call started. Any other id may be private."""
    command = str((call.input or {}).get("command", ""))
    steps = shell_steps(command) if call.family == "shell" and names_agent(command) else ()
    if call.family == "shell" and not any(map(launched_agent, steps)):
        return []
    found = re.findall(_REPORTED_SESSION, output)
    if re.search(r"\bjq\b.*\.(?:session_id|thread_id|sessionID|sessionId)\b", command):
        found += re.findall(rf'(?m)^"?({SESSION_ID})"?\r?$', output)
    return list(dict.fromkeys(found))[:_MAX_REPORTED_SESSIONS]
