"""A mapping's `schedule` as an Airflow timetable, and the asset that each source updates."""

from collections.abc import Mapping as Lookup
from typing import Any

from airflow import sdk
from airflow.sdk import Asset, AssetAny, CronTriggerTimetable

from freshgraph.config.mapping import AssetSchedule, Mapping

PREFIX = "freshgraph_"
ALL_BUT_BACKFILL = ("scheduled", "manual", "operator_triggered", "asset_triggered", "asset_materialization")


def source_asset(source: str) -> Asset:
    """Updated whenever a run of this source has reached every target."""
    return Asset(name=PREFIX + source)


def sweep_asset() -> Asset:
    """Updated once for each source that has been swept, at any cadence. No source can have this name."""
    return Asset(name=PREFIX + "reconcile")


def cron_timetable(cron: str) -> CronTriggerTimetable:
    """Named outright, because what a bare cron string means depends on the deployment's settings."""
    return CronTriggerTimetable(cron, timezone="UTC", run_immediately=True)


def timetable(schedule: str | AssetSchedule) -> Any:
    if isinstance(schedule, str):
        return None if schedule == "manual" else cron_timetable(schedule)
    # References, since declaring an asset again would clash with its producer's name or URI.
    any_asset = AssetAny(
        *(
            Asset.ref(uri=Asset(uri=asset).uri) if "://" in asset else Asset.ref(name=asset)
            for asset in dict.fromkeys(schedule.asset)
        )
    )
    # One run reads all that is new. Airflow 3.3 always merges waiting events; later ones must be asked to.
    if hasattr(sdk, "AssetTriggeredTimetable"):
        return sdk.AssetTriggeredTimetable(assets=any_asset, batch_asset_events=True)
    return any_asset


def triggers_itself(source: str, mappings: Lookup[str, Mapping]) -> bool:
    """Whether the source waits for its own asset, directly or through others, and so would never rest."""
    seen: set[str] = set()
    waiting = [source]
    while waiting:
        mapping = mappings.get(waiting.pop())
        if mapping and isinstance(mapping.schedule, AssetSchedule):
            upstream = {name.removeprefix(PREFIX) for name in mapping.schedule.asset if name.startswith(PREFIX)}
            waiting += upstream - seen
            seen |= upstream
    return source in seen
