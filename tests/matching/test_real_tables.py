"""Pairwise F1 on whole public tables, through a project and `match evaluate`."""

import csv
import json
from collections import defaultdict

import pytest
import yaml

from freshgraph.errors import UsageError
from freshgraph.ledger.manifest import ENTITY

PAPER = ["title", "authors", "venue", "year"]


def load(ws, rules, **sources):
    """Each source is (key, a column to map, its `extract`)."""
    ws.settings(targets={})
    for name, (key, column, extract) in sources.items():
        ws.mapping(name, entity="thing", primary_key=key, predicate_mapping={column: "schema:name"}, extract=extract)
    ws.write("matching.yaml", yaml.safe_dump({"thing": rules}))
    ws.project.refresh()


def papers(ws, shared_data, rules):
    folder = shared_data / "matching/dblp-acm"
    dblp, acm = {"path": str(folder / "DBLP2.csv"), "encoding": "latin-1"}, {"path": str(folder / "ACM.csv")}
    load(
        ws,
        [{"between": ["dblp", "acm"], **rule} for rule in rules],
        dblp=("id", "title", dblp),
        acm=("id", "title", acm),
    )
    scores = ws.cli_json("match", "evaluate", "thing", folder / "DBLP-ACM_perfectMapping.csv")
    print(scores)
    assert (scores["true_pairs"], scores["unknown_keys"]) == (2224, 0)
    return scores["f1"]


def same(column, **comparison):
    return {"left": column, "right": column, **comparison}


@pytest.mark.thorough
def test_written_rules_on_dblp_acm(ws, shared_data):
    loose = [same("title", similar_tokens=0.25), same("authors", similar_tokens=0.05), same("year")]
    rules = [
        {"one_to_one": True, "match": lines} for lines in (loose, [same("title", similar_tokens=0.5), same("year")])
    ]
    assert papers(ws, shared_data, rules) >= 0.99


@pytest.mark.thorough
def test_a_learned_rule_on_dblp_acm(ws, shared_data):
    assert papers(ws, shared_data, [{"learn": [same(column) for column in PAPER]}]) >= 0.98


@pytest.mark.thorough
def test_a_learned_rule_on_febrl3_is_kept_in_the_ledger(ws, shared_data, monkeypatch):
    (file,) = (shared_data / "matching/febrl3").glob("*.csv")
    header, *rows = csv.reader(file.read_text().splitlines(), skipinitialspace=True)
    rule = {"between": ["people", "people"], "learn": [same(column) for column in header[1:]]}
    load(ws, [rule], people=("rec_id", "surname", {"path": str(file)}))
    people = defaultdict(list)
    for key, *_ in rows:
        people[key.split("-")[1]].append(key)
    truth = ws.write(
        "truth.csv", "a,b\n" + "".join(f"{keys[0]},{key}\n" for keys in people.values() for key in keys[1:])
    )
    scores = ws.project.evaluate("thing", truth)
    print(scores)
    assert (scores.true_pairs, scores.f1 >= 0.99) == (6538, True)

    ledger = ws.project.ledger
    (learned,) = ledger.state(ledger.head(), ENTITY + "thing").learned.values()
    assert learned.model
    monkeypatch.delattr("freshgraph.resolve.matching.rematch.learn")
    ws.write("more.csv", file.read_text() + file.read_text().splitlines()[1].replace("rec-", "new-") + "\n")
    ws.mapping(
        "people",
        entity="thing",
        primary_key="rec_id",
        predicate_mapping={"surname": "schema:name"},
        extract={"path": "more.csv"},
    )
    assert ws.project.refresh().moved == 1


def test_names_alone_link_the_s_and_p_500_to_the_sec(ws, shared_data):
    newest = max((shared_data / "sp500-history").glob("2*.csv"))
    filers = {}
    for filer in json.loads(next(shared_data.rglob("company_tickers.json")).read_text()).values():
        filers.setdefault(filer["cik_str"], filer)
    ws.write("sec.jsonl", "".join(json.dumps(filer) + "\n" for filer in filers.values()))
    name = {"left": "Security", "right": "title", "as": "company_name"}
    rules = [{"match": [name]}, {"one_to_one": True, "match": [name | {"similar_tokens": 0.65}]}]
    load(
        ws,
        [{"between": ["sp500", "sec"], **rule} for rule in rules],
        sp500=("Symbol", "Security", {"path": str(newest)}),
        sec=("cik_str", "title", {"path": "sec.jsonl"}),
    )
    pairs = [(row["Symbol"], int(row["CIK"])) for row in csv.DictReader(newest.read_text().splitlines())]
    truth = ws.write(
        "truth.csv", "sp500,sec\n" + "".join(f"{symbol},{cik}\n" for symbol, cik in pairs if cik in filers)
    )
    scores = ws.project.evaluate("thing", truth)
    print(scores)
    assert (scores.true_pairs, scores.precision >= 0.99, scores.recall >= 0.90) == (498, True, True)

    with pytest.raises(UsageError, match="Check its columns' order"):
        ws.project.evaluate("thing", ws.write("t.csv", "sp500,sec\nx,y\n"))
