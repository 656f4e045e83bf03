"""The machine's own Chromium, logged in to a test's Airflow."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.needs import need


@contextmanager
def logged_in(instance, user="admin", **page_options):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    need(chromium, "chromium on PATH")
    with sync_playwright() as playwright:
        arguments = ["--disable-gpu", "--disable-quic", "--no-proxy-server"]
        with playwright.chromium.launch(executable_path=chromium, args=arguments) as browser:
            options = {"viewport": {"width": 1440, "height": 1000}, "locale": "en-US", **page_options}
            page = browser.new_page(base_url=instance.url, **options)
            page.set_default_timeout(60_000)
            log_in(page, instance, user)
            yield page


def log_in(page, instance, user):
    page.goto("/")
    page.locator("input[name=username]").fill(user)
    page.locator("input[name=password]").fill(instance.passwords[user])
    page.locator("button[type=submit]").click()
    page.wait_for_url(lambda url: "/auth/" not in url)
