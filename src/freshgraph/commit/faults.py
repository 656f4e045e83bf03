"""Keeps the reviews of bad rows and cells in step with the data: opens the new, resolves the mended."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from freshgraph.commit.publish import Published
from freshgraph.compiler.cells import cell_column
from freshgraph.compiler.eras import era_offset
from freshgraph.compiler.rendering import Rendering
from freshgraph.engine.sql import Sql, any_of, joined, literal, sql, steps_beside
from freshgraph.extract.debezium_cells import numeric_columns
from freshgraph.extract.gaps import is_gap
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.reviews import BY_A_SHAPE, NOTED_KINDS, STEWARD_KINDS, latest_reviews, record_reviews
from freshgraph.ledger.tables import no_rows
from freshgraph.quadify.intake import Intake
from freshgraph.quadify.screen import content_of, unfit
from freshgraph.quadify.stops import is_stopped
from freshgraph.results import describe_fault

STEPS = steps_beside(__file__)
SAMPLES = 5
_BASE64 = ' A number in quotes may be base64: under "decimals:", give its scale, or "text" if it is not.'


@dataclass(frozen=True)
class Faults:
    rejected: int = 0
    new_bad_rows: int = 0
    samples: list[str] = field(default_factory=list)


def review_faults(
    draft: Draft,
    rendering: Rendering,
    intake: Intake,
    published: Published,
    *,
    read_at: datetime,
    set_aside: int,
    whole: bool,
    files: Sequence[str] = (),
    with_stops: bool = False,
) -> Faults:
    """`whole` says that the batch is all of the source as it now is, so that a bad row not in it has gone.

    `files` are those of a stream that it has read again, of which the same holds. `with_stops` if the table `stops` has
    the causes of stopped cells.
    """
    engine, mapping = draft.engine, rendering.mapping
    source = mapping.source_name
    any_unfit = any_of(f"{term.name} IS NULL" for term in rendering.terms)
    misfits = published.rendered and engine.value("SELECT count(*) FROM terms WHERE $unfit", unfit=any_unfit)
    if not (misfits or set_aside or draft.segments(source, "reviews")):
        return Faults()

    stamps = (mapping.extract.modified_at, mapping.extract.version)
    others = content_of([c for c in mapping.columns if c not in (*mapping.key_columns, *stamps)])
    shared = {
        "offset": era_offset(draft.state(source).era),
        "read_at": read_at,
        "others": Sql(f"md5({others})"),
    }
    by_version = mapping.extract.versioned
    seen = [f"SELECT *, false AS _standing FROM ({no_rows('reviews')})"]
    if misfits:
        maybe_base64 = numeric_columns(mapping) if mapping.extract.format == "debezium" else []
        cells = joined(
            sql(
                "struct_pack(col := $column, value := $cell.text, misfit := $misfit, unfit := $unfit)",
                column=term.column,
                cell=cell_column(term.column),
                misfit=sql(
                    "if($stopped, $start, $otherwise)",
                    stopped=is_stopped(term.column),
                    start=BY_A_SHAPE,
                    otherwise=term.misfit + (_BASE64 if term.column in maybe_base64 else ""),
                ),
                unfit=unfit(term, term.name),
            )
            for term in rendering.terms
        )
        seen.append(sql(STEPS["misfits"], any_unfit=any_unfit, cells=cells, generation=draft.generation, source=source))
    if set_aside:
        cells = joined(f"{literal(column)}, {cell_column(column)}" for column in mapping.columns)
        seen.append(sql(STEPS["unreadable"], cells=cells, late=intake.late, by_version=by_version, **shared))
    engine.table("seen", Sql(f"SELECT * EXCLUDE (status) FROM (({joined(seen, ') UNION ALL BY NAME (')}))"))
    if with_stops:
        engine.table("seen", STEPS["with_causes"])
    engine.table(
        "reviewed",
        "FROM $all WHERE kind NOT IN $others",
        all=latest_reviews(draft, source),
        others=("batch", "erasure", *NOTED_KINDS, *STEWARD_KINDS),
    )

    gone = []
    if published.rendered:
        # Drift too: what a sweep found of a record no longer stands once the record has changed.
        gone.append("kind <> 'row' AND _key IN (SELECT _key FROM terms)")
    if whole and not intake.late:
        gone.append(sql("kind = 'row' AND (_read_at < $read_at OR NOT $by_version)", by_version=by_version, **shared))
    if by_version:
        gone.append(f"kind = 'row' AND id IN ({sql(STEPS['overtaken'], **shared)})")
    # Only reading its file again closes a gap: no other row can stand for what was in it.
    gone = [f"{any_of(gone)} AND NOT {is_gap('cause')}"]
    if files:
        engine.load("files_reread", {"place": list(files)})
        gone.append(sql("kind = 'row' AND _read_at < $read_at AND place IN (FROM files_reread)", **shared))
    mended = engine.table(
        "mended",
        "SELECT * REPLACE ('resolved' AS status) FROM reviewed ANTI JOIN (FROM seen WHERE _standing) USING (id)"
        " WHERE status = 'open' AND $gone",
        gone=any_of(gone),
    )
    opened = engine.table("opened", STEPS["opened"])
    if mended or opened:
        record_reviews(draft, source, Sql("FROM opened UNION ALL BY NAME FROM mended"))
    samples = engine.rows(f"SELECT place, row, col, value, cause FROM opened ORDER BY ALL LIMIT {SAMPLES}")
    return Faults(
        rejected=engine.value(STEPS["rejected"]),
        new_bad_rows=engine.value("SELECT count(DISTINCT (place, row)) FROM opened"),
        samples=[describe_fault(*sample) for sample in samples],
    )
