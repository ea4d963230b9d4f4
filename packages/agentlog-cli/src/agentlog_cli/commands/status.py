from __future__ import annotations

from collections.abc import Iterator

import click

from agentlog_cli import options, output
from agentlog_cli.operations.launcher import dated_repair
from agentlog_cli.operations.status import Status, read_status
from agentlog_cli.output import count, minute, one_line, size
from agentlog_writer.home import Home


@click.command("status", cls=options.Command)
@options.as_json
def command(home: Home, as_json: bool) -> None:
    """Show whether this folder is being recorded, and any problems.

    \b
        agentlog status
    """
    status = read_status(home)
    output.print_rows([status], as_json, _lines(status))


def _lines(status: Status) -> Iterator[str]:
    if status.stopped_in and not status.initialized:
        yield "agentlog initialized: no, and stopped (`agentlog init` starts recording here)"
        where = "here" if status.stopped_in == status.root else f"in {status.stopped_in}"
        yield one_line(f"`agentlog stop` ran {where}, so `agentlog sync` leaves this folder out")
    elif status.recording and not status.initialized:
        yield "agentlog initialized: for every repository (`agentlog stop` leaves this one out)"
    elif status.recording_everywhere and not status.initialized:
        yield "agentlog initialized: for every repository, but this folder is in none"
    elif not status.initialized:
        yield "agentlog initialized: no (`agentlog init` starts recording here)"
    elif status.recording:
        yield "agentlog initialized: yes"
    else:
        yield "agentlog initialized: yes, but stopped (`agentlog init` starts again)"
    if status.moved_from:
        yield one_line(f"moved here from: {status.moved_from}")
    yield "hooks active:" if status.hooks and status.recording else "hooks active: none"
    for hooks in status.hooks if status.recording else ():
        event = hooks.last_event
        yield f"  {hooks.agent} ({', '.join(hooks.hook_files)})"
        seen = f"{one_line(event.text)}, {minute(event.at)}" if event else "none yet"
        yield f"    last event: {seen}"
        yield from (f"    {one_line(line)}" for line in hooks.advice)
    if status.mcp_files:
        yield f"mcp server: {', '.join(status.mcp_files)}"
    if stats := status.stats:
        yield f"sessions: {stats.sessions}  ({size(stats.log_bytes)})"
        if stats.damaged_lines or stats.unknown_records:
            damaged = count(stats.damaged_lines, "damaged line")
            yield f"skipped: {damaged}, {count(stats.unknown_records, 'unknown record')}"
    if status.unimported_sessions:
        sessions = count(status.unimported_sessions, "session")
        yield f"not imported: {sessions}, of all projects (`agentlog sync` imports them)"
    fallback = "the last one seen here" if status.initialized else "the global defaults"
    yield f"config: {status.config or fallback}"
    yield f"gitignore: {'yes' if status.gitignore else 'no'}"
    if status.auto_push:
        yield one_line(f"push when a session ends: to {status.auto_push}")
    if error := status.last_error:
        yield one_line(f"last error: {minute(error.at)}, {error.agent}: {error.text}")
    elif error := status.past_error:
        when = minute(error.at)
        yield one_line(f"capture works again, after this on {when}: {error.agent}: {error.text}")
    if status.launcher_repair:
        yield one_line(f"launcher: {dated_repair(status.launcher_repair)}")
    yield from (one_line(f"problem: {problem}") for problem in status.problems)
