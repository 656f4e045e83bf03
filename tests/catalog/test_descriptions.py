"""The ladder, with the real client and a stand-in for the models."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

SURE = "Each row is one of the shop's customers."
ANSWERS = {
    "easy": {"cheap": SURE},
    "invented": {"cheap": "Each row has a `birth_date` and more.", "strong": SURE},
    "vague": {"cheap": "Each row is perhaps an order.", "strong": SURE},
    "hopeless": {"cheap": "UNSURE", "strong": "See <http://x.test> for more."},
}


@pytest.fixture
def asked(ws, monkeypatch):
    requests = []

    class Models(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(request := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            table = request["messages"][0]["content"].split(",")[0].partition(".")[2]
            choice = {"finish_reason": "stop", "message": {"content": ANSWERS[table][request["model"]]}}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice], "usage": {"total_tokens": 10}}).encode())

    with HTTPServer(("127.0.0.1", 0), Models) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv(
            "AIRFLOW_CONN_LLM", json.dumps({"conn_type": "http", "host": f"http://127.0.0.1:{server.server_port}/v1"})
        )
        yield requests
        server.shutdown()


def test_drafts_climb_wait_for_review_and_lapse(ws, database, bundle, asked):
    database(";".join(f"CREATE TABLE shop.{name} AS SELECT 1 AS id, 'a secret' AS name" for name in ANSWERS))
    ws.mapping(extract={"conn_id": "db", "table": "shop.easy"}, catalog={"include": "shop.*"})
    bundle()
    assert asked == []
    ws.settings(catalog={"describe": [{"conn_id": "llm", "model": model} for model in ("cheap", "strong")]})
    assert SURE not in "".join(bundle().values())
    assert (len(asked), "secret" in str(asked)) == (7, False)
    reviews = ws.project.reviews()
    assert [(each.place[5:], each.detail["tokens"], "disagree" in each.cause) for each in reviews] == [
        ("easy", 10, False),
        ("invented", 20, False),
        ("vague", 20, True),
        ("vague", 20, True),
    ]
    ws.project.approve(*(each.id for each in reviews if each.value == SURE and each.place != "shop.invented"), by="ada")
    ws.project.reject(reviews[1].id)
    files = bundle()
    said = yaml.safe_load(files["tables/crm/shop.vague.md"].split("---\n")[1])
    assert (said["description"], said["description_by"], said["verified"][0]["by"]) == (SURE, "strong", "human:ada")
    assert (ws.project.reviews(), len(asked), bundle.result.sources["crm"]["tokens_per_accepted_draft"]) == ([], 7, 35)

    database("ALTER ROLE reader NOLOGIN")
    assert "tables/crm/shop.easy.md" not in bundle()
    database("ALTER ROLE reader LOGIN")
    assert ("human:ada" in bundle()["tables/crm/shop.easy.md"], len(asked)) == (True, 7)

    database("ALTER TABLE shop.easy ADD more int")
    assert "verified" not in bundle()["tables/crm/shop.easy.md"]
    assert [each.place for each in ws.project.reviews()] == ["shop.easy"]
