"""Telling the user's words from all that Gemini CLI writes around them."""

from __future__ import annotations

import re

from agentlog_format import Command
from agentlog_hooks.adapting.builder import RecordBuilder
from agentlog_hooks.agents.gemini.wire import Line, Part, parts_of, text_of

ENVIRONMENT = "<session_context>"

_INJECTED_OPENINGS = (
    "[Function Response: ",
    "System: Please continue",
    "System: Potential loop detected",
    "[System: You previously",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "[System: You successfully",
    "### [System Note: ",
    "User has manually exited Plan Mode.",
    "- **Workspace Directories:**",
    "Background execution update:\n",
    # To a subagent that is out of time or turns.
    "You have exceeded the time limit. You have one final chance",
    "You have exceeded the maximum number of turns. You have one final chance",
    "You have stopped calling tools without finishing. You have one final chance",
)
_CONTEXT = re.compile(r"\s*<(hook_context|loaded_context|session_context)>.*?</\1>\s*", re.DOTALL)
_REFERENCED_FILES = "\n--- Content from referenced files ---"
# Gemini Code Assist, which shares the client's store, adds these after what was typed.
_EDITOR_CONTEXT = re.compile(
    r"\n{1,5}(?:Current (?:File Path|Selection):\n```"
    r"|User Selected Files:\n- | PRIOR CHAT HISTORY: )"
)
_SHELL_LINE = re.compile(r"I ran the following shell command:\n```sh\n(.*?)\n```\n\n", re.DOTALL)
_SHELL_OUTPUT = "This produced the following result:\n```\n"
_ESCAPED = re.compile(r"\\([\\`])")
# What the user typed while the agent worked. It may share a message with the results of calls.
_STEERING = re.compile(r"User steering update:\n<user_input>\n(.*)\n</user_input>\n", re.DOTALL)
_SLASH_COMMAND = re.compile(r"/([\w:.-]+)(?:\s|$)")
_CANCELLED = ("Request cancelled.", "User cancelled the request.")


def is_summary(text: str) -> bool:
    """The model may think aloud before the summary that it was asked for."""
    return "<state_snapshot>" in text and text.rstrip("` \n").endswith("</state_snapshot>")


def add_user_message(out: RecordBuilder, line: Line) -> None:
    """Add the records for a message in the user's name."""
    text, parts = text_of(line.content), parts_of(line.content)
    if shell := _SHELL_LINE.match(text):
        quoted = text[shell.end() :].removeprefix(_SHELL_OUTPUT).removesuffix("\n```")
        command_line, output = (_ESCAPED.sub(r"\1", each) for each in (shell[1], quoted))
        out.harness("command", f"!{command_line}")
        out.harness("output", output, ":context", command_line=command_line)
    elif steering := _STEERING.match(text):
        out.prompt(steering[1])
    elif any(part.function_response for part in parts):
        # The calls have these results already.
        out.harness("injected", text.strip(), ":context")
    else:
        typed, context = _split(parts, text_of(line.display_content))
        command = _SLASH_COMMAND.match(typed)
        if command and line.display_content:
            out.prompt(typed, command=Command(name=command[1], has_file=True))
        elif command and isinstance(line.content, str):
            # Older clients recorded the commands that they ran themselves.
            out.harness("command", typed, command=Command(name=command[1]))
        else:
            out.prompt(typed)
        out.harness("injected", context.strip(), ":context")


def add_notice(out: RecordBuilder, line: Line, last_reply: str | None) -> None:
    """Add the records for something that the client showed, and never sent to the model."""
    text = text_of(line.content)
    if text in _CANCELLED:
        out.harness("notice", text, role="system")
        out.event("interrupted", {"messageId": last_reply or out.key})
    elif line.type == "error" and text.startswith("[API Error"):
        out.harness("notice", text, role="system")
        out.event("error", {"error": text})
    else:
        # Not a notice, since it may quote a file, as `/memory show` does.
        out.harness("injected", text, role="system")


def _split(parts: list[Part], shown: str) -> tuple[str, str]:
    """Return what was typed, and what the client added to it."""
    typed, context = [], []
    for index, part in enumerate(parts):
        text = "(image)" if part.inline_data or part.file_data else part.text
        # Older clients join all the parts into one.
        text, has_files, files = text.partition(_REFERENCED_FILES)
        while found := _CONTEXT.match(text):
            if found[1] != "session_context":
                context.append(found[0])
            text = text[found.end() :]
        if text:
            typed.append(text)
        if has_files:
            context += [has_files, files, *(rest.text for rest in parts[index + 1 :])]
            break
    sent = "\n".join(typed)
    # When the client prompts the model for itself, it still shows the user's last prompt.
    if sent.startswith(_INJECTED_OPENINGS) or (shown and sent == "Please continue."):
        return "", "".join((*context, sent))
    if shown and shown != sent:
        return shown, "".join((*context, sent))
    if found := _EDITOR_CONTEXT.search(sent):
        return sent[: found.start()], "".join((*context, sent[found.start() :]))
    return sent, "".join(context)
