"""Mends what the last sweep found, through the ledger like any other change."""

from decimal import Decimal

from freshgraph.commit.applied import Applied
from freshgraph.commit.apply import within_shapes
from freshgraph.commit.faults import review_faults
from freshgraph.commit.publish import publish
from freshgraph.commit.taking import use_no_rows
from freshgraph.compiler.cells import cell_columns
from freshgraph.compiler.eras import era_offset, in_era
from freshgraph.compiler.keys import VERSION_LIMIT
from freshgraph.compiler.rendering import Rendering
from freshgraph.config.project import ProjectConfig
from freshgraph.engine.sql import Sql, sql, steps_beside
from freshgraph.errors import FreshgraphError
from freshgraph.instants import epoch_seconds, start_of
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.health import Sweep
from freshgraph.ledger.history import statements
from freshgraph.ledger.reviews import approved_rows, close_reviews
from freshgraph.ledger.tables import no_rows
from freshgraph.quadify.intake import Intake
from freshgraph.quadify.screen import screen
from freshgraph.quadify.snapshot import snapshot_ranks
from freshgraph.quadify.stops import Stops
from freshgraph.resolve.settle import settle
from freshgraph.resolve.weave import published_quads
from freshgraph.results import RunResult, SourceCounts

STEPS = steps_beside(__file__)


def add_missing(draft: Draft, config: ProjectConfig, source: str, target: str, by: str | None) -> RunResult:
    """These findings have no reviews to say that they were mended, so the sweep itself does."""
    swept = draft.health(source).latest_sweep(target)
    if swept is None or swept.missing_added:
        return RunResult(draft.published)
    result = repair(draft, config, source, target, Sql("kind = 'missing_in_graph'"), by)
    # Each round of checking shapes starts from a copy of the draft.
    if swept := draft.health(source).latest_sweep(target):
        swept.missing_added = bool(result.repaired)
    return result


def repair(draft: Draft, config: ProjectConfig, source: str, target: str, which: Sql, by: str | None) -> RunResult:
    """`which` is a condition on the findings. One lapses if its record or the mapping has changed since."""
    if not (rendering := draft.state(source).rendering):
        return RunResult(draft.published)
    applied = within_shapes(
        draft, config, rendering.mapping, lambda stops: Applied(_repair(draft, source, target, which, by, stops))
    )
    if applied.objections:
        raise FreshgraphError(f"{source}: nothing was repaired. {' '.join(applied.objections)}")
    return applied.result


def _repair(draft: Draft, source: str, target: str, which: Sql, by: str | None, stops: Stops | None) -> RunResult:
    engine, state = draft.engine, draft.state(source)
    swept, rendering = draft.health(source).latest_sweep(target), state.rendering
    result = RunResult(draft.published)
    if not (swept and swept.findings and rendering):
        return result
    columns = rendering.mapping.columns
    findings = Sql(f"FROM {draft.read(swept.findings)} UNION ALL BY NAME {no_rows('unkeyed', columns)}")
    engine.table("chosen", "FROM ($findings) WHERE $which", findings=findings, which=which)
    engine.table("known", "FROM $stored SEMI JOIN chosen USING (_key)", stored=statements(draft, rendering, deep=True))
    mending = engine.table(
        "mending",
        "FROM chosen ANTI JOIN ($lapsed) USING (_key) WHERE $same_mapping AND NOT (source_slip AND $read_since)",
        lapsed=sql(STEPS["lapsed"], swept=swept.ledger_generation),
        same_mapping=swept.rendering == rendering.signature,
        read_since=_has_newer_snapshot(draft, rendering, swept),
    )
    close_reviews(draft, source, "approved", Sql("id IN (SELECT id FROM mending)"), by)
    close_reviews(draft, source, "resolved", Sql("id IN (SELECT id FROM chosen)"))
    result.repaired, result.lapsed = mending, engine.value("SELECT count(*) FROM chosen") - mending

    if engine.table("fresh", _statements(draft, rendering, swept)):
        set_aside = _apply_stops(draft, rendering, stops)
        result.repaired -= set_aside
        intake = Intake(affected=engine.table("affected", "SELECT _key FROM fresh"))
        published = publish(draft, rendering, intake)
        review_faults(
            draft,
            rendering,
            intake,
            published,
            read_at=draft.now,
            set_aside=set_aside,
            whole=False,
            with_stops=bool(stops),
        )
        result.added, result.removed = published.added, published.removed
        result.sources[source] = SourceCounts(changed=published.changed, withdrawn=published.withdrawn)
        result.include(settle(draft))
    if engine.value("SELECT count(*) FROM mending WHERE store_slip"):
        keys = Sql("SELECT _key FROM mending WHERE store_slip")
        draft.concern(sql("SELECT $source AS source, _key FROM ($keys)", source=source, keys=keys), restate=True)
        engine.table("ledger_quads", published_quads(draft, rendering, keys))
        draft.changes += (rewritten := draft.write("changes", Sql(STEPS["rewritten"])))
        result.include(RunResult(0, *draft.count(rewritten)))
    swept.repaired += result.repaired
    result.generation, draft.summary = draft.published, f"{source}: repaired"
    return result


