"""Plans, runs and comparisons of model labelling, as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from agentlog_cli.output import count, one_line, paint, print_lines, print_table
from agentlog_cli.render.figures import money
from agentlog_query.labelling.compare import Agreement
from agentlog_query.labelling.job import TaskPlan
from agentlog_query.labelling.model import Model
from agentlog_query.labelling.protocol import Question
from agentlog_query.labelling.run import Run
from agentlog_query.usage.prices import Prices
from agentlog_writer.home import Home

_COUNTS = ("labelled", "pending", "to_send", "requests", "tokens_input", "tokens_output")


def target(model: Model) -> str:
    return one_line(f"{model.name} {model.route}")


def print_plan(plans: Sequence[TaskPlan], model: Model) -> None:
    counts = [[getattr(plan, name) for name in _COUNTS] for plan in plans]
    costs = [plan.cost for plan in plans if plan.cost is not None]
    rows = [[plan.task, *row, money(plan.cost)] for plan, row in zip(plans, counts)]
    total = ["total", *map(sum, zip(*counts)), money(sum(costs) if costs else None)]
    headings = ["task", *(name.replace("_", " ") for name in _COUNTS), "est. cost"]
    print_table(headings, [*rows, total])
    print_lines([f"Model: {target(model)}. Tokens and cost are estimates."])


def skipped_lines(plans: Sequence[TaskPlan]) -> Iterator[str]:
    for plan in plans:
        if plan.no_output:
            yield (
                f"{plan.task}: {count(plan.no_output, 'failure')} cannot be explained, as tool"
                ' output was not logged; set "log_tool_results" to log it from now on.'
            )
        if plan.no_text:
            yield f"{plan.task}: {count(plan.no_text, 'record')} left out, with no logged prompt."
        if plan.active:
            yield f"{plan.task}: waiting for {count(plan.active, 'session')} to be idle an hour."


def print_question(question: Question, title: str) -> None:
    for role, text in (("system", question.instructions), ("user", question.records)):
        print_lines([paint(f"--- {title}: {role} ---", dim=True), text])


def run_lines(home: Home, run: Run, model: Model) -> Iterator[str]:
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


def failure_line(run: Run) -> str:
    advice = f" ({run.reason}); try another model, or give it a larger context"
    return one_line(f"{run.outcome}: {run.error}{advice if run.reason else ''}")


def print_agreements(rows: Sequence[Agreement]) -> None:
    print_table(Agreement._fields[:-1], [row[:-1] for row in rows])
    for row in rows:
        if row.disagreements:
            print_lines(["", paint(f"{row.task} {row.field}", "yellow")])
            print_table((row.first, row.second, "records"), row.disagreements)
