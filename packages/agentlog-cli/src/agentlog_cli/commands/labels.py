from __future__ import annotations

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import click

from agentlog_cli import options, output
from agentlog_cli.operations.reading import open_warehouse
from agentlog_cli.output import count, one_line, paint, print_lines, table_lines
from agentlog_cli.progress import progress_bar
from agentlog_cli.render.figures import money
from agentlog_query.labelling.compare import Agreement, compare
from agentlog_query.labelling.job import Job, TaskPlan
from agentlog_query.labelling.model import Model
from agentlog_query.labelling.run import Run
from agentlog_query.labelling.settings import choose_model
from agentlog_query.labelling.store import drop, labelled_by
from agentlog_query.labelling.tasks import TASK_NAMES, named_tasks
from agentlog_query.selection import Selection
from agentlog_query.usage.prices import Prices
from agentlog_writer.home import Home

_COUNTS = ("labelled", "pending", "to_send", "requests", "tokens_input", "tokens_output")
_NUMBER = click.IntRange(0, 10**9)


def _task_option(about: str, *, required: bool = False) -> options.Decorator:
    kind = click.Choice(TASK_NAMES)
    return click.option("--task", "tasks", type=kind, multiple=True, required=required, help=about)


def _job_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options of `_job`, except `--task`."""
    for decorate in (
        options.everywhere,
        click.option("--endpoint", metavar="URL", help="An OpenAI-compatible API, or `claude`."),
        click.option("--model", metavar="NAME", help="The model to label with."),
        click.option(
            "--sample", type=_NUMBER, metavar="N", help="Only a fixed sample of N records per task."
        ),
        click.option(
            "--limit", type=_NUMBER, metavar="N", help="Send at most N records per task; 0 for all."
        ),
        options.terms,
    ):
        function = decorate(function)
    return function


@contextmanager
def _job(home: Home, selection: Selection) -> Iterator[Job]:
    given = click.get_current_context().params
    model = choose_model(home, given["endpoint"], given["model"])
    with open_warehouse(selection.root, home) as warehouse:
        yield Job(warehouse, model, selection, given["tasks"], given["limit"], given["sample"])


_job_task_option = _task_option("Only this task, even where another model has done it.")


@click.group("labels", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """Have a model label what sessions were for, how they ended and how you reacted.

    \b
        agentlog labels plan
        agentlog labels run since:7d
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


command.command_class = options.Command


@command.command("plan")
@_job_task_option
@_job_options
@options.as_json
def plan_command(home: Home, selection: Selection, as_json: bool) -> None:
    """Count what a run would label, and estimate its tokens and cost; nothing is sent.

    \b
        agentlog labels plan
        agentlog labels plan since:30d --model claude-sonnet-4-5
    """
    with _job(home, selection) as job:
        plans = job.plan()
    output.print_rows(plans, as_json, _plan_lines(plans, job.model))
    for line in _skipped_lines(plans):
        output.note(line)


@command.command("preview")
@_task_option("The task to show.", required=True)
@click.option(
    "--batches", type=_NUMBER, default=1, metavar="N", help="Show N requests, not 1; 0 for all."
)
@_job_options
@options.as_json
def preview_command(home: Home, selection: Selection, batches: int, as_json: bool) -> None:
    """Print the exact text that a run would send; nothing is sent.

    \b
        agentlog labels preview --task session
    """
    with _job(home, selection) as job:
        plans = job.plan()
        for task, planned in zip(job.tasks, plans):
            questions = islice(job.questions(task, job.work(task)), batches or None)
            for number, question in enumerate(questions, 1):
                title, lines = f"{task.name} {number} of {planned.requests}", []
                for role, text in (("system", question.instructions), ("user", question.records)):
                    lines += [paint(f"--- {title}: {role} ---", dim=True), text]
                output.print_rows([{"task": task.name, **question._asdict()}], as_json, lines)
            if not planned.requests:
                output.note(f"{task.name}: nothing to send.")
            elif 0 < batches < planned.requests:
                output.note(f"{batches} of {planned.requests} requests; --batches 0 shows all.")
    for line in _skipped_lines(plans):
        output.note(line)


