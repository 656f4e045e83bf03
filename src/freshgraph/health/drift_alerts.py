"""The alerts that a sweep raises and resolves, in words for someone just woken."""

from datetime import UTC, datetime

from freshgraph.config.alerts import AlertSettings
from freshgraph.config.mapping import Mapping
from freshgraph.health.trend import Point, Rise, find_rise
from freshgraph.ledger.alerts import fire, open_alert, resolve
from freshgraph.ledger.health import Health, Sweep, Trouble
from freshgraph.results import DRIFT

_WHAT = {
    "missing_in_graph": "Records missing from the graph",
    "missing_in_source": "Records that are gone from the source but still in the graph",
    "different": "Records that differ between source and graph",
}
_WATERMARK_CAUSES = {
    "missing_in_graph": "Rows arrive stamped further back than the lookback reaches, so regular runs pass them by.",
    "missing_in_source": "Rows are deleted outright in the source, which a watermark cannot see.",
    "different": "Rows are updated without {column} moving, so regular runs do not read them again.",
}


def judge_sweep(health: Health, mapping: Mapping, settings: AlertSettings, sweep: Sweep) -> None:
    """`sweep` is the last in `health`."""
    source, target = mapping.source_name, sweep.target
    failing = open_alert(health, "sweep_failed", target)
    if sweep.error:
        if failing:
            failing.trouble = _failure(source, sweep)
        else:
            fire(health, source, "sweep_failed", target, _failure(source, sweep), sweep.at)
        return
    if sweep.of_the_past:
        return
    if failing:
        resolve(failing, sweep.at, "A sweep read both sides whole.")
    # One that is dated in the future must not put every real sweep out of order.
    horizon = max(sweep.at, datetime.now(UTC))
    sweeps = [each for each in health.series(target) if each.at <= horizon]
    if not sweeps or sweeps[-1] is not sweep:
        return
    for kind in DRIFT:
        value = sweep.alerting[kind]
        if alert := open_alert(health, kind, target):
            if value <= (alert.trouble.band or 0):
                resolve(alert, sweep.at, f"The count is back at {value:,}.")
            else:
                alert.swept.append(sweep.id)
                alert.trouble.value, alert.trouble.samples = value, sweep.samples[kind]
        elif rise := find_rise(_baseline(health, sweeps, kind, target), settings):
            fire(health, source, kind, target, _trouble(mapping, kind, sweep, rise), sweep.at)
            health.alerts[-1].swept.append(sweep.id)


def _baseline(health: Health, sweeps: list[Sweep], kind: str, target: str) -> list[Point]:
    """Sweeps since a level was last accepted, less those that an alert called abnormal."""
    alerts = health.alerts_of(kind, target)
    first = max((each.swept[-1] for each in alerts if each.accepted), default=0)
    abnormal = {sweep for each in alerts for sweep in each.swept} - {first}
    return [(s.at, s.alerting[kind]) for s in sweeps if s.id >= first and s.id not in abnormal]


def _trouble(mapping: Mapping, kind: str, sweep: Sweep, rise: Rise) -> Trouble:
    source, value = mapping.source_name, sweep.alerting[kind]
    if sweep.store_side.get(kind, 0) * 2 > value:
        cause = f"The ledger has these records right: something else wrote to {sweep.target}, or it lost data."
    elif mapping.extract.mode == "cdc":
        cause = "Changes do not reach the stream, or its files are not delivered: look for a stopped connector."
    elif mapping.extract.mode == "watermark":
        cause = _WATERMARK_CAUSES[kind].format(column=mapping.extract.watermark_column)
    else:
        cause = "The source has changed, and its DAG has not loaded a snapshot on schedule."
    if kind == "missing_in_graph":
        next_step = f"Look at the records, then mend them with `freshgraph reconcile {source} --repair`."
    else:
        next_step = (
            f"Look at the records, then approve those that are right: `freshgraph review list --source {source}`."
        )
    return Trouble(
        summary=f"{_WHAT[kind]} {'jumped' if rise.sudden else 'climbed'} from {rise.level:,.0f} to {value:,} "
        f"since {rise.since:%Y-%m-%d} (+{rise.per_day:,.1f} a day). The source has {sweep.records:,}.",
        cause=cause,
        next_step=next_step,
        samples=sweep.samples[kind],
        value=value,
        band=rise.band,
        per_day=rise.per_day,
    )


def _failure(source: str, sweep: Sweep) -> Trouble:
    return Trouble(
        summary=f"The sweep against {sweep.target} failed, so drift is not being measured.",
        cause=sweep.error or "",
        next_step=f"Mend that, then run `freshgraph reconcile {source}` or clear the task.",
    )
