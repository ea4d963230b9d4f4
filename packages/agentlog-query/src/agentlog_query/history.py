"""`History`: the questions that commands, the web page and the MCP server ask.

>>> with History.as_indexed(home) as history:
...     session_id = history.find_session("def456ab")
...     entries = list(history.conversation(session_id))

Each question is a function of this package with the warehouse filled in as its first argument, and
is documented there. Its module is imported when it is first asked, so that a command loads only
what it needs. Arguments and answers are plain values: none holds a connection or a piece of SQL,
apart from the SQL that the user asks to run or see.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from agentlog_query.warehouse import Warehouse
from agentlog_writer.home import Home


class _LazyName:
    """Stands in for a dotted name such as `a.b.c`, and imports `a.b` only once `c` is called."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> _LazyName:
        # Tools such as `help` probe for names like `__wrapped__`.
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return _LazyName(f"{self._name}.{attribute}")

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        module, _, function = self._name.rpartition(".")
        return getattr(import_module(module), function)(*arguments, **keywords)


if TYPE_CHECKING:
    from typing_extensions import Concatenate, ParamSpec

    import agentlog_query.briefing.collecting
    import agentlog_query.changed_files
    import agentlog_query.conversation
    import agentlog_query.people
    import agentlog_query.projects
    import agentlog_query.provenance.agent_trace
    import agentlog_query.provenance.authorship
    import agentlog_query.provenance.blame
    import agentlog_query.provenance.file_filter
    import agentlog_query.provenance.logged
    import agentlog_query.provenance.why
    import agentlog_query.recalling.answers
    import agentlog_query.reports.catalog
    import agentlog_query.reports.listings
    import agentlog_query.reports.session_tree
    import agentlog_query.reports.timeline
    import agentlog_query.reports.user_sql
    import agentlog_query.scoping.suggestions
    import agentlog_query.search
    import agentlog_query.sessions
    import agentlog_query.sharing
    import agentlog_query.sqlite.export
    import agentlog_query.sqlite.schema
    import agentlog_query.sqlite.storage
    import agentlog_query.sqlite.watching
    import agentlog_query.usage.totals

    P = ParamSpec("P")
    R = TypeVar("R")
else:
    agentlog_query = _LazyName("agentlog_query")


def _question(
    function: Callable[Concatenate[Warehouse, P], R],
) -> Callable[Concatenate[History, P], R]:
    def ask(history: History, /, *arguments: P.args, **keywords: P.kwargs) -> R:
        history._warehouse = history._warehouse or history._connect()
        return function(history._warehouse, *arguments, **keywords)

    return ask


