"""Both clocks, `diff` and `events`, on one small project whose story is told in `story`."""

import io
import json
import re
import shutil
from datetime import timedelta

import pyoxigraph as ox
import pytest
from typer.testing import CliRunner

from freshgraph.cli import app
from freshgraph.engine.duck import open_engine
from freshgraph.engine.sql import Sql
from freshgraph.errors import UsageError
from freshgraph.ledger.log import Ledger
from freshgraph.ledger.reviews import record_reviews
from freshgraph.ledger.upkeep import maintain
from freshgraph.temporal import events as event_log
from tests.support.workspace import BASE, CURRENT, SCHEMA, Workspace
from tests.web.site import Site, text

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
NAMES = "SELECT ?name WHERE { ?who schema:name ?name } ORDER BY ?name"
ODD = 'Bo "<b>" \\ é\x1b'
HEADER = "id,name,since,until,boss,boss_since,role,why,into\n"
BO = '2,"Bo ""<b>"" \\ é\x1b",2020-01-01,,,,,,\n'
ENDED = "3,Cy,2021-01-01,2022-01-01,,,,,\n"
DAYS = {
    "2024-03-01": f"1,Ann,2020-01-01,,2,2020-06-01,deputy,,\n{BO}{ENDED}4,Di,2020-01-01,,,,,,\n5,Ed,2020-01-01,,,,,,\n",
    # Ann has been Anna since 2023, and has another boss in the same role. Di was Bo all along. Ed is to be forgotten.
    "2024-03-02": f"1,Anna,2023-01-01,,6,2023-02-01,deputy,,\n{BO}{ENDED}4,Di,2020-01-01,,,,,dup,2\n"
    "5,Ed,2020-01-01,,,,,gdpr,\n6,Flo,2022-01-01,,,,,,\n",
    "2024-03-03": f"1,Anna,2023-01-01,,6,2023-02-01,partner,,\n{BO}{ENDED}4,Di,2020-01-01,,,,,dup,2\n"
    "5,Ed,2020-01-01,,,,,gdpr,\n6,Flo,2022-01-01,,,,,,\n",
}


def staff(ws, name="schema:name"):
    boss = {"predicate_uri": "schema:knows", "references": "staff", "valid_from": "boss_since"}
    ws.mapping(
        "staff",
        valid_from="since",
        valid_to="until",
        deletes={"reason": "why", "reasons": {"dup": "merged", "gdpr": "retention"}, "merged_into": "into"},
        predicate_mapping={"name": name, "boss": boss | {"attributes": {"role": "schema:roleName"}}},
    )


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """With `known`, the generation after each day."""
    ws = Workspace(tmp_path_factory.mktemp("story"))
    staff(ws)
    ws.known = [ws.snapshot(day, HEADER + rows, "staff").generation for day, rows in DAYS.items()]
    return ws


@pytest.fixture(scope="module")
def log(story):
    return events(story.project)


def events(project, **options):
    project.events(out := io.BytesIO(), **options)
    return [json.loads(line) for line in out.getvalue().splitlines()]


def names(ws, **when):
    return [name for (name,) in ws.project.query(NAMES, **when).texts]


def run(ws, *arguments):
    done = CliRunner().invoke(app, ["--project", str(ws.root), *map(str, arguments)], catch_exceptions=False)
    return done.stdout


def value(said):
    if "iri" in said:
        return ox.NamedNode(said["iri"])
    kind = {"language": said["language"]} if "language" in said else {"datatype": ox.NamedNode(said["datatype"])}
    return ox.Literal(said["value"], **kind)


def replayed(changes):
    """What a consumer does, as docs/time.md tells it."""
    facts, edges = set(), {}
    for each in changes:
        if each["type"] == "attribute_modified":
            facts -= {(each["entity"], each["predicate"], value(old)) for old in each["old"]}
            facts |= {(each["entity"], each["predicate"], value(new)) for new in each["new"]}
        elif each["type"] == "relationship_terminated":
            edges.pop((each["entity"], each["predicate"], each["object"]), None)
        elif each["type"].startswith("relationship"):
            edges[each["entity"], each["predicate"], each["object"]] = each["new"]
    for (entity, predicate, other), statements in edges.items():
        facts.add((entity, predicate, ox.NamedNode(other)))
        for node in statements:
            ends = {"type": f"{RDF}Statement", "subject": entity, "predicate": predicate, "object": other}
            facts |= {(node["statement"], RDF + name, ox.NamedNode(iri)) for name, iri in ends.items()}
            facts |= {(node["statement"], p, value(v)) for p, values in node["attributes"].items() for v in values}
    return facts