@command.command("run")
@_job_task_option
@_job_options
@options.yes
def run_command(home: Home, selection: Selection, yes: bool) -> None:
    """Send redacted excerpts to a model and store its labels; run it again to resume.

    \b
        agentlog labels run
        agentlog labels run --endpoint http://localhost:11434/v1 --model qwen3:8b
        agentlog labels run --task session --sample 50 --yes
    """
    with _job(home, selection) as job:
        plans = job.plan()
        if to_send := sum(planned.to_send for planned in plans):
            print_lines(_plan_lines(plans, job.model))
        print_lines(_skipped_lines(plans))
        sys.stdout.flush()
        if to_send and not yes:
            output.confirm(one_line(f"Send {count(to_send, 'excerpt')} to {_target(job.model)}?"))
        for name in ("SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, signal.default_int_handler)
        with progress_bar() as show:
            run = Run(job, plans, lambda now: show(now.task, now.done, now.planned))
            run.perform()
    print_lines(_run_lines(home, run, job.model))
    if run.outcome == "stopped":
        raise click.Abort
    if run.outcome != "ok":
        advice = f" ({run.reason}); try another model, or give it a larger context"
        raise click.ClickException(f"{run.outcome}: {run.error}{advice if run.reason else ''}")


@command.command("compare")
@click.argument("models", nargs=-1, metavar="[MODEL]...")
@_task_option("Only this task.")
@options.everywhere
@options.as_json
def compare_command(
    home: Home, selection: Selection, models: tuple[str, ...], tasks: tuple[str, ...], as_json: bool
) -> None:
    """Show how much models agree on the records that both labelled.

    \b
        agentlog labels compare
        agentlog labels compare claude-haiku-4-5 qwen3:8b --task session
    """
    with open_warehouse(selection.root, home) as warehouse:
        rows = compare(warehouse, named_tasks(tasks), models, selection)
    if not rows:
        output.note("No two models labelled the same records; see `agentlog labels run --task`.")
    else:
        output.print_rows(rows, as_json, _agreement_lines(rows))


@command.command("drop")
@options.terms
@click.option("--model", required=True, metavar="NAME", help="The model whose labels to remove.")
@_task_option("Only the labels of this task.")
@options.everywhere
@options.yes
def drop_command(
    home: Home, selection: Selection, model: str, tasks: tuple[str, ...], yes: bool
) -> None:
    """Remove one model's labels; getting them back takes another run.

    \b
        agentlog labels drop --model qwen3:8b --task session
    """
    with open_warehouse(selection.root, home) as warehouse:
        answers = labelled_by(warehouse, model, named_tasks(tasks), selection)
        place = "this repository" if selection.root else "all repositories"
        what = one_line(f"{count(len(answers), 'answer')} of {model} in {place}")
        if answers and not yes:
            output.confirm(f"Remove {what}?")
        drop(warehouse, model, answers)
    print_lines([f"Removed {what}."])


def _target(model: Model) -> str:
    return one_line(f"{model.name} {model.route}")


def _plan_lines(plans: Sequence[TaskPlan], model: Model) -> Iterator[str]:
    counts = [[getattr(plan, name) for name in _COUNTS] for plan in plans]
    costs = [plan.cost for plan in plans if plan.cost is not None]
    rows = [[plan.task, *row, money(plan.cost)] for plan, row in zip(plans, counts)]
    total = ["total", *map(sum, zip(*counts)), money(sum(costs) if costs else None)]
    headings = ["task", *(name.replace("_", " ") for name in _COUNTS), "est. cost"]
    yield from table_lines(headings, [*rows, total])
    yield f"Model: {_target(model)}. Tokens and cost are estimates."


def _skipped_lines(plans: Sequence[TaskPlan]) -> Iterator[str]:
    for plan in plans:
        if plan.no_output:
            yield (
                f"{plan.task}: {count(plan.no_output, 'failure')} cannot be explained, as tool"
                ' output was not logged; set "log_tool_results" to "failures" to log new ones.'
            )
        if plan.no_text:
            yield f"{plan.task}: {count(plan.no_text, 'record')} left out, with no logged prompt."
        if plan.active:
            yield f"{plan.task}: waiting for {count(plan.active, 'session')} to be idle an hour."


def _run_lines(home: Home, run: Run, model: Model) -> Iterator[str]:
    for progress in run.progress_by_task:
        if progress.planned:
            yield f"{progress.task}: labelled {progress.done:,} of {progress.planned:,}"
    if tokens := run.tokens_input + run.tokens_output:
        cost = Prices(home).estimate(model.name, run.tokens_input, run.tokens_output)
        yield f"Used {count(tokens, 'token')} ({money(cost)})."
    left = sum(progress.planned - progress.done for progress in run.progress_by_task)
    if run.outcome != "ok":
        if any(progress.done for progress in run.progress_by_task):
            yield "These labels are kept. Run the same command again to continue."
    elif left:
        yield f"{count(left, 'record')} got no valid answer; the next run tries again."
        if run.reason:
            yield one_line(f"The last reason: {run.reason}")
    elif not any(progress.planned for progress in run.progress_by_task):
        yield "Nothing to label."


def _agreement_lines(rows: Sequence[Agreement]) -> Iterator[str]:
    yield from table_lines(Agreement._fields[:-1], [row[:-1] for row in rows])
    for row in rows:
        if row.disagreements:
            yield from ("", paint(f"{row.task} {row.field}", "yellow"))
            yield from table_lines((row.first, row.second, "records"), row.disagreements)
