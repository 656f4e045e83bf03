"""Pairwise precision and recall of an entity's matching, against a file of true pairs."""

from dataclasses import dataclass
from pathlib import Path

import duckdb

from freshgraph.compiler import cells
from freshgraph.compiler.lexical import Value, iri_safe
from freshgraph.engine.duck import exact_name
from freshgraph.engine.sql import Sql, steps_beside
from freshgraph.errors import UsageError
from freshgraph.resolve.kinds import Kind
from freshgraph.resolve.matching.components import find_components

STEPS = steps_beside(__file__)


@dataclass(frozen=True)
class Evaluation:
    between: list[str]
    precision: float
    recall: float
    f1: float
    true_pairs: int
    found_pairs: int
    right_pairs: int
    unknown_keys: int
    """Keys in the file that no live record has. Their pairs count as missed."""
    wrong: list[list[str]]
    missed: list[list[str]]
    """A few of each, as source/key."""


def evaluate(kind: Kind, truth: Path, between: list[str]) -> Evaluation:
    """Two records that are each the same as a third count as a true pair too."""
    engine = kind.engine
    try:
        engine.table("truth", STEPS["truth"], file=exact_name(truth))
    except duckdb.Error as error:
        cause = str(error).splitlines()[0]
        raise UsageError(f"{truth} cannot be read ({cause}). Give a CSV file with two columns of keys.") from None
    between = _sources(kind, engine.rows("SELECT lower(x), lower(y) FROM truth ORDER BY pair LIMIT 20"), between)
    if len(between) != 2 or not set(between) <= set(kind.renderings):
        raise UsageError(
            f"Name the sources of the columns of {truth}, in its header or with --between. "
            f"{kind.name} has loaded {', '.join(kind.renderings) or 'none'}."
        )
    key = iri_safe(Value(cells.cell(Sql("text"), cells.Kind.TEXT)))
    engine.table("evaluated", STEPS["evaluated"], members=kind.members, between=between)
    engine.table("said_pairs", STEPS["said_pairs"], key=key, between=between)
    unknown = engine.value("SELECT count(DISTINCT n) FROM said_pairs WHERE n < 0")
    if unknown == engine.value("SELECT count(DISTINCT n) FROM said_pairs"):
        raise UsageError(f"No key in {truth} is that of a record of {' or '.join(between)}. Check its columns' order.")
    find_components(
        engine, "true_clusters", Sql("SELECT min(n) AS a, max(n) AS b FROM said_pairs GROUP BY pair HAVING a < b")
    )
    engine.table("judged", STEPS["judged"])
    sides = {"left": between[0], "right": between[1]}
    true, found, right = (
        engine.value(STEPS["pairs"], by=Sql(by), **sides) for by in ("truth", "entity", "truth, entity")
    )
    wrong, missed = (
        [list(pair) for pair in engine.rows(STEPS["examples"], same=Sql(same), other=Sql(other), **sides)]
        for same, other in (("entity", "truth"), ("truth", "entity"))
    )
    precision, recall, f1 = right / max(found, 1), right / max(true, 1), 2 * right / max(found + true, 1)
    return Evaluation(between, precision, recall, f1, true, found, right, unknown, wrong, missed)


def _sources(kind: Kind, top: list[tuple[str, ...]], given: list[str]) -> list[str]:
    """As a header names them, or as given, or the only two that the rules compare."""
    named = {source.lower(): source for source in kind.renderings}
    if header := next((row for row in top if set(row) <= set(named)), None):
        return [named[name] for name in header]
    pairs = {rule.between for rule in kind.rules.matching.rules}
    return given or (list(pairs.pop()) if len(pairs) == 1 else [])