def current(quads):
    return {(q.subject.value, q.predicate.value, q.object) for q in quads if q.graph_name.value == CURRENT}


def exported(project, **when):
    project.export(out := io.BytesIO(), **when)
    return current(ox.parse(out.getvalue(), ox.RdfFormat.N_QUADS))


def only(changes, **wanted):
    [found] = [each for each in changes if wanted.items() <= each.items()]
    return found


def test_show_says_where_a_record_stands(story):
    assert "staff/3: does not exist yet: it starts 2021-01-01." in run(
        story, "show", "staff", 3, "--as-of", "2020-06-01"
    )
    assert story.project.show("staff", 3).life.state == "not_valid"
    assert story.project.show("staff", 4).life.in_words == "withdrawn (merged into staff/2) from 2024-03-02"
    shown = run(story, "show", "staff", 1, "--known-at", story.known[0])
    assert f'boss staff/2 2020-06-01 {SCHEMA}roleName "deputy"' in " ".join(shown.split())
    with pytest.raises(UsageError, match=f"not known yet .* arrived in generation {story.known[1]}"):
        story.project.show("staff", 6, known_at=story.known[0])


def test_replaying_the_events_gives_current(story, log):
    assert replayed(log) == current(story.quads())
    assert len({each["id"] for each in log}) == len(log)


def test_events_say_what_happened_to_whom_and_when(story, log):
    first, second, third = story.known
    assert only(log, type="entity_discovered", record="staff/6")["valid_at"] == "2022-01-01T00:00:00Z"
    renamed = only(log, type="attribute_modified", generation=second, record="staff/1")
    assert [renamed[side][0]["value"] for side in ("old", "new")] == ["Ann", "Anna"]
    assert (renamed["source_day"], renamed["valid_at"], renamed["schema"]) == ("2024-03-02", "2023-01-01T00:00:00Z", 1)
    # The role is in none of that generation's changes.
    asserted = only(log, type="relationship_asserted", generation=second)
    assert asserted["new"][0]["attributes"][f"{SCHEMA}roleName"][0]["value"] == "deputy"
    assert only(log, type="relationship_terminated")["valid_at"] == asserted["valid_at"] == "2023-02-01T00:00:00Z"
    assert only(log, generation=third)["type"] == "relationship_modified"
    assert only(log, type="withdrawn", delete="merged")["survivor"] == "staff/2"
    assert only(log, type="withdrawn", delete="retention")["record"] == "staff/5"
    bo, di = (only(log, type="entity_discovered", generation=first, record=f"staff/{n}")["entity"] for n in (2, 4))
    assert only(log, type="merged", entity=bo)["from"] == di


def test_a_consumer_resumes_to_the_same_events_whatever_the_lots(story, log, monkeypatch):
    monkeypatch.setattr(event_log, "QUADS_PER_LOT", 12)
    assert events(story.project, since=story.known[0]) == [e for e in log if e["generation"] > story.known[0]]
    with pytest.raises(UsageError, match="Swap them"):
        events(story.project, since=2, until=1)


def test_an_erasure_that_is_not_purged_yet_is_only_announced(story, monkeypatch):
    real, last = Ledger.manifest, story.known[-1]
    erasure = {"summary": "erasure"}
    monkeypatch.setattr(Ledger, "manifest", lambda s, n: real(s, n).model_copy(update=erasure if n == last else {}))
    [erased] = events(story.project, since=last - 1, until=last)
    assert list(erased) == ["schema", "id", "generation", "known_at", "type"]


def test_diff_leads_from_one_time_to_the_other(story):
    project = story.project
    start, step = list(project.diff("1999-01-01", "2021-06-01")), list(project.diff("2021-06-01", "2025-01-01"))
    assert replayed(start + step) == current(story.quads())
    came_and_went = [(each["record"], each["type"]) for each in step if each["type"].startswith("entity")]
    assert came_and_went == [("staff/3", "entity_left"), ("staff/5", "entity_left"), ("staff/6", "entity_appeared")]


