"""Documents through the whole pipeline."""

import sqlite3

import pytest

from freshgraph.errors import MissingFile, UsageError
from freshgraph.extract.documents import reader
from tests.promises.helpers import table
from tests.support.traces import traces_in
from tests.web.site import Site, text

FACTS = """SELECT ?who ?what ?whom { ?fact a fg:Inferred; rdf:predicate ?what;
    rdf:subject/(schema:name|schema:legalName) ?who; rdf:object/schema:legalName ?whom }"""


def facts(ws, **when):
    rows = ws.project.query(FACTS, **when).to_pandas().values.tolist()
    return sorted(f"{who} {what.rpartition('/')[2]} {whom}" for who, what, whom in rows)


@pytest.fixture
def shown(monkeypatch):
    """Every sentence that the model is given."""
    sentences, load = [], reader.recognizer

    def counting(*arguments):
        model = load(*arguments)
        return model._replace(find=lambda texts: sentences.extend(texts) or model.find(texts))

    monkeypatch.setattr(reader, "recognizer", counting)
    return sentences


@pytest.mark.thorough
def test_a_later_item_ends_what_an_earlier_one_began(ws, news, shown):
    ws.mapping(entity="company", predicate_mapping={"name": "schema:legalName"}, extract={"path": "crm/{ds}.csv"})
    ws.write("crm/2019-01-01.csv", table("1,ACME Ltd"))
    ws.write(
        "matching.yaml", "company: [{between: [crm, extracted], match: {left: name, right: name, as: company_name}}]"
    )
    ws.write("news/b.txt", "Oslo, 9 May 2023\n\nAnn Lee spoke. Lee stepped down as CEO of Acme on 2 May.")
    ws.write("news/2020-03-01.txt", "Acme Inc. named Ann Lee as its CEO.")
    ws.project.refresh("crm", date="2019-01-01")
    ws.project.refresh("extracted")
    held = ["Ann Lee ceoOf ACME Ltd"]
    assert [facts(ws, as_of=day) for day in ("2020-02-29", "2020-03-01", "2023-05-01", "2023-05-02")] == [
        [],
        held,
        held,
        [],
    ]
    assert len(shown) == 4

    ws.write("news/b.txt", "Oslo, 9 May 2023\n\nAnn Lee did not step down as CEO of Acme.")
    ws.project.refresh("extracted")
    assert (facts(ws), shown[4:]) == (held, ["Oslo, 9 May 2023", "Ann Lee did not step down as CEO of Acme."])
    evidence = "SELECT ?d ?s ?c ?m { ?f rdf:object ?o; fg:document ?d; fg:span ?s; fg:confidence ?c; fg:model ?m }"
    [(document, span, confidence, model)] = ws.project.query(evidence).to_pandas().values.tolist()
    assert (document, span, confidence, model[-6:]) == ("news/2020-03-01.txt", "0-35", 1, "@0.0.0")
    assert not any(
        any(vars(each).values())
        for name, each in ws.project.reconcile("extracted").sources.items()
        if name != "extracted"
    )
    assert len(shown) == 6
    ws.project.reread("extracted")
    assert len(shown) == 9


def test_a_deleted_document_takes_only_what_it_alone_supported(ws, news):
    first = ws.write("news/2020-01-01.txt", "Acme acquired Bolt. Acme invested in Core.")
    ws.write("news/2021-01-01.txt", "Bolt was bought by Acme.")
    ws.project.refresh()
    assert facts(ws) == ["Acme acquired Bolt", "Acme investedIn Core"]
    first.unlink()
    ws.project.refresh()
    assert (facts(ws), facts(ws, as_of="2020-06-01"), ws.values("legalName")) == (
        ["Acme acquired Bolt"],
        [],
        ["Acme", "Bolt"],
    )


@pytest.mark.thorough
def test_a_doubt_waits_with_its_sentence_and_an_erasure_reaches_it(ws, news):
    ws.write("news/2020-01-01.txt", "Acme acquired Bolt. Ann Lee is CEO of Core.")
    ws.write("news/2024-01-01.txt", "Acme divested Bolt years ago. Ann Lee quit as CEO of Core last year.")
    ws.project.refresh()
    assert facts(ws) == ["Acme acquired Bolt", "Ann Lee ceoOf Core"]
    sold, _ = ws.project.reviews()
    assert sold.cause.endswith('date. The sentence: "Acme acquired Bolt." Ended by: "Acme divested Bolt years ago."')
    ws.project.approve(sold.id)
    ws.project.erase("extracted_person", "ann lee", reason="asked")
    ws.project.refresh()
    assert (facts(ws), ws.project.reviews()) == ([], [])
    assert traces_in(ws.root / "state", "Ann Lee", "ann lee", "ann%20lee") == []


