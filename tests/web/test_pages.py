"""The pages on a real project."""

import csv
import html
import io
import re
from datetime import UTC, datetime, timedelta

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from freshgraph.health.findings import Difference, Discrepancy
from freshgraph.web.download import CsvDownload
from tests.entities.helpers import COLUMNS, configure, give
from tests.support.workspace import Workspace
from tests.web.drift import MARKUP, drift, every_route, steady
from tests.web.site import ROOT, Site, text


def drifted_site(ws):
    steady(ws)
    ws.mapping("tags", predicate_mapping={"size": {"predicate_uri": "schema:size", "obj_datatype": "integer"}})
    ws.snapshot("2024-03-01", "id,size\na/b c,1\nd,huge\n", "tags")
    drift(ws, changed=30, gone=10, new=10)
    ws.project.reconcile("crm")
    return Site(ws)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """For tests that change nothing."""
    return drifted_site(Workspace(tmp_path_factory.mktemp("pages")))


def test_every_link_leads_to_a_page_under_the_prefix_with_no_markup_from_a_source(site):
    seen, waiting = {}, [f"{ROOT}/", f"{ROOT}/entities?q=script"]
    while waiting:
        link = waiting.pop()
        # One of each sort is enough.
        if (sort := re.sub(r"(?<=reviews/)[0-9a-f]{8,}|key=\d+|&back=.*", "", link)) in seen:
            continue
        assert link.startswith(ROOT)
        seen[sort] = response = site.get(link.removeprefix(ROOT))
        assert response.headers["content-security-policy"].startswith("default-src 'none'")
        if "html" in response.headers["content-type"]:
            assert MARKUP not in response.text
            links = map(html.unescape, re.findall(r'(?:href|src)="([^"#]+)"', response.text))
            waiting += [link for link in links if not link.startswith("https://")]
    assert {f"{ROOT}/sources/crm/chart.svg?size=small", f"{ROOT}/reviews/", f"{ROOT}/entities/crm?"} <= set(seen)


def test_the_overview_puts_trouble_first(site):
    page = text(site.get("/"))
    assert "3 open alerts" in page and "Open reviews 41" in page and "Target graph Up to date" in page
    assert re.search(r"crm firing 60 records 10 .*10 .*30 .* tags 2 records Not swept yet", page)
    assert "No source has that in its name." in text(site.get("/?name=zzz"))


def test_an_alert_shows_both_sides_page_by_page_and_as_csv(site):
    path = site.alert("different")
    first = site.get(path)
    assert "jumped from 0 to 30" in text(first) and "without updated_at moving" in text(first)
    assert f"01 schema:name {MARKUP} Firm 1 source → ledger Approve" in text(first)
    assert "javascript:alert(1)" in text(first) and 'href="javascript' not in first.text
    assert '<a href="https://example.com/1"' in first.text
    assert "26–30 of 30 records" in text(site.get(f"{path}?page=99"))
    rows = list(csv.DictReader(io.StringIO(site.get(f"{path}/records.csv").text)))
    assert len({row["key"] for row in rows}) == 30
    assert {(row["source_value"], row["graph_value"]) for row in rows if row["key"] == "02"} == {("'=1+1", "Firm 2")}


def test_a_chart_is_drawn_again_only_when_the_sweeps_change(site):
    chart = site.get("/sources/crm/chart.svg")
    assert chart.headers["content-type"] == "image/svg+xml" and "#ef4444" in chart.text
    again = site.client.get(chart.url, headers={"user": "ada", "if-none-match": chart.headers["etag"]})
    assert again.status_code == 304
    assert "#ef4444" not in site.get("/sources/tags/chart.svg").text


def test_search_finds_a_key_that_needs_escaping(site):
    [link] = re.findall(rf'href="{ROOT}(/entities/tags[^"]+)"', site.get("/entities?q=B+C").text)
    page = text(site.get(link))
    assert "tags: a/b c" in page and "2024-03-01 schema:size 1 xsd:integer none" in page


