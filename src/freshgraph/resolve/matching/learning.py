"""Weights and a threshold for a `learn:` rule, from the records alone."""

from freshgraph.config.matching import Rule
from freshgraph.engine.duck import Engine
from freshgraph.engine.sql import Sql
from freshgraph.resolve.matching.comparing import Learned


def learn(engine: Engine, rule: Rule, left: Sql, right: Sql, max_shared: int) -> Learned | None:
    """Both relations have (n, v0, v1, ...). None if they are too small to learn from, and the rule links nothing."""
    return None
