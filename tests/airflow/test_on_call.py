"""On-call's work, then a steward's, in Chromium and a real Airflow. SCREENSHOTS=folder keeps pictures of it."""

import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest
from playwright.sync_api import expect

from demo.instance import CHECKOUT
from freshgraph.web.app import create_app
from tests.entities.helpers import BY_CODE, COLUMNS, DAY1, DAY2, DAY3, configure, give, groups, value
from tests.support.airflow import running_airflow
from tests.support.browser import log_in, logged_in
from tests.support.smtp import smtp_server
from tests.web.drift import MARKUP, drift, every_route, steady


def test_loading_the_plugin_imports_no_engine():
    code = "import sys, freshgraph_pages; print({'duckdb', 'pyoxigraph', 'matplotlib'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code], cwd=CHECKOUT / "plugins", capture_output=True, text=True)
    assert done.stdout.splitlines()[-1:] == ["set()"], done.stderr


@pytest.mark.thorough
def test_an_alert_is_resolved_a_conflict_settled_and_a_merge_split(ws, tmp_path):
    ws.settings(alerts={"notify": [{"type": "mail", "to": "on-call@example.com"}]})
    steady(ws)
    drift(ws, changed=12)
    expect.set_options(timeout=60_000)
    with smtp_server() as mail:
        env = mail.env | {"AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "true"}
        users = {"admin": "admin", "vic": "viewer"}
        with (
            running_airflow(tmp_path / "airflow", ws.root, env=env, users=users) as airflow,
            logged_in(airflow.instance, color_scheme="light") as page,
        ):
            airflow.wait_for(lambda: "freshgraph_reconcile" in airflow.dag_ids(), "the DAGs to be parsed")
            sweep(airflow)
            [alert] = ws.project.alerts()
            path = f"/freshgraph/alerts/{alert.id}"
            assert airflow.instance.url + path in mail.bodies[0]
            check_guards(airflow, ws, path)

            blocked = []
            page.on("console", lambda m: "Content Security Policy" in m.text and blocked.append(m.text))
            page.get_by_role("link", name="freshgraph", exact=True).click()
            frame = page.frame_locator("iframe[title=freshgraph]")
            frame.get_by_role("link", name="crm: Different").click()
            expect(frame.get_by_text("jumped from 0 to 12")).to_be_visible()
            expect(frame.get_by_text(MARKUP, exact=True)).to_be_visible()
            with page.expect_download() as download:
                frame.get_by_role("link", name="Download CSV").click()
            assert MARKUP in download.value.path().read_text()

            frame.get_by_label("Note").fill("Looking into it")
            frame.get_by_label("Note").press("Enter")
            expect(frame.get_by_text("by admin, just now: Looking into it")).to_be_visible()
            frame.get_by_role("button", name="Approve 01").click()
            expect(frame.get_by_role("status")).to_contain_text("Approved 1 review.")
            for theme in ("dark", "light"):
                page.emulate_media(color_scheme=theme)
                expect(frame.locator("html")).to_have_attribute("data-theme", theme)
                picture(page, f"alert-{theme}")
            frame.get_by_role("link", name="Approve all 11").click()
            frame.get_by_role("button", name="Approve all 11").click()
            expect(frame.get_by_role("status")).to_contain_text("Approved 11 reviews.")
            assert MARKUP in ws.values()

            sweep(airflow)
            # The link in the mail, opened by someone who has yet to log in.
            page.context.clear_cookies()
            assert page.goto(path).status == 401
            page.get_by_role("link", name="Log in to Airflow").click()
            page.locator("input[name=username]").fill("vic")
            page.locator("input[name=password]").fill(airflow.instance.passwords["vic"])
            page.locator("button[type=submit]").click()
            expect(page.get_by_text("The count is back at 0.")).to_be_visible()
            assert blocked == []
            page.context.clear_cookies()
            log_in(page, airflow.instance, "admin")
            settle_a_conflict_and_split_a_merge(ws, page)
        assert mail.subjects == ["[freshgraph] FIRING: crm different", "[freshgraph] RESOLVED: crm different"]


def settle_a_conflict_and_split_a_merge(ws, page):
    for name in ("erp", "reg"):
        ws.mapping(name, entity="company", schedule="manual", predicate_mapping=COLUMNS)
    ws.mapping(
        "deals",
        predicate_mapping={"name": "schema:name", "buyer": {"predicate_uri": "schema:buyer", "references": "erp"}},
    )
    configure(ws, BY_CODE[2:], name={"precedence": ["reg"], "on_conflict": "flag"})
    give(ws, "erp", DAY1, "1,a,Acme,40,tools", "2,b,Bolt,7")
    give(ws, "reg", DAY2, "1,a,Acme AG,42,metal", "2,b,Bolt,900")
    ws.snapshot(DAY1, "id,name,buyer\n1,Anvils,1\n2,Rockets,1\n", "deals")

    page.goto("/freshgraph/reviews?kind=conflict")
    page.get_by_role("link", name="1", exact=True).click()
    picture(page, "conflict")
    page.get_by_label("Why").fill("The register is right")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("status")).to_contain_text("The decision is recorded")
    page.get_by_role("link", name="erp/1").click()
    expect(page.get_by_text("Picked by admin.")).to_be_visible()
    expect(page.get_by_role("group", name="Edges to and from this entity")).to_contain_text("Rockets")
    page.get_by_text("Decide staff").click()
    form = page.get_by_role("form", name="Decide staff")
    form.get_by_label("40 erp/1").check()
    picture(page, "entity")
    form.get_by_role("button", name="Verify").click()

    page.goto("/freshgraph/entities/erp?key=2")
    expect(page.get_by_text("rule 1 (code) with reg/2")).to_be_visible()
    page.get_by_label("Split off reg/2").check()
    page.get_by_role("button", name="Split off the ticked").click()
    expect(page.get_by_role("rowheader", name="Split", exact=True)).to_be_visible()

    give(ws, "reg", DAY3, "1,a,Acme AG,42,steel", "2,b,Bolt,901")
    assert [value(ws, "erp/1"), value(ws, "erp/1", "staff"), value(ws, "erp/2", "staff")] == ["Acme AG", "40", "7"]
    assert {"erp/1 reg/1", "erp/2", "reg/2"} <= set(groups(ws))


def picture(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)


def sweep(airflow):
    path = f"dags/freshgraph_reconcile/dagRuns/{quote(airflow.trigger('freshgraph_reconcile'))}"
    airflow.wait_for(lambda: airflow.call("GET", path)["end_date"], "the sweep to end")
    assert airflow.call("GET", path)["state"] == "success"


def check_guards(airflow, ws, path):
    with httpx.Client(base_url=airflow.instance.url, trust_env=False, timeout=60) as http:
        routes = every_route(create_app(ws.root, lambda: None))
        assert {http.request(method, f"/freshgraph{route}").status_code for method, route in routes} == {401}

        def as_user(user, site):
            login = {"username": user, "password": airflow.instance.passwords[user]}
            token = http.post("/auth/token", json=login).json()["access_token"]
            return {"Cookie": f"_token={token}", "Sec-Fetch-Site": site}

        viewer, foreign = as_user("vic", "same-origin"), as_user("admin", "cross-site")
        seen = http.get(path, headers=viewer).text
        assert "Firm 3 Ltd" in seen and "Acknowledge</button>" not in seen
        for headers, reason in [(viewer, "may trigger the DAG"), (foreign, "another site")]:
            refused = http.post(f"{path}/acknowledge", headers=headers)
            assert refused.status_code == 403 and reason in refused.json()["detail"]
    assert ws.project.alerts()[0].state == "firing"
