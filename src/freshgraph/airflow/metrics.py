"""Sweeps and freshness as Airflow gauges, which go wherever its `[metrics]` settings send them."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from airflow.sdk.configuration import conf
from airflow.sdk.observability import stats

from freshgraph.results import SweepCounts

if TYPE_CHECKING:
    from freshgraph.health.status import Status


def publish_sweep(source: str, target: str, counts: SweepCounts) -> None:
    for name, records in asdict(counts).items():
        _gauge(f"sweep.{name}", records, source=source, target=target)


def publish_status(status: Status) -> None:
    for source, each in status.sources.items():
        for name in ("p50", "p95", "worst", "target"):
            _gauge(f"freshness.{name}_seconds", getattr(each.freshness, name), source=source)
        _gauge("open_alerts", sum(alert.source == source for alert in status.alerts), source=source)
        _gauge("open_reviews", sum(each.open_reviews.values()), source=source)
    for target, loaded in status.targets.items():
        _gauge("target.generations_behind", loaded.behind, target=target)
        _gauge("target.lag_seconds", loaded.lag, target=target)


def _gauge(name: str, value: float | None, **tags: str) -> None:
    # What was not measured is not zero.
    if value is not None:
        stats.gauge(".".join(["freshgraph", name, *(tags.values() if _drops_tags() else ())]), value, tags=tags)


def _drops_tags() -> bool:
    """Plain StatsD does, and one source's gauge would overwrite another's."""
    on, datadog, influxdb = (
        conf.getboolean("metrics", f"statsd_{key}") for key in ("on", "datadog_enabled", "influxdb_enabled")
    )
    return on and not (datadog or influxdb)
