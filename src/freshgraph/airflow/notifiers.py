"""Sends a notice through an Airflow notifier. A source's keys and messages are in it, and stay text."""

import html
import inspect
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any
from urllib.parse import quote

from airflow.sdk import Context
from airflow.sdk.configuration import conf
from pydantic import TypeAdapter

from freshgraph.config.alerts import Notifier
from freshgraph.errors import UsageError
from freshgraph.health.notices import Notice

_CLASSES = {
    "mail": "airflow.providers.smtp.notifications.smtp.SmtpNotifier",
    "slack": "airflow.providers.slack.notifications.slack_webhook.SlackWebhookNotifier",
    "sns": "airflow.providers.amazon.aws.notifications.sns.SnsNotifier",
}
_SCALARS = {"bool": bool, "int": int, "float": float}
MAX_SUBJECT = 99
"""SNS refuses a longer one."""
MAX_TEXT = 6000
"""Within the limits of Slack and SNS, even with every character escaped."""


def send(settings: Notifier, notice: Notice, context: Context) -> None:
    path = _CLASSES.get(settings.type, settings.type)
    link = alert_link(notice.alert.id)
    text = notice.text(link).encode(errors="backslashreplace").decode()
    if len(text) > MAX_TEXT:
        text = f"{text[:MAX_TEXT]}…\n{link}"
    words = {"subject": _subject(notice), "text": text, "link": link}
    arguments = {
        name: _filled(value, words, _escape_for(path, name))
        for name, value in (_arguments(settings) | settings.options).items()
    }
    notifier_class = _imported(path, settings.type)
    try:
        notifier = notifier_class(**_typed(notifier_class, arguments))
    except (TypeError, ValueError) as error:
        raise UsageError(f'The "options" do not fit the notifier {settings.type}: {error}') from None
    # Not `notifier(context)`, which would first render the text as a Jinja template.
    notifier.notify(context)


def alert_link(alert_id: str) -> str:
    base = conf.get("api", "base_url", fallback="") or ""
    if "://" not in base:
        base = f"http://localhost:{conf.get('api', 'port', fallback='8080')}{base}"
    return f"{base.rstrip('/')}/freshgraph/alerts/{quote(alert_id, safe='')}"


def _subject(notice: Notice) -> str:
    """Shortened in the middle, as it ends with what is wrong."""
    subject, half = notice.subject, (MAX_SUBJECT - 3) // 2
    return subject if len(subject) <= MAX_SUBJECT else f"{subject[:half]}...{subject[-half:]}"


def _arguments(settings: Notifier) -> dict[str, Any]:
    arguments: dict[str, Any]
    match settings.type:
        case "mail":
            body = '<p style="white-space: pre-wrap">{text}</p>\n<p><a href="{link}">Open the alert</a></p>'
            arguments = {"to": list(settings.to), "subject": "{subject}", "html_content": body}
            connection = "smtp_conn_id"
        case "slack":
            arguments = {"text": "*{subject}*\n{text}", "unfurl_links": False, "unfurl_media": False}
            connection = "slack_webhook_conn_id"
        case "sns":
            arguments = {"target_arn": settings.target_arn, "subject": "{subject}", "message": "{text}"}
            # A topic answers only in its own region, whichever the connection names.
            if region := re.match("arn:[^:]+:sns:([^:]+):", settings.target_arn or ""):
                arguments["region_name"] = region[1]
            connection = "aws_conn_id"
        case _:
            arguments, connection = {}, "conn_id"
    return arguments | ({connection: settings.conn_id} if settings.conn_id else {})


def _escape_for(path: str, argument: str) -> Callable[[str], str]:
    if argument == "html_content":
        return html.escape
    if path.startswith("airflow.providers.slack."):
        # Slack's mentions and links are all in angle brackets, and it knows only these three entities.
        return lambda text: html.escape(text, quote=False)
    return str


def _filled(value: Any, words: dict[str, str], escape: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        # In one pass, so that a key which holds "{link}" is left alone.
        return re.sub(r"\{(subject|text|link)\}", lambda found: escape(words[found[1]]), value)
    if isinstance(value, list):
        return [_filled(each, words, escape) for each in value]
    if isinstance(value, dict):
        return {name: _filled(each, words, escape) for name, each in value.items()}
    return value


def _typed(notifier_class: type, arguments: dict[str, Any]) -> dict[str, Any]:
    """Config keeps every scalar as text, and "false" would pass for true. The class says what it takes."""
    typed = dict(arguments)
    for name, parameter in inspect.signature(notifier_class).parameters.items():
        # By spelling, since most providers' annotations cannot be evaluated at run time.
        spelled = re.fullmatch(r"(?:<class ')?(\w+)(?:'>| \| None)?", str(parameter.annotation))
        if name in arguments and arguments[name] is not None and spelled and spelled[1] in _SCALARS:
            typed[name] = TypeAdapter(_SCALARS[spelled[1]]).validate_python(arguments[name])
    return typed


def _imported(path: str, kind: str) -> Any:
    module, _, name = path.rpartition(".")
    try:
        found = getattr(import_module(module), name)
    except (ImportError, AttributeError) as error:
        if kind in _CLASSES:
            remedy = f"Install apache-airflow-providers-{path.split('.')[2]}, which freshgraph[{kind}] brings."
        else:
            remedy = "Check the path, and install its package wherever tasks run."
        raise UsageError(f"The notifier {kind} cannot be imported: {error}. {remedy}") from None
    if not (isinstance(found, type) and hasattr(found, "notify")):
        raise UsageError(f"{path} is not an Airflow notifier. Name a subclass of BaseNotifier.")
    return found
