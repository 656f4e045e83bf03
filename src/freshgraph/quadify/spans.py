"""Valid time: for how long a record held each of its values."""

from collections import defaultdict

from freshgraph.compiler.dated import node_objects, record_objects
from freshgraph.compiler.rendering import Rendering
from freshgraph.compiler.validity import valid_from, valid_to
from freshgraph.engine.sql import Sql, joined, sql, steps_beside

STEPS = steps_beside(__file__)
LIVE = ""
"""The predicate of the spans in which a record itself was live."""


def spans_of(rendering: Rendering, revisions: Sql) -> Sql:
    """(_key, predicate, objects, link, about, since, until). A reference is `<record/source/key>`.

    With no base in them, stored decisions outlast a change of it. `about` has a link's facts as `predicate object`.
    """
    rendering = rendering.model_copy(update={"base": ""})
    own = {LIVE: Sql("'live'"), **_objects_by_predicate(rendering)}
    queries = [
        sql(
            "SELECT _key, $predicates[slot] AS predicate, value AS objects, CAST(NULL AS VARCHAR) AS link,"
            " link AS about, since, until FROM ($spans)",
            predicates=list(own),
            spans=_track(rendering, "", list(own.values()), revisions),
        )
    ]
    for edge in (each for each in record_objects(rendering) if each.link):
        about = (
            sql(
                "CASE WHEN $terms <> '' THEN $start || replace($terms, chr(10), chr(10) || $start) END",
                terms=each.terms,
                start=f"{each.predicate} ",
            )
            for each in node_objects(rendering)
            if each.link == edge.link and not each.are_records
        )
        both = Sql(f"if({edge.terms} = '', '', {edge.terms} || chr(13) || concat_ws(chr(10), {joined(about)}))")
        queries.append(
            sql(
                "SELECT _key, $predicate, split_part(value, chr(13), 1), $link, split_part(value, chr(13), 2),"
                " since, until FROM ($spans)",
                predicate=edge.predicate,
                link=edge.link,
                spans=_track(rendering, edge.link, [both], revisions),
            )
        )
    return joined(queries, " UNION ALL ")


def _track(rendering: Rendering, link: str, values: list[Sql], revisions: Sql) -> Sql:
    """The spans of values that share their times."""
    return sql(
        STEPS["spans"],
        revisions=revisions,
        start=valid_from(rendering, link),
        end=valid_to(rendering, link),
        values=joined(values),
        slots=list(range(1, len(values) + 1)),
    )


def _objects_by_predicate(rendering: Rendering) -> dict[str, Sql]:
    found = defaultdict(list)
    for each in record_objects(rendering):
        if not each.link:
            found[each.predicate].append(each.terms)
    return {
        predicate: Sql(f"united_text([{joined(terms)}])") if terms[1:] else terms[0]
        for predicate, terms in found.items()
    }
