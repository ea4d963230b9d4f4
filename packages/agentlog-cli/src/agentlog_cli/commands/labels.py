from __future__ import annotations

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from agentlog_cli import output
from agentlog_cli.filter_command import FilterCommand, filter_argument, typed_selection
from agentlog_cli.operations.reading import current_root, open_warehouse
from agentlog_cli.options import Decorator, confirm, global_option, json_option, yes_option
from agentlog_cli.output import count, one_line
from agentlog_cli.progress import progress_bar
from agentlog_query.labelling.tasks import TASK_NAMES, named_tasks
from agentlog_writer.home import Home

if TYPE_CHECKING:
    from agentlog_query.labelling.job import Job
    from agentlog_query.labelling.run import TaskProgress

_NUMBER = click.IntRange(0, 10**9)


def _task_option(about: str, *, required: bool = False) -> Decorator:
    kind = click.Choice(TASK_NAMES)
    return click.option("--task", "tasks", type=kind, multiple=True, required=required, help=about)


def _job_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the arguments of `_job`, except `tasks`."""
    for decorate in (
        global_option,
        click.option("--endpoint", metavar="URL", help="An OpenAI-compatible API, or `claude`."),
        click.option("--model", metavar="NAME", help="The model to label with."),
        click.option(
            "--sample", type=_NUMBER, metavar="N", help="Only a fixed sample of N records per task."
        ),
        click.option(
            "--limit", type=_NUMBER, metavar="N", help="Send at most N records per task; 0 for all."
        ),
        filter_argument,
    ):
        function = decorate(function)
    return function


@contextmanager
def _job(
    home: Home,
    terms: tuple[str, ...],
    tasks: tuple[str, ...],
    limit: int | None,
    sample: int | None,
    model: str | None,
    endpoint: str | None,
    everywhere: bool,
) -> Iterator[Job]:
    from agentlog_query.labelling.job import Job
    from agentlog_query.labelling.settings import choose_model

    root, chosen = current_root(home, everywhere), choose_model(home, endpoint, model)
    selection = typed_selection(root, terms)
    with open_warehouse(root, home) as warehouse:
        yield Job(warehouse, chosen, selection, tasks, limit, sample)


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


@command.command("plan", cls=FilterCommand)
@_job_task_option
@_job_options
@json_option
@click.pass_obj
def plan_command(home: Home, /, as_json: bool, **options: Any) -> None:
    """Count what a run would label, and estimate its tokens and cost; nothing is sent.

    \b
        agentlog labels plan
        agentlog labels plan since:30d --model claude-sonnet-4-5
    """
    from agentlog_cli.render import labels as render

    with _job(home, **options) as job:
        plans = job.plan()
    if as_json:
        output.print_json(map(output.as_json, plans))
    else:
        render.print_plan(plans, job.model)
    for line in render.skipped_lines(plans):
        output.note(line)


@command.command("preview", cls=FilterCommand)
@_task_option("The task to show.", required=True)
@click.option(
    "--batches", type=_NUMBER, default=1, metavar="N", help="Show N requests, not 1; 0 for all."
)
@_job_options
@json_option
@click.pass_obj
def preview_command(home: Home, /, batches: int, as_json: bool, **options: Any) -> None:
    """Print the exact text that a run would send; nothing is sent.

    \b
        agentlog labels preview --task session
    """
    from agentlog_cli.render import labels as render

    with _job(home, **options) as job:
        plans = job.plan()
        for task, planned in zip(job.tasks, plans):
            questions = islice(job.questions(task, job.work(task)), batches or None)
            for number, question in enumerate(questions, 1):
                if as_json:
                    output.print_json([{"task": task.name, **question._asdict()}])
                else:
                    render.print_question(question, f"{task.name} {number} of {planned.requests}")
            if not planned.requests:
                output.note(f"{task.name}: nothing to send.")
            elif 0 < batches < planned.requests:
                output.note(f"{batches} of {planned.requests} requests; --batches 0 shows all.")
    for line in render.skipped_lines(plans):
        output.note(line)


@command.command("run", cls=FilterCommand)
@_job_task_option
@_job_options
@yes_option
@click.pass_obj
def run_command(home: Home, /, yes: bool, **options: Any) -> None:
    """Send redacted excerpts to a model and store its labels; run it again to resume.

    \b
        agentlog labels run
        agentlog labels run --endpoint http://localhost:11434/v1 --model qwen3:8b
        agentlog labels run --task session --sample 50 --yes
    """
    from agentlog_cli.render import labels as render
    from agentlog_query.labelling.run import Run

    with _job(home, **options) as job:
        plans = job.plan()
        if to_send := sum(planned.to_send for planned in plans):
            render.print_plan(plans, job.model)
        output.print_lines(render.skipped_lines(plans))
        sys.stdout.flush()
        if to_send and not yes:
            confirm(one_line(f"Send {count(to_send, 'excerpt')} to {render.target(job.model)}?"))
        for name in ("SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, signal.default_int_handler)
        with _task_bars() as show:
            run = Run(job, plans, show)
            run.perform()
    output.print_lines(render.run_lines(home, run, job.model))
    if run.outcome == "stopped":
        raise click.Abort
    if run.outcome != "ok":
        raise click.ClickException(render.failure_line(run))


@contextmanager
def _task_bars() -> Iterator[Callable[[TaskProgress], None]]:
    with ExitStack() as stack:
        bars: dict[str, Callable[[int, int], None]] = {}

        def show(progress: TaskProgress) -> None:
            if progress.task not in bars:
                stack.close()
                bars[progress.task] = stack.enter_context(progress_bar(progress.task))
            bars[progress.task](progress.done, progress.planned)

        yield show


@command.command("compare")
@click.argument("models", nargs=-1, metavar="[MODEL]...")
@_task_option("Only this task.")
@global_option
@json_option
@click.pass_obj
def compare_command(
    home: Home, models: tuple[str, ...], tasks: tuple[str, ...], everywhere: bool, as_json: bool
) -> None:
    """Show how much models agree on the records that both labelled.

    \b
        agentlog labels compare
        agentlog labels compare claude-haiku-4-5 qwen3:8b --task session
    """
    from agentlog_cli.render.labels import print_agreements
    from agentlog_query.labelling.compare import compare

    root = current_root(home, everywhere)
    with open_warehouse(root, home) as warehouse:
        rows = compare(warehouse, named_tasks(tasks), models, typed_selection(root, ()))
    if not rows:
        output.note("No two models labelled the same records; see `agentlog labels run --task`.")
    elif as_json:
        output.print_json(map(output.as_json, rows))
    else:
        print_agreements(rows)


@command.command("drop", cls=FilterCommand)
@filter_argument
@click.option("--model", required=True, metavar="NAME", help="The model whose labels to remove.")
@_task_option("Only the labels of this task.")
@global_option
@yes_option
@click.pass_obj
def drop_command(
    home: Home,
    terms: tuple[str, ...],
    model: str,
    tasks: tuple[str, ...],
    everywhere: bool,
    yes: bool,
) -> None:
    """Remove one model's labels; getting them back takes another run.

    \b
        agentlog labels drop --model qwen3:8b --task session
    """
    from agentlog_query.labelling.store import drop, labelled_by

    root = current_root(home, everywhere)
    with open_warehouse(root, home) as warehouse:
        answers = labelled_by(warehouse, model, named_tasks(tasks), typed_selection(root, terms))
        place = "this repository" if root else "all repositories"
        what = one_line(f"{count(len(answers), 'answer')} of {model} in {place}")
        if answers and not yes:
            confirm(f"Remove {what}?")
        drop(warehouse, model, answers)
    output.print_lines([f"Removed {what}."])
