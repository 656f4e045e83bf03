"""What the store must hold at the end, from the world and the stewards' decisions alone."""

import pyoxigraph as ox

from tests.soak.world import (
    DISPUTED,
    ERASED,
    JUMPED,
    MERGED,
    NEVER,
    PICKED,
    SPLIT,
    is_in_both,
    key_of,
    number_of,
)
from tests.support.workspace import BASE, CURRENT, META, SCHEMA, dated

_PROPERTIES = {
    "company": {
        "name": "legalName",
        "country": "addressCountry",
        "employees": "numberOfEmployees",
        "site": "url",
        "city": "addressLocality",
    },
    "people": {"name": "name", "title": "jobTitle", "employer": "worksFor"},
    "products": {"name": "name", "price": "price"},
    "orders": {"quantity": "orderQuantity", "customer": "customer", "product": "orderedItem", "contact": "broker"},
}
_REFERENCES = {"employer": "crm", "customer": "crm", "product": "products", "contact": "people"}
_WITHDRAWN = ox.NamedNode("urn:freshgraph:withdrawn")
_DECIMAL = ox.NamedNode("http://www.w3.org/2001/XMLSchema#decimal")


def entities_by_key(quads):
    """Ids are freshgraph's to choose, so they are the one thing taken from the store."""
    membership = ("http://www.w3.org/ns/prov#specializationOf", META)
    return {
        quad.subject.value.removeprefix(f"{BASE}record/").partition("/")[2]: quad.object
        for quad in quads
        if (quad.predicate.value, quad.graph_name.value) == membership
    }


def true_entities(world):
    """(kind, the keys of its live records, its values) of each."""
    erased = key_of("people", ERASED)
    found = list(_companies(world))
    for source in ("people", "products", "orders"):
        for key, row in world.rows[source].items():
            if key != erased:
                found.append((source, [key], {column: value for column, value in row.items() if value != erased}))
    return found


def true_current(world, entities):
    return {
        ox.Quad(entities[keys[0]], *fact, ox.NamedNode(CURRENT))
        for kind, keys, values in true_entities(world)
        for fact in _facts(kind, values, lambda _, key: entities[key])
    }


def true_history(history):
    """The dated graphs, from what the sources offered."""
    erased, quads = key_of("people", ERASED), set()
    for (source, day, key), row in history.items():
        if row is None:
            facts = [(_WITHDRAWN, ox.Literal("ceased"))]
        else:
            values = {column: value for column, value in row.items() if value != erased}
            if source == "register":
                del values["site"]
            facts = _facts("company" if source in ("register", "crm") else source, values, _record)
        if key != erased:
            quads |= {ox.Quad(_record(source, key), *fact, ox.NamedNode(dated(day, source))) for fact in facts}
    return quads


def _record(source, key):
    return ox.NamedNode(f"{BASE}record/{source}/{key}")


def _facts(kind, values, referent):
    for column, name in _PROPERTIES[kind].items():
        if column in values:
            value, predicate = values[column], ox.NamedNode(SCHEMA + name)
            if column in _REFERENCES:
                yield predicate, referent(_REFERENCES[column], value)
            else:
                yield predicate, ox.Literal(value, datatype=_DECIMAL) if column == "price" else ox.Literal(value)


def _companies(world):
    register, crm = ({number_of(key): row for key, row in world.rows[name].items()} for name in ("register", "crm"))
    first_filed = {number_of(row["id"]): row for _, operation, row in world.events["register"] if operation == "insert"}
    for number in register.keys() | crm.keys():
        filed, entered = dict(register.get(number, {})), crm.get(number, {})
        filed.pop("site", None)
        if number in (JUMPED["reject"], JUMPED["open"]):
            filed["employees"] = first_filed[number]["employees"]
        if filed and entered and (number == MERGED or (is_in_both(number) and number not in (SPLIT, NEVER))):
            values = entered | filed
            if number == PICKED:
                values["name"] = entered["name"]
            if number == DISPUTED["approve"]:
                values["country"] = entered["country"]
            yield "company", [filed["id"], entered["id"]], values
        else:
            yield from (("company", [row["id"]], row) for row in (filed, entered) if row)
