"""Takes erased records out of what tells of them: reviews, rows with no key, and sweeps."""

import json
from functools import partial
from urllib.parse import unquote

from freshgraph.compiler.cells import CELL, cell_column
from freshgraph.engine.sql import Sql, any_of, joined, json_pointer, literal, sql
from freshgraph.erasure.scope import Scope
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.reviews import BY_A_SHAPE, count_open_reviews
from freshgraph.ledger.tables import column_names, no_rows
from freshgraph.sieve.references import Sieve

# Reviews of these kinds quote an entity's values, whichever record gave them. Those that still stand are raised again.
_OF_ENTITIES = ("different", "missing_in_source", "conflict", "jump", "shape")
_SHORTEST_TELLING_KEY = 4
ERASED = "[erased]"
_SHOWN = "concat(value, '> ', cause)"
_QUOTED_TERMS = r"Literal\(.*\)|Literal\(.*|<[^<> ]+>"


def erase_mentions(draft: Draft, source: str, scope: Scope) -> None:
    sieve = scope.sieve(source)
    siblings = [key for name, _, key in (each.partition("/") for each in scope.siblings) if name == source]
    of_sibling = sql("coalesce(_key IN $keys, false)", keys=siblings or [""])
    columns = _find_telling_values(draft, source, sieve)
    telling = any_of(
        sql("coalesce($cell.text IN (SELECT text FROM telling WHERE col = $c), false)", cell=cell_column(c), c=c)
        for c in columns
    )
    goes = Sql(f"({sieve.goes} OR _key IS NULL AND {telling})")
    columns = list(dict.fromkeys([*columns, *(each.column for each in sieve.references)]))

    def keyless(rows: Sql) -> Sql:
        return sieve.with_cells(Sql(f"(FROM {rows} UNION ALL BY NAME {no_rows('unkeyed', columns)})"))

    draft.rewrite(
        source,
        "unkeyed",
        lambda rows: Sql(f"FROM {keyless(rows)} WHERE {goes} OR {sieve.concerns}"),
        lambda rows: Sql(
            f"SELECT * EXCLUDE (_key) FROM {sieve.scrubbed(Sql(f'(FROM {keyless(rows)} WHERE NOT {goes})'))}"
        ),
    )
    _erase_reviews(draft, source, scope, sieve, columns, goes, of_sibling)
    _erase_sweeps(draft, source, scope, sieve, of_sibling)


def without_keys(text: str, keys: list[str]) -> str:
    for spelling in telling_spellings(keys):
        text = text.replace(spelling, ERASED)
    return text


def telling_spellings(keys: list[str]) -> list[str]:
    """Of keys and their parts, the longest first. A short one, such as 17, is more often just a number."""
    parts = {spelling for key in keys for part in (key, *key.split("/")) for spelling in (part, unquote(part))}
    return sorted((each for each in parts if len(each) >= _SHORTEST_TELLING_KEY), key=len, reverse=True)


def _find_telling_values(draft: Draft, source: str, sieve: Sieve) -> list[str]:
    """Leaves `telling` (col, text): values that only the erased records have had. Returns their columns."""
    rendering, engine = draft.state(source).rendering, draft.engine
    if not (rendering and sieve.own and draft.segments(source, "unkeyed", "reviews")):
        return []
    columns = rendering.mapping.columns
    values = sql(
        "SELECT _key, unnest($names) AS col, unnest([$texts]) AS text FROM $rows",
        names=columns,
        texts=joined(f"{cell_column(column)}.text" for column in columns),
        rows=draft.scan(source, "rows", "archive", cells=columns, everything=True),
    )
    engine.table(
        "own_values", f"SELECT DISTINCT col, text FROM (FROM ({values}) WHERE {sieve.by_key}) WHERE text <> ''"
    )
    shared = f"FROM ({values}) SEMI JOIN own_values USING (col, text) WHERE NOT {sieve.by_key}"
    engine.table("telling", f"FROM own_values ANTI JOIN ({shared}) USING (col, text)")
    return columns


