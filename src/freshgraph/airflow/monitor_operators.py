"""The tasks that watch the graph: sweeps, health checks, notices and upkeep."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowSkipException

from freshgraph.airflow import metrics
from freshgraph.airflow.operators import ProjectOperator, SourceOperator, TargetOperator
from freshgraph.airflow.runs import day_param
from freshgraph.airflow.schedules import sweep_asset
from freshgraph.errors import FreshgraphError, LoadPending, SourceError, TransientError, UsageError
from freshgraph.results import SweepCounts

if TYPE_CHECKING:
    from freshgraph.api.health import SweepResult
    from freshgraph.api.project import Project
    from freshgraph.ledger.health import Alert


class SweepOperator(SourceOperator):
    """Compares one source with every target, and returns the counts."""

    def work(self, project: Project, context: Context) -> dict[str, Any]:
        run = context["dag_run"]
        asked = run.conf or {}
        day, repair = day_param(asked.get("date")), asked.get("repair", False)
        if not isinstance(repair, bool):
            raise UsageError(f'The "repair" parameter is "{repair}". Give true or false, without quotes.')
        if run.run_type == "scheduled" and not project.ledger.state(project.ledger.head(), self.source).rendering:
            # Its own DAG may still be paused, and then nobody expects the source to be read.
            raise AirflowSkipException(f"{self.source} has never been loaded, so there is nothing to compare.")
        counts: dict[str, dict[str, int]] = {}
        repaired, errors = 0, []
        for target in project.config.settings.targets:
            result: SweepResult | None
            try:
                result = project.reconcile([self.source], date=day, target=target, repair=repair)
            except Exception as error:
                self.log.error("%s against %s failed: %s", self.source, target, error)
                errors.append(error)
                # The sweep itself may have ended, and only its repair have failed.
                result = error.result if isinstance(error, FreshgraphError) else None
            if result and self.source in result.sources:
                counts[target] = self._published(target, result.sources[self.source])
                repaired += result.repaired
        if repaired:
            self.log.info("Repaired %d record(s) that were missing from the graph.", repaired)
        alerts = [alert for alert in project.alerts() if alert.source == self.source]
        _log_alerts(self, alerts)
        if errors:
            # One fault that can pass makes a retry worth it.
            raise min(errors, key=lambda e: isinstance(e, FreshgraphError) and not isinstance(e, TransientError))
        summary = {"source": self.source, "targets": counts, "repaired": repaired, "alerts": [a.id for a in alerts]}
        context["outlet_events"][sweep_asset()].extra = summary  # type: ignore[assignment]
        return summary

    def get_openlineage_facets_on_start(self) -> Any:
        return self.lineage().sweep(self.source)

    def _published(self, target: str, counts: SweepCounts) -> dict[str, int]:
        spelled = ", ".join(f"{name} {records:,}" for name, records in asdict(counts).items())
        self.log.info("%s against %s: %s.", self.source, target, spelled)
        metrics.publish_sweep(self.source, target, counts)
        return asdict(counts)


class CatchUpOperator(TargetOperator):
    """Loads what no source's run got into the target, or what the store has lost."""

    def work(self, project: Project, context: Context) -> dict[str, Any]:
        if not project.ledger.head().published:
            raise AirflowSkipException("The ledger holds nothing to load yet.")
        try:
            loaded = self.load(project)
        except LoadPending as pending:
            # Waiting would hold up the checks, and the next run is soon.
            raise AirflowSkipException(str(pending)) from None
        _resume_erasures(self, project)
        return loaded


class CheckOperator(ProjectOperator):
    """Fires and resolves the alerts that need no sweep, and returns the ids of all that are open."""

    def work(self, project: Project, context: Context) -> list[str]:
        alerts = project.check_health()
        metrics.publish_status(project.status())
        _log_alerts(self, alerts)
        return [alert.id for alert in alerts]


class NotifyOperator(ProjectOperator):
    """Delivers every notice that is due, and returns how many it sent."""

    def work(self, project: Project, context: Context) -> int:
        # Imported here, since it brings the engine with it.
        from freshgraph.airflow.notifiers import send

        sent = project.notify(lambda notifier, notice: send(notifier, notice, context))
        self.log.info("Sent %d notice(s).", sent)
        return sent


class MaintainOperator(ProjectOperator):
    def work(self, project: Project, context: Context) -> dict[str, Any]:
        _resume_erasures(self, project)
        done = project.maintain()
        self.log.info(
            "Checkpointed %s; expired %d batch(es); removed %d file(s).",
            ", ".join(done.checkpointed) or "nothing",
            done.batches_expired,
            done.files_removed,
        )
        return asdict(done)


class CatalogOperator(ProjectOperator):
    def work(self, project: Project, context: Context) -> dict[str, int]:
        done = project.catalog(due=context["dag_run"].run_type == "scheduled")
        for name, each in done.partitions.items():
            self.log.info("%s: %d concepts, %d regenerated.", name, each.concepts, len(each.regenerated))
        if done.failed:
            raise SourceError("\n".join(["The rest of the catalog was published.", *done.failed]))
        return {"generation": done.generation, "asked": done.asked}


def _resume_erasures(task: ProjectOperator, project: Project) -> None:
    """A target that is still down has a failing task of its own."""
    try:
        project.resume_erasures()
    except TransientError as error:
        task.log.warning("%s", error)


def _log_alerts(task: ProjectOperator, alerts: Sequence[Alert]) -> None:
    for alert in alerts:
        task.log.warning(
            "Alert %s (%s %s, %s): %s", alert.id, alert.source, alert.kind, alert.state, alert.trouble.summary
        )
    if not alerts:
        task.log.info("No alert is open.")
