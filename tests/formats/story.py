"""A small project whose history uses every feature that stores anything. All its data is invented."""

import json
from datetime import timedelta

import pytest

from freshgraph.errors import BatchHeld, FreshgraphError
from tests.cdc.streams import debezium, deliver, event

ERASED = "erased-person"
FIRMS = [
    f"{first} {second}"
    for first in ("Alder", "Birch", "Cedar", "Damson", "Elm")
    for second in ["Mills", "Yard", "Labs", "Press", "Works"]
]
MATCHING = """
company:
  one_per_entity: [register]
  rules:
    - {between: [crm, register], match: [{left: name, right: name, as: company_name, similar: 0.97}]}
    - {between: [crm, news], match: [{left: name, right: name, as: company_name}]}
    - {between: [crm, erp], learn: [{left: name, right: name}, {left: city, right: city}]}
"""
POLICY = """
company.name: {precedence: [register, crm], never_overwrite_if: steward_verified}
company.city: {on_conflict: flag}
company.staff: {max_change_per_day: 0.5}
"""
SHAPE = """
@prefix sh: <http://www.w3.org/ns/shacl#> . @prefix schema: <https://schema.org/> .
<urn:shape:company> sh:targetClass schema:Organization ;
    sh:property [ sh:path schema:numberOfEmployees ; sh:minInclusive 0 ] ,
                [ sh:path schema:name ; sh:pattern "^[^Z]" ; sh:severity sh:Warning ] .
"""
SETTINGS = {"catalog": {}, "alerts": {"notify": {"type": "mail", "to": "ops@example.com"}}}
COMPANY = {"name": "schema:name", "city": "schema:location"}
STAFF = {"staff": {"predicate_uri": "schema:numberOfEmployees", "obj_datatype": "integer"}}
TAGS = {"tags": {"predicate_uri": "schema:keywords", "split": ";", "language": "en"}}


def crm_rows(changed=None, firms=FIRMS):
    rows = {n: f"{n},{name},Town {n},{10 + n},old;big" for n, name in enumerate(firms)} | (changed or {})
    return "id,name,city,staff,tags\n" + "".join(f"{row}\n" for row in rows.values() if row)


def play(ws, clock):
    """`clock.shift` moves the time, which starts on 10 March 2024."""
    for part in (_companies, _stewards, _people, _orders, _visits, _news, _watching, _unfinished):
        part(ws)
        clock.shift(timedelta(hours=1))


def _companies(ws):
    ws.settings(**SETTINGS)
    company = {"entity": "company", "type": "schema:Organization"}
    ws.mapping("crm", **company, predicate_mapping=COMPANY | STAFF)
    ws.snapshot("2024-03-01", crm_rows())
    ws.snapshot("2024-03-03", crm_rows({1: None, 2: "2,Alder Labs,Town 2,many,", 3: "3,Alder Press,Town 3,-4,"}))
    ws.snapshot("2024-03-02", crm_rows({4: "4,Alder Works,Elsewhere,14,"}))
    ws.mapping("crm", **company, predicate_mapping=COMPANY | STAFF | TAGS, guards={"max_rejected": 0.5})
    for source in ("register", "erp"):
        ws.mapping(source, **company, predicate_mapping=COMPANY)
    _documents_mapping(ws)
    ws.write("matching.yaml", MATCHING)
    ws.write("policy.yaml", POLICY)
    ws.write("shapes/company.ttl", SHAPE)
    ws.write("news/2024-02-05.txt", "Ann Lee is CEO of Birch Mills.")
    ws.project.refresh("news")
    ws.snapshot(
        "2024-03-04", "id,name,city\nr1,Alder Mills Ltd,Town 0\nr2,Birch Mills,Old Town\nr3,Zed,Far\n", "register"
    )
    ws.snapshot("2024-03-04", crm_rows(), "erp")
    awkward = {6: "6,Birch Yard,Town 6,9000,", 7: "7,Birch Labs,Town 7,-4,", 8: "8,Birch Press,Town 8,few,"}
    ws.snapshot("2024-03-04", crm_rows(awkward | {"twin": "9,Other,Town 9,1,", "keyless": ",Nameless,,,"}))
    ws.project.maintain()


def _stewards(ws):
    project = ws.project
    project.pick("crm/0", "name", value="Alder Mills Group", verify=True, why="Their letterhead")
    project.pick("crm/10", "city", value="Town Ten")
    project.merge("crm/11", "crm/12", why="One firm")
    project.undo(project.merge("crm/13", "crm/14").decisions[0], why="A slip")
    project.split("erp/15")
    project.never("crm/16", "crm/17")


