"""Which records must be matched again: those that are new, withdrawn or back, or whose compared values changed."""

from freshgraph.engine.sql import Sql, joined, literal, sql, steps_beside
from freshgraph.ledger.tables import no_rows
from freshgraph.resolve.kinds import Kind
from freshgraph.resolve.matching.features import Features

STEPS = steps_beside(__file__)


def find_changed(kind: Kind, features: Features, touched: Sql | None, *, new_rules: bool) -> int:
    """Of the touched records, or with None of all. Leaves `changed`, and `members` as it is with them.

    For touched records it also leaves `stored`: how they were.
    """
    engine, state, members = kind.engine, kind.state, kind.table("members", list(features.names.values()))
    sources = [s for (s,) in engine.rows(f"SELECT DISTINCT source FROM {touched}")] if touched else [*kind.renderings]
    latest = _latest(kind, features, sources, touched, deep=not members.segments)
    if not members.segments:
        state.numbered = count = engine.numbered("differing", latest, "arrived, source, _key")
        engine.view("changed", STEPS["first_changed"])
    else:
        if touched:
            only = "FROM $all SEMI JOIN $touched USING (source, _key) WHERE source IN $sources"
            engine.table("stored", only, all=members.rows, touched=touched, sources=sources or [""])
        values = {name: _value(kind, features, name, new_rules=new_rules) for name in features.names.values()}
        differing = sql(
            STEPS["differing"],
            latest=latest,
            features=joined((f", {value} AS {name}" for name, value in values.items()), ""),
            stored=Sql("stored") if touched else members.rows,
            everything=not touched,
            unlike=joined((f"{v} IS DISTINCT FROM s.{name}" for name, v in values.items() if touched), empty="false"),
        )
        count = engine.numbered("differing", differing, "n NULLS FIRST, arrived, source, _key")
        engine.view("changed", STEPS["changed"], next=Sql(f"{state.numbered} + _place"))
        state.numbered += engine.value("SELECT count(*) FROM differing WHERE n IS NULL")
    rest = f"UNION ALL BY NAME SELECT *, live AS was_live FROM {members.rows} ANTI JOIN changed USING (n)"
    engine.view("members", Sql(f"FROM changed {rest if touched else ''}"))
    return count


def _latest(kind: Kind, features: Features, sources: list[str], touched: Sql | None, *, deep: bool) -> Sql:
    texts = features.columns("CAST(NULL AS VARCHAR) AS {}")
    each = [f"SELECT source, _key, n AS arrived, live {texts} FROM ({no_rows('members')})"]
    for source, rendering in kind.renderings.items():
        if source in sources:
            keys = touched and sql("FROM $touched WHERE source = $source", touched=touched, source=source)
            each.append(features.latest(kind.draft, rendering, keys, deep=deep))
    return Sql(f"({joined(each, ') UNION ALL (')})")


def _value(kind: Kind, features: Features, name: str, *, new_rules: bool) -> str:
    """A feature as it now is, or as it was stored where its column is no longer read."""
    unread = [source for source, each in kind.renderings.items() if name in features.unread(each.mapping)]
    return f"if(source IN {literal(unread)}, s.{name}, l.{name})" if unread and not new_rules else f"l.{name}"
