"""What matching leaves for a steward: near misses, ties, and clusters that would grow too fast."""

from freshgraph.engine.sql import Sql, joined, sql, steps_beside
from freshgraph.resolve.kinds import Kind
from freshgraph.resolve.matching.features import Features

STEPS = steps_beside(__file__)


def doubts(kind: Kind) -> Sql:
    """Reviews, of the region that was just matched."""
    engine, matching, members = kind.engine, kind.rules.matching, kind.members
    found = [sql(STEPS["clusters"], max_growth=matching.max_growth)]
    any_pair = "SELECT EXISTS (FROM region_pairs WHERE near) OR EXISTS (FROM mutual WHERE tied)"
    if engine.value(any_pair) and engine.table("doubtful", STEPS["doubtful"], members=members):
        engine.table(
            "open_questions",
            STEPS["open_questions"],
            members=members,
            one_to_one=[index for index, rule in enumerate(matching.rules) if rule.one_to_one] or [-1],
            single=matching.one_per_entity or [""],
        )
        for (index,) in engine.rows("SELECT DISTINCT rule FROM open_questions"):
            rule = matching.rules[index]
            compared = zip(rule.lines, *(Features(matching).of(rule, side) for side in (0, 1)), strict=True)
            evidence = joined(
                sql(
                    f"struct_pack(columns := $columns, values := [l.{left}, r.{right}], how := $how)",
                    columns=[line.left, line.right],
                    how=line.as_,
                )
                for line, left, right in compared
            )
            shared = {"left_source": rule.between[0], "label": rule.label(index), "members": members}
            found.append(sql(STEPS["matches"], rule=index, evidence=evidence, **shared))
    return Sql(f"({joined(found, ') UNION ALL (')})")