def _people(ws):
    employer = {"predicate_uri": "schema:worksFor", "references": "crm", "valid_from": "hired", "valid_to": "left"}
    ws.mapping(
        "people",
        extract={"mode": "watermark", "path": "data/people.csv", "modified_at": "at"},
        valid_from="since",
        deletes={
            "reason": "gone",
            "reasons": {"left": "ceased", "typo": "error", "gdpr": "retention"},
            "merged_into": "into",
        },
        predicate_mapping={"name": "schema:name", "firm": employer | {"attributes": {"role": "schema:roleName"}}},
    )
    rows = {key: f"{key},Person {key},0,2020-01-01,,clerk,,,,2024-03-01T00:00:00Z" for key in [*"abcdefg", ERASED]}

    def load(**changed):
        rows.update(changed)
        ws.write("data/people.csv", "id,name,firm,hired,left,role,since,gone,into,at\n" + "\n".join(rows.values()))
        return ws.project.refresh("people").generation

    load()
    ends = {"b": "left,", "c": "typo,", "d": "gdpr,", "e": ",a"}
    load(
        a="a,Anna,5,2023-01-01,2999-01-01,chief,2023-01-01,,,2024-03-02T00:00:00Z",
        **{key: f"{key},Person {key},,,,,,{end},2024-03-02T00:00:00Z" for key, end in ends.items()},
    )
    ws.project.rollback(load(f="f,Mangled,,,,,,,,2024-03-03T00:00:00Z"))
    ws.project.erase("people", ERASED, reason="Ticket 1")


def _orders(ws):
    ws.mapping("orders", extract=debezium("orders"))
    created = [event("c", n, {"id": n, "name": f"Order {n}"}) for n in (1, 2)]
    deliver(
        ws,
        "1.json",
        *created,
        event("t", 3),
        event("c", 4, {"id": 3, "name": "Order 3"}),
        "not an event",
        name="orders",
    )
    ws.project.refresh("orders")
    line = {
        "source_name": "line",
        "each": "items",
        "derive": {"sku": {"path": "item.sku"}},
        "primary_key": ["id", "sku"],
    }
    ws.mapping(
        "baskets",
        extract={"path": "data/baskets/{ds}.jsonl"},
        filter="name <> 'test'",
        also=[line | {"predicate_mapping": {"sku": "schema:sku"}}],
    )
    for day in range(1, 11):
        ws.write(
            f"data/baskets/2024-02-{day:02}.jsonl",
            f'{{"id": 1, "name": "Café {day}", "items": [{{"sku": "s{day % 3}"}}]}}',
        )
    ws.project.backfill("baskets", "2024-02-01", "2024-02-10")
    ws.mapping("legacy")
    ws.snapshot("2024-03-01", "id,name\n1,Old\n", "legacy")
    ws.project.retire("legacy")
    (ws.root / "mappings/legacy.yaml").unlink()


def _visits(ws):
    ws.mapping("visits", primary_key="*", predicate_mapping={"name": "schema:name", "room": "schema:location"})
    ws.snapshot("2024-03-01", f"name,room\nGuest,1\n{ERASED},2\n", "visits")
    (hit,) = ws.project.search(ERASED, "visits")
    ws.project.erase("visits", hit.key, reason="Ticket 2")


def _documents_mapping(ws):
    import spacy

    names = [{"label": "PER", "pattern": "Ann Lee"}, {"label": "ORG", "pattern": "Birch Mills"}]
    (pipeline := spacy.blank("en")).add_pipe("entity_ruler").add_patterns(names)
    pipeline.to_disk(ws.root / "model")
    ceo = {
        "predicate_uri": "schema:worksFor",
        "subject": "PER",
        "object": "ORG",
        "starts": "{subject} is CEO of {object}",
    }
    entities = {"ORG": {"entity": "company"}, "PER": {"entity": "person"}}
    text = {"path": "news", "model": "spacy:model", "entities": entities, "relationships": {"ceo": ceo}}
    ws.write("mappings/news.json", json.dumps({"source_name": "news", "extract": {"text": text}}))


def _news(ws):
    ws.project.refresh(["news", "news_person", "news_facts"])


def _watching(ws):
    ws.project.reconcile("people")
    people = ws.root / "data/people.csv"
    unstamped = "".join(f"\nlate{n},Late {n},,,,,,,,2024-01-01T00:00:00Z" for n in range(30))
    people.write_text(people.read_text().replace("Person g", "Gus") + unstamped)
    ws.project.reconcile("people", repair=True)
    ws.project.notify(lambda notifier, notice: None)
    drift, *_, gap = ws.project.alerts()
    ws.project.acknowledge(drift.id, "Looking")
    ws.project.silence(gap.id, "2999-01-01", "Known")
    ws.project.catalog()


def _unfinished(ws):
    """A held batch, one that waits for its commit, and an erasure that a target has not had."""
    with pytest.raises(BatchHeld):
        ws.snapshot("2024-03-05", crm_rows(firms=FIRMS[:3]), "erp")
    ws.write(
        "data/register/2024-03-06.csv",
        "id,name,city\nr1,Alder Mills Ltd,Town 0\nr2,Birch Mills,Old Town\nr4,Waiting,Near\n",
    )
    ws.project.extract("register", "2024-03-06")
    ws.project.check_health()
    down = {"type": "oxigraph", "path": "freshgraph.yaml/down"}
    ws.settings(**SETTINGS, targets={"graph": {"type": "oxigraph", "path": "state/graph"}, "down": down})
    with pytest.raises(FreshgraphError):
        ws.project.erase("orders", "3", reason="Ticket 3")
    ws.settings(**SETTINGS)