def test_every_route_needs_a_login_and_says_where_to_get_one(site):
    routes = every_route(site.app)
    assert len(routes) == 23
    for method, path in routes:
        assert site.client.request(method, ROOT + path).status_code == 401, path
    login = "https://airflow.test/airflow/api/v2/auth/login?next=%2Fairflow%2Ffreshgraph%2Falerts%2Fabc"
    assert f'href="{login}"' in site.get("/alerts/abc", user="", status=401).text
    for path in ("/docs", "/openapi.json"):
        site.get(path, user="", status=404)


@pytest.mark.parametrize(
    ("user", "headers"),
    [
        ("vic", None),
        ("tom", None),
        ("ada", {"sec-fetch-site": "same-site", "origin": "http://testserver"}),
        ("ada", {"origin": "https://elsewhere.test"}),
        ("ada", {"origin": "null"}),
        ("ada", {}),
    ],
)
def test_a_write_without_the_right_or_from_another_site_changes_nothing(site, user, headers):
    before, alert = site.ws.project.status().generation, site.alert("missing_in_graph")
    [review] = site.ws.project.reviews("crm", limit=1)
    form = {"ids": review.id, "source": "crm", "kind": "different", "amount": 30, "until": "2099-01-01"}
    paths = [f"{alert}/{action}" for action in ("acknowledge", "silence", "accept", "repair")]
    for path in paths + [f"/reviews/{which}/{how}" for which in ("all", "selected") for how in ("approve", "reject")]:
        site.post(path, user, 403, headers, **form)
    status = site.ws.project.status()
    assert (status.generation, status.open_reviews, {a.state for a in status.alerts}) == (before, 41, {"firing"})


def test_a_viewer_sees_no_way_to_write(site):
    [review] = site.ws.project.reviews("crm", limit=1)
    for path in (
        site.alert("different"),
        site.alert("missing_in_graph"),
        "/reviews?source=crm",
        f"/reviews/{review.id}",
    ):
        assert not re.search("Approve|Reject|Acknowledge|Silence|Add the missing", text(site.get(path, "vic")))


def test_a_source_is_hidden_from_whoever_may_not_read_its_dag(site):
    for path in ("/", "/alerts", "/reviews", "/entities?q=1"):
        assert "crm" not in text(site.get(path, "tom"))
    assert "1 open review " in text(site.get("/reviews", "tom"))
    alert, [review] = site.alert("different"), site.ws.project.reviews("crm", limit=1)
    for path in (alert, f"{alert}/records.csv", f"/reviews/{review.id}", "/reviews?source=crm", "/sources/crm"):
        site.get(path, "tom", 403)
    for path in ("/sources/crm/chart.svg", "/entities/crm?key=01", "/entities?q=a&source=crm"):
        site.get(path, "tom", 403)


def test_mistakes_get_a_message(site):
    alert = site.alert("different")
    assert 'No alert has the id "nope"' in text(site.get("/alerts/nope", status=404))
    assert 'No source is called "nope"' in text(site.get("/sources/nope", status=404))
    assert "never had a record" in text(site.get("/entities/crm?key=nope", status=404))
    assert "is not a kind of review" in text(site.get("/reviews?kind=nope", status=400))
    assert "until: Input should be a valid date" in text(site.post(f"{alert}/silence", status=400, until="soon"))
    assert "up to 2,000 characters" in text(site.post(f"{alert}/acknowledge", status=400, note="x" * 2001))
    stale = site.post("/reviews/all/approve", status=409, source="crm", kind="different", amount=29)
    assert "You confirmed 29, but 30 are open now" in text(stale)
    assert site.post("/reviews/selected/approve", back="//elsewhere.test/").url.path == f"{ROOT}/"
    for odd in ("/?done=approved&n=inf&lapsed=nan", "/entities?q=%00'$a", "/reviews?page=-99999999999999999999"):
        site.get(odd)
    for absent in ("/entities/crm?key=%00'$a", "/entities/crm?key=", "/reviews/%00'$a"):
        site.get(absent, status=404)


