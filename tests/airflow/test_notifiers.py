"""The `notify` task, against servers on loopback. The alert's sample key is full of markup."""

import html
import json
import shutil
import sys
from datetime import UTC, datetime

import pytest

from freshgraph import errors
from freshgraph.config.alerts import Notifier
from freshgraph.health.notices import Notice
from freshgraph.ledger.health import Alert, Trouble
from tests.support.listener import http_listener
from tests.support.smtp import smtp_server
from tests.support.workspace import Workspace

KEY = "0 {{ 6 * 7 }} {% x <!channel> <http://example.com|a> & <b>é {link}"
SUBJECT = "[freshgraph] FIRING: crm different"
MAIL = {"type": "mail", "to": ["ops@example.com", "dev@example.com"]}
OWN_NOTIFIER = """
import json, pathlib
from airflow.sdk import BaseNotifier

class Pager(BaseNotifier):
    template_fields = ("event",)

    def __init__(self, file, event, conn_id, priority: int, loud: bool | None = None):
        super().__init__()
        self.file, self.event = file, event | {"conn_id": conn_id, "how": [priority, loud]}

    def notify(self, context):
        pathlib.Path(self.file).write_text(json.dumps(self.event))
"""


def write_rows(ws, name):
    ws.write("crm.csv", "id,name,at\n" + "".join(f"{key},{name},2024-03-01T00:00:00Z\n" for key in [KEY, *"abcdefghi"]))


@pytest.fixture(scope="module")
def drifted(tmp_path_factory):
    ws = Workspace(tmp_path_factory.mktemp("drifted"))
    ws.mapping(extract={"mode": "watermark", "path": "crm.csv", "modified_at": "at"})
    write_rows(ws, "Ada")
    ws.project.refresh()
    ws.project.reconcile(date="2026-03-01")
    write_rows(ws, "Bo")
    ws.project.reconcile(date="2026-03-08")
    return ws.root


@pytest.fixture
def link(ws, drifted, monkeypatch):
    """Gives the workspace a firing alert."""
    shutil.copytree(drifted, ws.root, dirs_exist_ok=True)
    monkeypatch.setenv("AIRFLOW__API__BASE_URL", "https://example.com/airflow/")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (alert,) = ws.project.alerts()
    return f"https://example.com/airflow/freshgraph/alerts/{alert.id}"


@pytest.fixture
def notify(ws, link, execute):
    def notify(*notifiers):
        ws.settings(alerts={"notify": list(notifiers)})
        return execute("health", "notify")

    return notify


@pytest.fixture
def mailbox(monkeypatch):
    with smtp_server() as mailbox:
        monkeypatch.setenv(*mailbox.env.popitem())
        yield mailbox


@pytest.fixture
def slack(monkeypatch):
    with http_listener() as server:
        connection = {"conn_type": "slackwebhook", "password": f"{server.url}/dummy-token"}
        monkeypatch.setenv("AIRFLOW_CONN_CHAT", json.dumps(connection))
        yield server


def test_mail_is_retried_then_sent_once_and_once_more_on_resolving(ws, notify, mailbox, link):
    mailbox.refusals = 1
    with pytest.raises(errors.TransientError, match="stay due"):
        notify(MAIL)
    assert [notify(MAIL), notify(MAIL)] == [1, 0]
    assert mailbox.messages[0]["To"] == "ops@example.com, dev@example.com"
    assert html.escape(KEY) in mailbox.bodies[0]
    assert f'<a href="{link}">' in mailbox.bodies[0]

    write_rows(ws, "Ada")
    ws.project.reconcile()
    assert [notify(MAIL), notify(MAIL)] == [1, 0]
    assert mailbox.subjects == [SUBJECT, "[freshgraph] RESOLVED: crm different"]


