"""The soak's config files and DAG file."""

from datetime import datetime, timedelta

import yaml
from croniter import croniter

SCHEDULES = {
    "products": "0 2 * * *",
    "register": "0 3 * * 1",
    "orders": "0 4 1,15 * *",
    "crm": "0 5 1 * *",
    "people": "0 6 1 * *",
}
SNAPSHOTS = ("register", "products")

_DAG_FILE = """
from datetime import datetime

from freshgraph.airflow.dags import build_dags

QUICK = {{"retries": 10, "retry_delay": 2, "retry_exponential_backoff": 0}}
globals().update(build_dags({root!r}, default_args=QUICK))

# The real today has no snapshot, so these schedules end with the story.
ended = build_dags({root!r}, default_args=QUICK | {{"end_date": datetime.fromisoformat("{last_day}T23:59:59Z")}})
globals().update({{f"freshgraph_{{source}}": ended[f"freshgraph_{{source}}"] for source in {snapshots!r}}})
"""


def is_due(source, day):
    midnight = datetime.fromisoformat(f"{day}T00:00:00Z")
    return croniter(SCHEDULES[source], midnight).get_next(datetime) < midnight + timedelta(days=1)


def write_dag_file(ws, last_day):
    text = _DAG_FILE.format(root=str(ws.root), last_day=last_day, snapshots=SNAPSHOTS)
    return ws.write("../dags/freshgraph_dags.py", text).parent.resolve()


def write_project(ws, store_url):
    target = {"type": "sparql", "url": f"{store_url}/query", "update_url": f"{store_url}/update"}
    ws.settings(targets={"graph": target}, catalog={"out": "state/catalog"})
    company = {"name": "schema:legalName", "country": "schema:addressCountry"}
    _write_mapping(
        ws,
        "register",
        {"conn_id": "sources", "query": "SELECT * FROM register WHERE day = '{ds}'"},
        company | {"employees": "schema:numberOfEmployees"},
        entity="company",
    )
    _write_mapping(
        ws,
        "crm",
        _by_watermark("crm"),
        company | {"site": "schema:url", "city": "schema:addressLocality"},
        entity="company",
        deletes={"flag": "deleted"},
    )
    changes = {"table": "orders_log", "operation": "operation", "version": "position", "modified_at": "changed_at"}
    _write_mapping(
        ws,
        "orders",
        {"mode": "cdc", "conn_id": "sources", **changes, "snapshot": {"table": "orders"}},
        {
            "quantity": "schema:orderQuantity",
            "customer": {"predicate_uri": "schema:customer", "references": "crm"},
            "product": {"predicate_uri": "schema:orderedItem", "references": "products"},
            "contact": {"predicate_uri": "schema:broker", "references": "people"},
        },
    )
    write_people(ws)
    write_products(ws)
    rule = {"between": ["crm", "register"], "match": [{"left": "site", "right": "site", "as": "domain"}]}
    ws.write("matching.yaml", yaml.safe_dump({"company": [rule]}))
    policy = {
        "company.name": {"precedence": ["register", "crm"]},
        "company.country": {"on_conflict": "flag"},
        "company.employees": {"max_change_per_day": 0.5},
    }
    ws.write("policy.yaml", yaml.safe_dump(policy))


def write_people(ws, **more_columns):
    columns = {"name": "schema:name", "employer": {"predicate_uri": "schema:worksFor", "references": "crm"}}
    _write_mapping(ws, "people", _by_watermark("people"), columns | more_columns, deletes={"flag": "deleted"})


def write_products(ws, **price_settings):
    columns = {"name": "schema:name", "price": {"predicate_uri": "schema:price", **price_settings}}
    _write_mapping(ws, "products", {"path": "data/products/{ds}.csv"}, columns)


def _by_watermark(table):
    return {"mode": "watermark", "conn_id": "sources", "table": table, "modified_at": "changed_at"}


def _write_mapping(ws, source, extract, columns, **more):
    """In one step, since tasks may be reading it."""
    mapping = {"source_name": source, "primary_key": "id", "schedule": SCHEDULES[source], "extract": extract}
    draft = ws.write("mapping.draft", yaml.safe_dump(mapping | {"predicate_mapping": columns, **more}))
    (ws.root / "mappings").mkdir(exist_ok=True)
    draft.replace(ws.root / f"mappings/{source}.yaml")