def test_the_person_on_call_works_through_three_alerts(ws):
    site = drifted_site(ws)
    different, gone, missing = map(site.alert, ("different", "missing_in_source", "missing_in_graph"))
    page = site.post(f"{different}/acknowledge", headers={"origin": "https://airflow.test"}, note=MARKUP)
    assert f"Acknowledged by ada, just now : {MARKUP}" in text(page)
    today = datetime.now(UTC).date()
    assert f"until {today + timedelta(days=3)} 00:00" in text(site.post(f"{gone}/silence", until=today + timedelta(2)))
    assert "The silence is lifted." in text(site.post(f"{gone}/silence", until=today - timedelta(1)))
    assert "Repaired 10 records." in text(site.post(f"{missing}/repair"))

    ids = [review.id for review in ws.project.reviews("crm", kind="different", limit=2)]
    assert "Approved 2 reviews." in text(site.post("/reviews/selected/approve", ids=ids, back=different))
    assert "Decided by ada" in text(site.get(f"/reviews/{ids[0]}"))
    assert "already approved" in text(site.post("/reviews/selected/reject", status=400, ids=ids))
    assert "Approve 28 reviews of crm?" in text(site.get("/reviews/all/approve?source=crm&kind=different"))
    assert "Approved 28" in text(site.post("/reviews/all/approve", source="crm", kind="different", amount=28))
    assert "Rejected 10" in text(site.post("/reviews/all/reject", source="crm", kind="missing_in_source", amount=10))
    assert "ada accepted the new level." in text(site.post(f"{gone}/accept", note="Archived on purpose"))
    assert MARKUP in ws.values() and len(ws.values()) == 70

    ws.project.reconcile("crm")
    assert "No open alerts" in text(site.get("/"))
    assert "The count is back at 0." in text(site.get(different))


def test_a_page_drawn_before_the_last_sweep_decides_nothing(ws):
    site = drifted_site(ws)
    missing, bulk = site.alert("missing_in_graph"), {"source": "crm", "kind": "different", "amount": 30}

    def shown(path):
        [sweep] = set(re.findall(r'name="sweep" value="(\d+)"', site.get(path).text))
        return sweep

    old = shown(missing)
    assert shown("/reviews/all/approve?source=crm&kind=different") == old
    drift(ws, changed=30, gone=10, new=25)
    ws.project.reconcile("crm")
    for path in (f"{missing}/repair", f"{missing}/accept", "/reviews/all/approve", "/reviews/all/reject"):
        assert "Another sweep has run" in text(site.post(path, status=409, sweep=old, **bulk))
    assert len(ws.values()) == 60
    assert "Repaired 25 records." in text(site.post(f"{missing}/repair", sweep=shown(missing)))

    ids = [ws.project.reviews(source, limit=1)[0].id for source in ("crm", "tags")]
    assert "Part of this was applied" in text(site.post("/reviews/selected/approve", status=400, ids=ids))
    assert "Part of this" not in text(site.post("/reviews/selected/approve", status=400, ids=ids[1:]))


def test_a_link_leads_to_its_own_record_whatever_the_key(ws):
    ws.mapping(primary_key=["a", "b"], extract={"mode": "watermark", "path": "crm.csv", "modified_at": "at"})
    keys = {"a b,1": "space", "a%20b,1": "percent", **{f"x/y,{n}": f"slash{n}" for n in range(8)}}

    def write(ending):
        ws.write("crm.csv", "a,b,name,at\n" + "".join(f"{k},{name}{ending},2024-03-01\n" for k, name in keys.items()))

    write("")
    ws.project.refresh()
    ws.project.reconcile(date=datetime.now(UTC).date() - timedelta(weeks=1))
    write(" Ltd")
    ws.project.reconcile()
    site = Site(ws)
    for path in (site.alert("different"), "/entities?q=a"):
        links = re.findall(rf'href="{ROOT}(/entities/crm[^"]+)"', site.get(path).text)
        names = [re.search(r"name schema:name (\w+)", text(site.get(link)))[1] for link in links[:3]]
        assert sorted(names) == ["percent", "slash0", "space"]