def _apply_stops(draft: Draft, rendering: Rendering, stops: Stops | None) -> int:
    """Screens `fresh` as a batch is screened, and returns how many rows were set aside."""
    engine, mapping = draft.engine, rendering.mapping
    if not stops:
        use_no_rows(draft, mapping)
        return 0
    engine.table("unscreened", STEPS["as_batch"], offset=era_offset(draft.state(mapping.source_name).era))
    engine.view("batch", stops.marked(Sql("FROM unscreened")))
    set_aside = screen(engine, mapping, by_version=False, approved=approved_rows(draft, mapping.source_name))
    engine.table("fresh", "SELECT * EXCLUDE (_in_era, _op) REPLACE (_in_era AS _version) FROM good")
    return set_aside


def _has_newer_snapshot(draft: Draft, rendering: Rendering, swept: Sweep) -> bool:
    """A snapshot speaks for every record, also for those that it left as they were."""
    source = rendering.mapping.source_name
    ranks = snapshot_ranks(draft, source) if rendering.mapping.extract.mode == "snapshot" else []
    seen = (_snapshot_version(draft, source, swept), swept.read_at or swept.at)
    return any((rank.version, rank.read_at) > seen for rank in ranks)


def _snapshot_version(draft: Draft, source: str, swept: Sweep) -> Decimal:
    """The version that the sweep's read would have had as a snapshot."""
    at = start_of(swept.day) if swept.day else swept.read_at or swept.at
    return in_era(epoch_seconds(at), draft.state(source).era)


def _statements(draft: Draft, rendering: Rendering, swept: Sweep) -> Sql:
    source = rendering.mapping.source_name
    state, at = draft.state(source), swept.at
    if rendering.mapping.extract.mode == "cdc":
        # A full read has no place in the log. It need only outlast the truncates that have been applied.
        own_version = sql(
            "greatest($foot, (SELECT max(_version) FROM $truncates WHERE _generation <= $swept))",
            foot=in_era(Decimal(-VERSION_LIMIT), state.era),
            truncates=draft.scan(source, "truncates"),
            swept=swept.ledger_generation,
        )
    elif rendering.mapping.extract.mode == "watermark":
        own_version = sql("$offset + m._version", offset=era_offset(state.era))
    else:
        # It amends the last snapshot that the sweep could have seen, and any later one outranks it.
        at = start_of(swept.day) if swept.day else at
        seen = _snapshot_version(draft, source, swept)
        own_version = sql("$version", version=min([seen, *(rank.version for rank in snapshot_ranks(draft, source))]))
    return sql(
        STEPS["repairs"],
        own_version=own_version,
        read_at=swept.read_at,
        generation=draft.generation,
        at=at,
        era_began=state.era_began,
        cells=cell_columns(rendering.mapping.columns),
    )