class History:
    """Everything that was logged. `connect` is called when the first question is asked."""

    def __init__(self, home: Home, connect: Callable[[], Warehouse]) -> None:
        self.home = home
        self._connect = connect
        self._warehouse: Warehouse | None = None

    @classmethod
    def as_indexed(cls, home: Home) -> History:
        """Return the history as it stands, without looking for new records."""
        return cls(home, lambda: Warehouse(home))

    def __enter__(self) -> History:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._warehouse:
            self._warehouse.__exit__(*exception)

    def close(self) -> None:
        self.__exit__(None, None, None)

    # Which sessions are there?
    sessions = _question(agentlog_query.sessions.list_sessions)
    session_ids = _question(agentlog_query.sessions.session_ids)
    session_spans = _question(agentlog_query.sessions.session_spans)
    message_times = _question(agentlog_query.sessions.message_times)
    suggest_filter = _question(agentlog_query.scoping.suggestions.suggest_filter)

    # Who ran them?
    people = _question(agentlog_query.people.people_to_show)

    # Which projects are there, and which folders are theirs?
    recent_projects = _question(agentlog_query.projects.recent_projects)
    project_at = _question(agentlog_query.projects.project_at)
    project_named = _question(agentlog_query.projects.project_named)
    checkouts_of = _question(agentlog_query.projects.checkouts_of)
    linked_folders = _question(agentlog_query.projects.linked_folders)
    unlinked_folders = _question(agentlog_query.projects.unlinked_folders)

    # Which session is meant?
    find_session = _question(agentlog_query.sessions.find_session)
    find_session_within = _question(agentlog_query.sessions.find_session_within)
    names_session = _question(agentlog_query.sessions.names_session)
    short_ids = _question(agentlog_query.sessions.short_ids)
    top_session = _question(agentlog_query.sessions.top_session)
    with_subagents = _question(agentlog_query.sessions.with_subagents)

    # What did one session do?
    session = _question(agentlog_query.sessions.describe_session)
    session_setup = _question(agentlog_query.sessions.session_setup)
    copied_from = _question(agentlog_query.sessions.copied_from)
    turns = _question(agentlog_query.reports.timeline.outline_turns)
    context_split = _question(agentlog_query.reports.timeline.context_split)
    timeline = _question(agentlog_query.reports.timeline.read_timeline)
    tree = _question(agentlog_query.reports.session_tree.session_tree)

    # What was said in it?
    conversation = _question(agentlog_query.conversation.read_conversation)
    conversation_chunk = _question(agentlog_query.conversation.read_chunk)
    count_turns = _question(agentlog_query.conversation.count_turns)
    count_positions = _question(agentlog_query.conversation.count_positions)
    find_positions = _question(agentlog_query.conversation.find_positions)
    records = _question(agentlog_query.sqlite.export.logged_records)
    labels_record = _question(agentlog_query.sqlite.export.labels_record)
    brief = _question(agentlog_query.briefing.collecting.collect_brief)
    masker = _question(agentlog_query.sharing.Masker)

    # Where do these words occur?
    search = _question(agentlog_query.search.search)
    suggest_query = _question(agentlog_query.search.suggest_query)

    # Which sessions answer this question?
    recall = _question(agentlog_query.recalling.answers.recall)

    # What did it cost?
    usage = _question(agentlog_query.usage.totals.usage_by)
    session_usage = _question(agentlog_query.usage.totals.session_usage)

    # Which files changed, and why?
    changed_files = _question(agentlog_query.changed_files.list_changed_files)
    current_names = _question(agentlog_query.provenance.file_filter.current_names)
    logged_changes = _question(agentlog_query.provenance.logged.logged_changes)
    has_logged_change = _question(agentlog_query.provenance.logged.has_logged_change)
    prompt_before_change = _question(agentlog_query.provenance.logged.prompt_before_change)
    why = _question(agentlog_query.provenance.why.explain)
    blame = _question(agentlog_query.provenance.blame.blame)
    path_summary = _question(agentlog_query.provenance.authorship.summarise_path)
    commits_summary = _question(agentlog_query.provenance.authorship.summarise_commits)
    agent_trace = _question(agentlog_query.provenance.agent_trace.trace_records)

    # What do the figures say?
    report = _question(agentlog_query.reports.catalog.run_report)
    counted = _question(agentlog_query.reports.listings.list_counted)
    report_sql = _question(agentlog_query.reports.catalog.report_sql)
    calls = _question(agentlog_query.reports.listings.list_calls)
    stats = _question(agentlog_query.sqlite.storage.storage_stats)
    sql = _question(agentlog_query.reports.user_sql.run_sql)
    schema_text = staticmethod(agentlog_query.sqlite.schema.schema_text)

    # What has a model labelled?
    has_model_labels = _question(agentlog_query.reports.listings.has_model_labels)
    session_labels = _question(agentlog_query.sessions.session_labels)
    labelled_messages = _question(agentlog_query.reports.listings.labelled_messages)
    label_runs = _question(agentlog_query.reports.listings.label_runs)

    # For a program that keeps running.
    last_erasure = _question(agentlog_query.sqlite.watching.last_erasure)
    revision = _question(agentlog_query.sqlite.watching.current_revision)
    cancellable = _question(agentlog_query.sqlite.watching.cancellable)