def _erase_reviews(
    draft: Draft, source: str, scope: Scope, sieve: Sieve, columns: list[str], goes: Sql, of_sibling: Sql
) -> None:
    if not draft.segments(source, "reviews"):
        return
    cells = "".join(f", {_cell_in_detail(column)} AS {cell_column(column)}" for column in columns)
    detail = Sql("detail")
    for each in sieve.references:
        name = literal(json.dumps(each.column, ensure_ascii=False) + ":")
        was, now = (
            f"{name} || coalesce(to_json({c})::VARCHAR, '')"
            for c in (cell_column(each.column), each.without(sieve.gone))
        )
        detail = Sql(f"replace({detail}, {was}, {now})")
    if sieve.own or sieve.references:
        # A held batch's examples of bad rows quote cells without saying whose they are.
        detail = Sql(f"""if(kind = 'batch', json_merge_patch(detail, '{{"bad_rows": []}}')::VARCHAR, {detail})""")
    quoted = any_of(f"col = {literal(r.column)} AND {r.spelled_in('value', scope.gone)}" for r in sieve.references)
    rows = Sql(f"(SELECT * {cells} FROM {draft.scan(source, 'reviews')})")
    shaped = f"kind = 'shape' AND {scope.shows_in(_SHOWN)}"
    of_entity = f"{of_sibling} AND kind IN {_OF_ENTITIES}"
    going = f"SELECT id FROM {rows} WHERE {goes} OR {of_entity} OR {quoted} OR {shaped} OR {scope.shows_in('detail')}"
    # A sibling's stopped value must stay in review, but pyshacl's own messages quote the entity's other values.
    cause = sql(
        "if($of_sibling AND starts_with(cause, $start), regexp_replace(cause, $terms, $erased, 'g'), cause)",
        of_sibling=of_sibling,
        start=BY_A_SHAPE,
        terms=_QUOTED_TERMS,
        erased=ERASED,
    )
    changing = f"SELECT count(*) FROM {rows} WHERE id IN ({going}) OR detail <> {detail} OR cause <> {cause}"
    if draft.engine.value(changing):
        left = f"SELECT * REPLACE ({detail} AS detail, {cause} AS cause) FROM {rows} WHERE id NOT IN ({going})"
        draft.state(source).tables["reviews"] = []
        draft.append(source, "reviews", Sql(f"SELECT {column_names('reviews')} FROM ({left})"))
        count_open_reviews(draft, source)


def _cell_in_detail(column: str) -> Sql:
    return sql("CAST(json_extract(detail, $pointer) AS $cell)", pointer=json_pointer("cells", column), cell=CELL)


def _erase_sweeps(draft: Draft, source: str, scope: Scope, sieve: Sieve, of_sibling: Sql) -> None:
    health, quoted = draft.health(source), "concat(to_json(differences), to_json(surplus))"
    goes = f"({sieve.goes} OR {of_sibling} OR {scope.shows_in(quoted)})"
    readable, every_key = set(map(unquote, sieve.own)), [key for keys in scope.gone.values() for key in keys]
    for sweep in health.sweeps:
        sweep.findings = draft.rewritten(
            sweep.findings,
            lambda rows: Sql(f"FROM {sieve.with_cells(rows)} WHERE {goes} OR {sieve.concerns}"),
            lambda rows: Sql(f"FROM {sieve.scrubbed(Sql(f'(FROM {sieve.with_cells(rows)} WHERE NOT {goes})'))}"),
            partial(draft.write, f"sources/{source}/findings"),
        )
        sweep.samples = {kind: [key for key in keys if key not in readable] for kind, keys in sweep.samples.items()}
        sweep.error = sweep.error and without_keys(sweep.error, every_key)
    for alert in health.alerts:
        alert.trouble.samples = [key for key in alert.trouble.samples if key not in readable]
        alert.trouble.cause = without_keys(alert.trouble.cause, every_key)
        for note in filter(None, (alert.acknowledged, alert.silenced, alert.accepted)):
            note.text = without_keys(note.text, every_key)
