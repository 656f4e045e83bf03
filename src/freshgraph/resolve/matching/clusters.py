"""From the pairs of a region to its clusters, within the limits that rules and stewards set."""

from freshgraph.config.matching import Matching
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql, steps_beside
from freshgraph.resolve.matching.components import find_components
from freshgraph.resolve.matching.contest import BY_STEWARD, settle_contests

STEPS = steps_beside(__file__)


def find_clusters(engine: Engine, matching: Matching, strangers: list[str]) -> bool:
    """Expects `region`, `region_pairs`, `merges`, `apart` and `vouched`. `strangers` count as new to their entities.

    Leaves `components` and `clusters` (n, root), and returns whether they are the same. Doubts are left in `mutual`
    and `growing`.
    """
    one_to_one = [index for index, rule in enumerate(matching.rules) if rule.one_to_one]
    find_components(engine, "components", Sql("SELECT a, b FROM region_pairs WHERE NOT near UNION ALL FROM merges"))
    # Weights judge a pair alone. Between two sources, that each record has a better partner is evidence too.
    with_rivals = one_to_one + [n for n, rule in enumerate(matching.rules) if rule.learn and len(set(rule.between)) > 1]
    engine.view("ends", STEPS["ends"], with_rivals=with_rivals or [-1])
    engine.table("mutual", STEPS["mutual"], one_to_one=one_to_one or [-1])
    engine.view("links", STEPS["links"], with_rivals=with_rivals or [-1], by_steward=BY_STEWARD)
    if with_rivals:
        find_components(engine, "clusters", Sql("FROM links"))
    else:
        engine.view("clusters", "FROM components")
    limited = matching.one_per_entity or engine.value("SELECT count(*) FROM apart")
    if contested := limited and engine.table("contested", STEPS["contested"], single=matching.one_per_entity or [""]):
        _settle_contests(engine, matching)
    engine.table("parts", STEPS["parts"], max_growth=matching.max_growth, strangers=strangers or [""])
    if growing := engine.table("growing", STEPS["growing"], max_growth=matching.max_growth):
        engine.table(
            "restrained", "FROM clusters ANTI JOIN growing USING (n) UNION ALL SELECT n, held_root FROM growing"
        )
        engine.view("clusters", "FROM restrained WHERE n <> root")
    return not (with_rivals or contested or growing)


def _settle_contests(engine: Engine, matching: Matching) -> None:
    settled = settle_contests(engine, Sql(STEPS["contests"]), matching)
    engine.table("uncontested", "FROM clusters ANTI JOIN contested USING (root) UNION ALL FROM $s", s=settled)
    engine.view("clusters", "FROM uncontested")
