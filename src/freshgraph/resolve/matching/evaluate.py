"""Pairwise precision and recall of an entity's matching, against a file of true pairs."""

from dataclasses import dataclass
from pathlib import Path

import duckdb

from freshgraph.engine.duck import exact_name
from freshgraph.engine.sql import Sql, steps_beside
from freshgraph.errors import UsageError
from freshgraph.extract import cells
from freshgraph.quadify.lexical import Value, iri_safe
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
        engine.table("truth", "FROM read_csv($file, header = true, all_varchar = true)", file=exact_name(truth))
    except duckdb.Error as error:
        raise UsageError(f"{truth} cannot be read: {str(error).splitlines()[0]}. Give a CSV file of pairs.") from None
    header = [name.strip().lower() for name, *_ in engine.rows("DESCRIBE truth")]
    between = between or _sources(kind, header)
    if len(header) < 2 or len(between) != 2 or not set(between) <= set(kind.renderings):
        raise UsageError(
            f"{truth} needs a header and two columns of keys. Name their sources in the header or with --between; "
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


def _sources(kind: Kind, header: list[str]) -> list[str]:
    named = {source.lower(): source for source in kind.renderings}
    if all(name in named for name in header[:2]):
        return [named[name] for name in header[:2]]
    pairs = {rule.between for rule in kind.rules.matching.rules}
    return list(pairs.pop()) if len(pairs) == 1 else []
