"""Chooses each field's value from the live records' histories and from decisions alone, so order cannot matter."""

from freshgraph.config.policy import Policy
from freshgraph.config.rules import field_names
from freshgraph.config.vocabulary import XSD
from freshgraph.engine.sql import Sql, joined, sql, steps_beside
from freshgraph.resolve.kinds import Kind

STEPS = steps_beside(__file__)
_NUMERIC = rf"<{XSD}(integer|decimal|double|float|long|int)>"
_DISPUTED = "SELECT entity FROM woven_live GROUP BY entity HAVING count(*) > 1 UNION SELECT entity FROM picks"


def choose_values(kind: Kind, *, explain: bool = False) -> Sql:
    """From `claims` and `picks`, (entity, predicate, value). With `explain`, `ranked` and `chosen` have every field."""
    engine, policies = kind.engine, kind.rules.policies
    names = field_names([each.mapping for each in kind.renderings.values()])
    rows = (
        _row(predicate, names.get(predicate, predicate), each) for predicate, each in {"": Policy(), **policies}.items()
    )
    inferred = [source for source, each in kind.renderings.items() if each.mapping.extract.text]
    engine.table("policies", joined(rows, " UNION ALL "))
    engine.table("disputed", "SELECT DISTINCT entity FROM woven" if explain else _DISPUTED)
    engine.table("ranked", STEPS["ranked"], numeric=_NUMERIC, inferred=inferred or [""])
    engine.view("present", STEPS["present"])
    engine.view("moments", STEPS["moments"])
    if any(policy.needs_history for policy in policies.values()):
        engine.table("replayed", STEPS["replayed"])
    else:
        kept = "struct_pack(value := '', objects := '', jumped := false)"
        engine.view("replayed", f"SELECT '' AS entity, '' AS predicate, {kept} AS kept")
    engine.table("chosen", STEPS["chosen"], explain=explain)
    return Sql(STEPS["fields"])


def questions() -> Sql:
    """Reviews, of the fields that were just chosen."""
    return Sql(STEPS["questions"])


def _row(predicate: str, field: str, policy: Policy) -> Sql:
    return sql(
        "SELECT $predicate AS predicate, $field AS field, CAST($precedence AS VARCHAR[]) AS precedence,"
        " $flags AS flags, CAST($most AS DOUBLE) AS most, $protects AS protects, $replayed AS replayed,"
        " $chooses AS chooses",
        predicate=predicate,
        field=field,
        precedence=policy.precedence,
        flags=policy.on_conflict == "flag",
        most=policy.max_change_per_day,
        protects=bool(policy.never_overwrite_if),
        replayed=policy.needs_history,
        chooses=bool(policy.precedence) or policy.needs_history,
    )