def test_a_held_batch_and_a_failed_sweep_have_pages_too(ws):
    ws.mapping()
    ws.snapshot("2024-03-01", "id,name\n1,Ada\n")
    with pytest.raises(Exception, match="review"):
        ws.snapshot("2024-03-02", "id,name\n")
    with pytest.raises(Exception, match="2024-03-09"):
        ws.project.reconcile("crm", date="2024-03-09")
    ws.project.check_health()
    site, [review] = Site(ws), ws.project.reviews()
    assert "Review the held batch" in text(site.get(site.alert("held")))
    assert "drift is not being measured" in text(site.get(site.alert("sweep_failed")))
    assert "failed" in text(site.get("/sources/crm"))
    assert "Held batch" in text(site.get("/reviews")) and "Withdrawn 1" in text(site.get(f"/reviews/{review.id}"))
    site.post("/reviews/selected/approve", ids=review.id)
    assert "2024-03-02 withdrawn ceased 2024-03-01 schema:name Ada" in text(site.get("/entities/crm?key=1"))


def test_late_facts_and_a_lagging_target_stand_out(ws):
    ws.mapping(freshness="1h", extract={"mode": "watermark", "path": "crm.csv", "modified_at": "at"})
    for hours in (9, 3, 2):
        ws.write("crm.csv", f"id,name,at\n{hours},Ada,{(datetime.now(UTC) - timedelta(hours=hours)).isoformat()}\n")
        ws.project.quadify("crm", ws.project.extract("crm"))
        if hours > 2:
            ws.project.load()
    page = text(Site(ws).get("/"))
    assert "2h / 3h / 3h, late target 60m" in page and "behind 1 generation waiting" in page


def test_a_long_download_has_one_header_and_every_row():
    differences = [Difference("current", "p", ['"a"'], [])]
    records = (Discrepancy("", str(key), "different", "store", differences) for key in range(4500))
    app = FastAPI()
    app.get("/")(lambda: CsvDownload(records, "long"))
    assert [line.partition(",")[0] for line in TestClient(app).get("/").text.split()] == ["key", *map(str, range(4500))]


def test_the_pages_follow_the_config_files(ws):
    site = Site(ws)
    assert "No sources to show." in text(site.get("/"))
    assert "Nothing is waiting" in text(site.get("/reviews"))
    ws.mapping(shedule="@daily")
    assert 'unknown key "shedule"' in text(site.get("/sources/crm"))
    ws.settings(ledgr="x")
    page = text(site.get("/", "tom", 400))
    assert 'unknown key "ledgr"' in page and "shedule" not in page


def test_a_shared_entity_is_shown_and_decided_only_with_rights_to_all_its_sources(ws):
    for name in ("crm", "tags"):
        ws.mapping(name, entity="company", predicate_mapping=COLUMNS)
    configure(
        ws, [{"between": ["crm", "tags"], "match": {"left": "code", "right": "code"}}], name={"on_conflict": "flag"}
    )
    give(ws, "crm", "2024-03-01", "1,a,Secret")
    give(ws, "tags", "2024-03-02", "1,a,<b>Known</b>", "2,b,Other")
    site, (review,) = Site(ws), ws.project.reviews()

    assert "<b>Known" not in site.get("/entities/tags?key=1").text + site.get(f"/reviews/{review.id}").text
    assert "Secret" not in site.get("/reviews", "tom").text
    assert "Decide" not in text(site.get("/entities/tags?key=1", "vic"))
    for path in ("/entities/tags?key=1", f"/reviews/{review.id}"):
        site.get(path, "tom", 403)
    site.post("/reviews/selected/approve", "tom", 403, ids=review.id)
    site.post("/entities/tags/link?key=2", "tom", 403, other="crm/1", act="merge")
    pick = {"predicate": "https://schema.org/name", "act": "pick", "value": "Typed"}
    assert "changed since you looked" in text(site.post("/entities/tags/value?key=1", status=400, seen="old", **pick))
    assert ws.project.decisions() == []

    assert "Picked by ada" in text(site.post("/entities/tags/value?key=1", **pick))
    assert "merged with crm/1 by ada" in text(site.post("/entities/tags/link?key=2", other="crm/1", act="merge"))
    undone = site.post("/entities/tags/undo?key=2", decision=ws.project.decisions()[0].id, why="Hasty")
    assert "Undone by ada just now Hasty" in text(undone)
