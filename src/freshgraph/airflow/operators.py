"""The tasks. Each is one call to `freshgraph.Project`, and passes on ids and counts, never rows.

None has template fields, so no text from a mapping is ever rendered by Jinja.
"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from freshgraph.airflow.runs import reading_for
from freshgraph.airflow.schedules import source_asset
from freshgraph.airflow.triggers import BulkLoadTrigger
from freshgraph.config.project import load_project
from freshgraph.errors import FreshgraphError, LoadPending, MissingFile, TransientError
from freshgraph.results import SourceCounts

if TYPE_CHECKING:
    from freshgraph.airflow.lineage import Lineage
    from freshgraph.api.project import Project

EXTRACT = "extract"
QUADIFY = "quadify"


class ProjectOperator(BaseOperator):
    """Opens the project, and retries only the faults that can pass."""

    def __init__(self, *, root: Path, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.root = root

    def work(self, project: Project, context: Context) -> Any:
        raise NotImplementedError

    def execute(self, context: Context) -> Any:
        # Imported here, so that parsing a DAG file loads no engine.
        from freshgraph.api.project import Project

        try:
            return self.work(Project(self.root), context)
        except TransientError:
            raise
        except FreshgraphError as error:
            raise AirflowFailException(str(error)) from None

    def lineage(self) -> Lineage:
        from freshgraph.airflow.lineage import Lineage

        return Lineage(load_project(self.root))


class SourceOperator(ProjectOperator):
    def __init__(self, *, source: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.source = source


class ExtractOperator(SourceOperator):
    """Reads the source into a batch, and returns the batch's id."""

    def __init__(self, *, cron: str | None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cron = cron

    def work(self, project: Project, context: Context) -> str:
        run = context["dag_run"]
        backfill = run.run_type == "backfill"
        reading = reading_for(
            backfill=backfill,
            cron=self.cron,
            logical_date=run.logical_date,
            run_after=run.run_after,
            date_param=(run.conf or {}).get("date"),
        )
        if reading.window:
            self.log.info("Reading the past: %s up to %s.", reading.window.start, reading.window.end)
        else:
            self.log.info("A regular run, for %s.", reading.day)
        try:
            return project.extract(self.source, reading.day, window=reading.window)
        except MissingFile as error:
            if backfill:
                raise AirflowSkipException(str(error)) from None
            raise

    def get_openlineage_facets_on_start(self) -> Any:
        return self.lineage().extract(self.source)


class QuadifyOperator(SourceOperator):
    """Commits the batch to the ledger, and returns the generation and the counts."""

    def work(self, project: Project, context: Context) -> dict[str, int]:
        result = project.quadify(self.source, _returned_by(EXTRACT, context))
        counts = asdict(result.sources.get(self.source, SourceCounts()))
        summary = {"generation": result.generation, "added": result.added, "removed": result.removed, **counts}
        self.log.info("Committed: %s.", ", ".join(f"{name} {number:,}" for name, number in summary.items()))
        return summary

    def get_openlineage_facets_on_start(self) -> Any:
        return self.lineage().quadify(self.source)


class TargetOperator(ProjectOperator):
    """Catches one target up with the ledger, whichever sources the waiting generations came from."""

    def __init__(self, *, target: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.target = target

    def load(self, project: Project) -> dict[str, Any]:
        result = project.load(self.target, wait=False)
        change = f"{result.added:,} added, {result.removed:,} removed"
        self.log.info("%s is at generation %d: %s.", self.target, result.generation, change)
        return asdict(result)

    def get_openlineage_facets_on_start(self) -> Any:
        return self.lineage().load(self.target)


class LoadOperator(TargetOperator):
    """Loads after a source's run, and defers while a bulk load is under way."""

    def __init__(self, *, source: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.source = source

    def work(self, project: Project, context: Context) -> dict[str, Any]:
        try:
            result = self.load(project)
        except LoadPending as pending:
            self.log.info("%s", pending)
            self.defer(trigger=BulkLoadTrigger(**pending.job), method_name="carry_on")
        if self.outlets:
            _describe_update(self.source, context)
        return result

    def carry_on(self, context: Context, event: object = None) -> Any:
        """Where the load stands is in the ledger's storage, so this is the same as starting."""
        return self.execute(context)


class AnnounceOperator(BaseOperator):
    """Updates the source's asset where no single load is the last."""

    def __init__(self, *, source: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.source = source

    def execute(self, context: Context) -> None:
        _describe_update(self.source, context)


class ProblemsOperator(BaseOperator):
    """Fails with what is wrong in the config."""

    def __init__(self, *, problems: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.problems = problems

    def execute(self, context: Context) -> None:
        raise AirflowFailException(self.problems)


def _describe_update(source: str, context: Context) -> None:
    context["outlet_events"][source_asset(source)].extra = _returned_by(QUADIFY, context)


def _returned_by(task_id: str, context: Context) -> Any:
    value = context["ti"].xcom_pull(task_ids=task_id)
    if value is None:
        raise AirflowFailException(f'"{task_id}" left no result in this run. Clear it and the tasks after it.')
    return value