def test_slack_gets_no_mention_or_link_and_its_failure_repeats_no_mail(notify, slack, mailbox, link):
    both = {"type": "slack", "conn_id": "chat"}, MAIL
    slack.status = 404
    with pytest.raises(errors.TransientError, match="slack") as failure:
        notify(*both)
    assert "dummy-token" not in str(failure.value)
    slack.status = 200
    assert (notify(*both), mailbox.subjects) == (1, [SUBJECT])
    text = json.loads(slack.bodies[-1])["text"]
    assert "{{ 6 * 7 }} {% x &lt;!channel&gt; &lt;http://example.com|a&gt; &amp; &lt;b&gt;é {link}" in text
    assert text.startswith(f"*{SUBJECT}*\n") and text.endswith(link)


def test_sns_gets_the_text_within_its_limits(notify, link, monkeypatch):
    import boto3
    import moto

    from freshgraph.airflow.notifiers import send

    connection = {"conn_type": "aws", "login": "testing", "password": "testing", "extra": {"region_name": "us-east-1"}}
    monkeypatch.setenv("AIRFLOW_CONN_AWS_DEFAULT", json.dumps(connection))
    with moto.mock_aws():
        sns, sqs = (boto3.client(service, region_name="eu-west-1") for service in ("sns", "sqs"))
        topic, queue = sns.create_topic(Name="alerts")["TopicArn"], sqs.create_queue(QueueName="q")["QueueUrl"]
        sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=topic.replace("sns", "sqs").replace("alerts", "q"))
        settings = {"type": "sns", "target_arn": topic}
        assert notify(settings) == 1
        trouble = Trouble(summary="It failed.", cause="é" * 300_000, next_step="Mend it.")
        huge = Alert(id="a1", source="s" * 100, kind="sweep_failed", fired_at=datetime.now(UTC), trouble=trouble)
        send(Notifier(**settings), Notice(huge, None), {})
        received = sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10)["Messages"]
    usual, cut = (json.loads(message["Body"]) for message in received)
    assert usual["Subject"] == SUBJECT
    assert KEY in usual["Message"] and usual["Message"].endswith(link)
    assert len(cut["Subject"]) == 99 and cut["Subject"].endswith("sss sweep_failed")
    assert cut["Message"].endswith("é…\nhttps://example.com/airflow/freshgraph/alerts/a1")


def test_any_notifier_can_be_named_by_its_path(ws, notify, link, monkeypatch):
    monkeypatch.syspath_prepend(ws.write("lib/own_pager.py", OWN_NOTIFIER).parent)
    event = {"title": "{subject} {other}", "details": ["{text}", "{link}"]}
    options = {"file": str(ws.root / "page.json"), "event": event, "priority": 1, "loud": False}
    assert notify({"type": "own_pager.Pager", "conn_id": "pager", "options": options}) == 1
    text = Notice(ws.project.alerts()[0], None).text(link)
    assert KEY in text
    expected = {"title": SUBJECT + " {other}", "details": [text, link], "how": [1, False], "conn_id": "pager"}
    assert json.loads((ws.root / "page.json").read_text()) == expected


def test_html_is_escaped_for_a_notifier_named_by_its_path_too(notify, mailbox):
    options = {"to": "ops@example.com", "subject": "{subject}", "html_content": "<pre>{text}</pre>"}
    notify({"type": "airflow.providers.smtp.notifications.smtp.SmtpNotifier", "options": options})
    assert mailbox.bodies[0].startswith("<pre>crm: ") and html.escape(KEY) in mailbox.bodies[0]


@pytest.mark.parametrize(
    ("notifier", "words"),
    [
        ({"type": "slack"}, r"Install apache-airflow-providers-slack, which freshgraph\[slack\] brings"),
        ({"type": "absent.Pager"}, "No module named 'absent'"),
        ({"type": "json.JSONDecoder"}, "not an Airflow notifier"),
        ({"type": "airflow.sdk.BaseNotifier", "options": {"colour": "red"}}, "do not fit.*colour"),
    ],
)
def test_a_notifier_that_cannot_be_built_says_why(notify, monkeypatch, notifier, words):
    monkeypatch.setitem(sys.modules, "airflow.providers.slack.notifications.slack_webhook", None)
    with pytest.raises(errors.TransientError, match=words):
        notify(notifier)
