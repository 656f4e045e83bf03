"""The alert for a change of schema that touches a mapping."""

from datetime import datetime

from freshgraph.catalog.failures import Failure
from freshgraph.catalog.inventory import Inventory
from freshgraph.catalog.store import Slice
from freshgraph.config.mapping import Mapping
from freshgraph.config.values import fold
from freshgraph.errors import FreshgraphError
from freshgraph.extract.derive import Derivation
from freshgraph.ledger.alerts import fire, open_alert, resolve
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.health import Trouble

KIND = "schema_drift"


def inputs_of(draft: Draft, mapping: Mapping) -> Mapping:
    """With the columns that its expressions read, if they can be worked out."""
    try:
        return Derivation(draft.engine, mapping).inputs
    except FreshgraphError:
        return mapping


def find_drift(draft: Draft, mapping: Mapping, part: Slice, before: Inventory, now: Inventory | Failure) -> list[str]:
    """A column that is gone counts until it is back, and a new type until the source has run with it."""
    if mapping.extract.text or mapping.extract.format == "debezium":
        return []
    if isinstance(now, Failure):
        return [f"The column {column} is gone." for column in now.missing]
    if now.own in now.unsettled or not (now.own or mapping.extract.table):
        return []
    if not (table := now.tables.get(now.own or "")):
        return [f"{mapping.extract.table} is gone, or may no longer be read."]
    inputs = Derivation(draft.engine, mapping).inputs
    old = before.tables.get(before.own or "")
    was, types = ({fold(c.name): c.type for c in each.columns} if each else {} for each in (old, table))
    gone, retyped = [], []
    for column in (
        each for each in inputs.columns if each != mapping.extract.operation_column or mapping.extract.operation
    ):
        name = next((each for each in inputs.names_of(column) if each in types), None)
        if name is None and not inputs.is_optional(column):
            gone.append(f"The column {column} is gone.")
        elif name and was.get(name, types[name]) != types[name]:
            retyped.append(f"The column {name} was {was[name]}, and is now {types[name]}.")
    part.retyped += retyped
    return gone + part.retyped


def alert_on(draft: Draft, source: str, drift: list[str], now: datetime) -> None:
    health = draft.health(source)
    current = open_alert(health, KIND)
    if not drift:
        if current:
            resolve(current, now, "The mapping fits the source again.")
        return
    trouble = Trouble(
        summary=f"The schema of {source} has changed where its mapping reads it. {drift[0]}",
        cause=" ".join(drift[:20]),
        next_step=f"Mend the mapping, such as with `aliases:`, and run `freshgraph refresh {source}`. "
        "The next inventory then resolves this.",
    )
    if current:
        current.trouble = trouble
    else:
        fire(health, source, KIND, None, trouble, now)
