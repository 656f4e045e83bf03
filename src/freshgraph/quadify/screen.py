"""Sorts the relation `batch` into `good` rows and rows `set_aside`, of which `twins` gives what each pair agrees on."""

from freshgraph.compiler.cells import Kind, cell, cell_column
from freshgraph.compiler.terms import TermColumn
from freshgraph.config.mapping import Mapping
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, joined, sql, steps_beside

STEPS = steps_beside(__file__)
TWIN_FAULT = "Another row has the same key and version but other values. Remove one, or approve the right one."
_CONFLICT = cell(Sql("'?'"), Kind.CONFLICT)
_FILE_DATE = Sql(r"regexp_extract_all(_place, '\d{4}-\d\d-\d\d')")
NONE_APPROVED = Sql("SELECT '' AS id WHERE false")


def content_of(columns: list[str]) -> Sql:
    """Text that is equal for two rows exactly when these cells are."""
    return Sql(f"CAST(to_json([{joined(f'{cell_column(c)}.text' for c in sorted(columns))}]) AS VARCHAR)")


def screen(engine: Engine, mapping: Mapping, *, by_version: bool, approved: Sql = NONE_APPROVED) -> int:
    """Returns how many rows were set aside. A row of the wrong width may be in `set_aside` twice, under one id."""
    if by_version and mapping.extract.has_events:
        return _screen_events(engine, mapping)
    identity = Sql("_key, _version" if by_version else "_key")
    # As a snapshot, a source lacks each record whose last version the filter leaves out.
    live = " WHERE _op = 'row'" if mapping.filter and mapping.extract.mode == "watermark" and not by_version else ""
    if not engine.table("suspect", STEPS["suspect"], identity=identity):
        engine.table("set_aside", "SELECT *, '' AS _id FROM batch WHERE false")
        engine.view("good", f"SELECT * EXCLUDE (_fault) FROM batch{live}")
        engine.view("twins", "SELECT * EXCLUDE (_fault, _id) FROM set_aside")
        return 0
    engine.view("approved_rows", approved)
    engine.view("repeated", "SELECT $identity FROM suspect WHERE _readable > 1", identity=identity)
    engine.table(
        "doubtful",
        STEPS["doubtful"],
        identity=identity,
        source=mapping.source_name,
        content=content_of(mapping.columns),
        file_date=_FILE_DATE if mapping.extract.dated and mapping.extract.watermark_column else Sql("_key"),
    )
    engine.table("judged", STEPS["judged"], identity=identity, twin_fault=TWIN_FAULT)
    engine.view("overruled", "SELECT $i FROM repeated UNION SELECT $i FROM judged WHERE _mended", i=identity)
    engine.view("set_aside", "SELECT * EXCLUDE (_mended) FROM judged WHERE _fault IS NOT NULL")
    engine.view("good", f"FROM ({STEPS['good']}){live}", identity=identity)
    agreed = joined(
        f"CASE WHEN count(DISTINCT coalesce({name}.text, '')) = 1 THEN min({name}) ELSE {_CONFLICT} END AS {name}"
        for name in map(cell_column, mapping.columns)
    )
    engine.table("twins", STEPS["twins"], agreed=agreed, twin_fault=TWIN_FAULT)
    return int(engine.value("SELECT count(DISTINCT _id) FROM set_aside"))


def _screen_events(engine: Engine, mapping: Mapping) -> int:
    """Also leaves `truncating`. Events of one key and version are no twins: they follow one another."""
    engine.view("good", "SELECT * EXCLUDE (_fault) FROM batch WHERE _fault IS NULL AND _op <> 'truncate'")
    engine.view("truncating", "FROM batch WHERE _fault IS NULL AND _op = 'truncate'")
    engine.view("twins", "FROM good WHERE false")
    return engine.table(
        "set_aside",
        STEPS["bad_events"],
        source=mapping.source_name,
        content=content_of(mapping.columns),
        line=Sql("_row" if mapping.extract.format == "debezium" else "NULL"),
    )


def unfit(term: TermColumn, value: Sql) -> Sql:
    """A value that a log left out has no term either, but is no fault."""
    return Sql(f"({value} IS NULL AND {cell_column(term.column)}.kind IS DISTINCT FROM {Kind.UNCHANGED:d})")


def faults_query(terms: list[TermColumn], limit: int) -> Sql:
    """The first faults of the screened batch, as (place, row, column, value, cause)."""
    cells = (
        sql(
            "SELECT _place, _row, $column, $cell.text, $cause FROM good WHERE $unfit",
            column=term.column,
            cell=cell_column(term.column),
            cause=term.misfit,
            unfit=unfit(term, term.expression),
        )
        for term in terms
    )
    rows = "SELECT DISTINCT _place, _row, NULL, NULL, _fault FROM set_aside"
    return Sql(f"FROM ({joined([*cells, rows], ' UNION ALL ')}) ORDER BY ALL LIMIT {limit}")