def test_what_has_no_date_cannot_be_approved(ws, news):
    ws.write("news/undated.txt", "Acme acquired Bolt.")
    ws.project.refresh()
    [review] = ws.project.reviews("extracted_facts")
    with pytest.raises(UsageError, match=r"Give news/undated\.txt one"):
        ws.project.approve(review.id)


@pytest.mark.thorough
def test_a_column_of_documents(ws, news, monkeypatch):
    with sqlite3.connect(ws.root / "db") as database:
        database.execute("CREATE TABLE notes AS SELECT 1 AS id, 'Core is owned by Dyno.' AS body, '2022-02-02' AS day")
    monkeypatch.setenv("AIRFLOW_CONN_DB", f"sqlite:///{ws.root}/db")
    news(path=None, conn_id="db", table="notes", column="body", date="day")
    assert {each.level for each in ws.project.check()} == {"ok"}
    ws.project.refresh()
    assert [facts(ws, as_of=day) for day in ("2022-02-01", "2022-02-02")] == [[], ["Core parentOrganization Dyno"]]


def approve_all(ws):
    ws.project.approve(*(each.id for each in ws.project.reviews()))


@pytest.mark.thorough
def test_the_last_document_can_go_and_a_pdf_stops_nothing(ws, news, caplog):
    files = [ws.write("news/2020-01-01.txt", "Acme acquired Bolt."), ws.write("news/empty.txt", "")]
    (pdf := ws.root / "news/report.pdf").write_bytes(b"%PDF-1.4\n%\xe2\xe3")
    ws.project.refresh()
    assert facts(ws) == ["Acme acquired Bolt"]
    assert "news/report.pdf is not plain text" in caplog.text
    for each in (*files, pdf):
        each.unlink()
    ws.project.refresh()
    assert (facts(ws), ws.values("legalName")) == ([], [])
    pdf.parent.rmdir()
    with pytest.raises(MissingFile):
        ws.project.refresh("extracted")


@pytest.mark.thorough
def test_each_doubt_in_a_sentence_has_a_review_of_its_own(ws, news):
    ws.write("news/a.txt", "Acme acquired Bolt. Core invested in Dyno in March 2020.")
    ws.project.refresh()
    assert facts(ws, as_of="2020-03-01") == ["Core investedIn Dyno"]
    assert len(reviews := ws.project.reviews()) == 3
    assert "Acme acquired Bolt." in text(Site(ws).get(f"/reviews/{reviews[0].id}"))
    approve_all(ws)
    assert facts(ws) == ["Acme acquired Bolt", "Core investedIn Dyno"]


@pytest.mark.thorough
def test_an_approved_start_is_ended_by_a_later_document(ws, news):
    ws.write("news/2020-01-01.txt", "Acme acquired Bolt last year.")
    ws.project.refresh()
    approve_all(ws)
    ws.write("news/2021-01-01.txt", "Acme divested Bolt.")
    ws.project.refresh()
    assert (facts(ws), facts(ws, as_of="2020-06-01"), ws.project.reviews()) == ([], ["Acme acquired Bolt"], [])


@pytest.mark.thorough
def test_an_approved_end_lets_it_start_again_and_needs_no_date(ws, news):
    ws.write("news/2020-01-01.txt", "Acme acquired Bolt. Acme acquired Core.")
    ws.write("news/2021-01-01.txt", "Acme divested Bolt last year.")
    ws.write("news/2022-01-01.txt", "Acme acquired Bolt.")
    ws.write("news/undated.txt", "Acme divested Core.")
    ws.project.refresh()
    approve_all(ws)
    for _ in range(2):
        ws.project.refresh()
        assert (facts(ws), facts(ws, as_of="2021-06-01"), ws.project.reviews()) == (["Acme acquired Bolt"], [], [])


@pytest.mark.thorough
def test_an_erased_name_goes_where_the_model_missed_it(ws, news):
    ws.write("news/2020-01-01.txt", "Ann Lee spoke. Acme thanked ANN LEE.")
    ws.project.refresh()
    ws.project.erase("extracted_person", "ann lee", reason="asked")
    ws.project.refresh()
    assert traces_in(ws.root / "state", "Ann Lee", "ANN LEE", "ann lee") == []


@pytest.mark.thorough
@pytest.mark.parametrize("prefix", ["news", "news/", "news/*.txt"])
def test_an_s3_prefix(ws, news, shown, s3, bucket, prefix):
    news(path=f"s3://{bucket}/{prefix}", conn_id="aws_test")
    s3.client.put_object(Bucket=bucket, Key="news/2020-01-01.txt", Body=b"Acme acquired Bolt.")
    s3.client.put_object(Bucket=bucket, Key="newsletter/2020-01-01.txt", Body=b"Core acquired Dyno.")
    ws.project.refresh()
    ws.project.refresh()
    assert (facts(ws), len(shown)) == (["Acme acquired Bolt"], 1)
    s3.client.delete_object(Bucket=bucket, Key="news/2020-01-01.txt")
    ws.project.refresh()
    assert facts(ws) == []
