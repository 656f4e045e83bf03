"""One page, start to finish, in Chromium and a real Airflow. SCREENSHOTS=folder keeps pictures of it."""

import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import httpx
from playwright.sync_api import expect

from demo.instance import CHECKOUT
from freshgraph.web.app import create_app
from tests.support.airflow import running_airflow
from tests.support.browser import logged_in
from tests.support.smtp import smtp_server
from tests.web.drift import MARKUP, drift, every_route, steady


def test_loading_the_plugin_imports_no_engine():
    code = "import sys, freshgraph_pages; print({'duckdb', 'pyoxigraph', 'matplotlib'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code], cwd=CHECKOUT / "plugins", capture_output=True, text=True)
    assert done.stdout.splitlines()[-1:] == ["set()"], done.stderr


def test_an_alert_is_raised_acknowledged_repaired_and_resolved(ws, tmp_path):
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
                if folder := os.environ.get("SCREENSHOTS"):
                    page.screenshot(path=Path(folder) / f"alert-{theme}.png")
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
        assert mail.subjects == ["[freshgraph] FIRING: crm different", "[freshgraph] RESOLVED: crm different"]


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