def test_diff_of_what_was_known(story, log):
    changes = json.loads(run(story, "diff", story.known[0], story.known[2], "--known", "--json"))
    assert replayed([each for each in log if each["generation"] <= story.known[0]] + changes) == current(story.quads())
    assert only(changes, type="entity_left", record="staff/4")["into"].startswith(f"{BASE}entity/staff/")
    table = run(story, "diff", 0, story.known[0], "--known", "--entity", "staff")
    assert "staff/1 added schema:name Ann" in " ".join(table.split())
    assert "\x1b" not in table


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["diff", "1", "2"], "add --known"),
        (["diff", "2020-01-01", "soon"], "is not a time"),
        (["diff", "2020-01-01", "2021-01-01", "--as-of", "2020-01-01"], "one clock"),
        (["diff", "2020-01-01", "2021-01-01", "--entity", "staf"], "The ledger has: staff"),
        (["events", "--since", "99"], "no generation 99"),
        (["export", "--format", "arangodb"], "-o DIR"),
        (["query", NAMES, "--as-of", "2020-01-01", "--target", "graph"], "Leave out the target"),
    ],
)
def test_a_slip_is_explained(story, arguments, message):
    with pytest.raises(UsageError, match=message):
        run(story, *arguments)


def test_the_entity_page_shows_another_time_and_offers_no_decisions_there(story):
    site = Site(story)
    past = site.get("/entities/staff?key=1&as_of=2021-01-01&known_at=")
    assert "Values then Field Value Why Not used boss" in text(past)
    assert "Ann 2020-01-01 2023-01-01" in text(past)
    assert 'method="post"' not in past.text
    assert "not known yet" in text(site.get(f"/entities/staff?key=6&known_at={story.known[0]}", status=404))
    site.get("/entities/staff?key=1&as_of=soon", status=400)
    assert story.project.timeline("staff", 1, limit=2).left_out == 3


def test_an_erasure_is_approved_only_from_its_own_confirm_page_and_leaves_the_log(story, tmp_path):
    ws = Workspace(shutil.copytree(story.root, tmp_path / "copy"))
    site, review = Site(ws), "e" * 24
    asked = Sql(f"SELECT '{review}' AS id, 'erasure' AS kind, 'open' AS status, '6' AS _key, 'Retention.' AS cause")
    ws.project._change(lambda draft: record_reviews(draft, "staff", asked))
    assert 'type="checkbox"' not in site.get("/reviews?source=staff").text
    site.post("/reviews/all/approve", status=400, source="staff", kind="erasure", amount=1)
    assert "cannot be undone" in text(site.post("/reviews/selected/approve", ids=review))
    site.post(f"/reviews/erase/{review}", status=400)
    site.post(f"/reviews/erase/{review}", "vic", 403, understood="yes")
    assert "Flo" in ws.values()
    assert "is erased" in text(site.post(f"/reviews/erase/{review}", understood="yes"))
    log = events(ws.project)
    assert only(log, type="erased")
    assert not re.search('Flo|staff/6"', json.dumps(log))
    assert replayed(log) == current(ws.quads())


def test_a_backdated_correction_changes_as_of_and_not_an_earlier_known_at(story, tmp_path):
    then, believed = {"as_of": "2023-06-01", "known_at": story.known[0]}, ["Ann", ODD, "Di", "Ed"]
    assert "Anna" in names(story, as_of="2023-06-01")
    assert names(story, **then) == believed
    ws = Workspace(shutil.copytree(story.root, tmp_path / "copy"))
    staff(ws, "schema:givenName")
    ws.project.refresh("staff", date="2024-03-03")
    with open_engine() as engine:
        assert maintain(ws.project.ledger, engine, grace=timedelta(0)).files_removed
    assert (ws.values(), names(ws, **then)) == ([], believed)


def test_what_is_only_added_again_is_no_event(ws):
    size = {"predicate_uri": "schema:size", "obj_datatype": "decimal", "split": ";"}
    ws.mapping(predicate_mapping={"name": {"predicate_uri": "schema:name", "language": "en"}, "size": size})
    ws.snapshot("2024-03-01", "id,name,size\n1,A,1.5;1.5000000000000001\n2,B,\n")
    second = ws.snapshot("2024-03-02", "id,name,size\n1,A,1.5\n2,B,\n").generation
    store = ox.Store(str(ws.root / "state/graph"))
    store.update(f'DELETE WHERE {{ GRAPH ?g {{ ?s <{SCHEMA}name> "B"@en }} }}')
    del store
    ws.project.reconcile("crm", repair=True)
    assert ws.project.ledger.head().published > second
    log = events(ws.project)
    [dropped] = [each for each in log if each["generation"] >= second]
    assert ([old["value"] for old in dropped["old"]], dropped["new"]) == (["1.5000000000000001"], [])
    assert replayed(log) == exported(ws.project)
