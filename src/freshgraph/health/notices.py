"""Tells people once when an alert fires and once when it resolves. What could not be sent stays due."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from freshgraph.config.alerts import Notifier
from freshgraph.config.project import ProjectConfig
from freshgraph.engine.duck import Engine
from freshgraph.errors import FreshgraphError, TransientError
from freshgraph.health.alerts import all_alerts, find_alert
from freshgraph.ledger.draft import Draft, transact
from freshgraph.ledger.health import Alert
from freshgraph.ledger.log import Ledger
from freshgraph.quadify.rendering import digest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Notice:
    alert: Alert
    owner: str | None

    @property
    def subject(self) -> str:
        """Made of our own names only, so it is safe as a mail header."""
        alert = self.alert
        return f"[freshgraph] {'RESOLVED' if alert.resolved_at else 'FIRING'}: {alert.source} {alert.kind}"

    def text(self, link: str) -> str:
        """Plain text that holds a source's own keys and messages: escape it for any markup."""
        alert, trouble = self.alert, self.alert.trouble
        if alert.resolved_at:
            return f"{alert.source}: resolved. {alert.resolution}\nIt was: {trouble.summary}\n{link}"
        lines = {
            "For example": ", ".join(repr(key[:80]) for key in trouble.samples),
            "Likely cause": trouble.cause,
            "Next step": trouble.next_step,
            "Owner": self.owner,
        }
        details = (f"{label}: {text}" for label, text in lines.items() if text)
        return "\n".join([f"{alert.source}: {trouble.summary}", *details, link])


Send = Callable[[Notifier, Notice], None]


def deliver(ledger: Ledger, engine: Engine, config: ProjectConfig, send: Send) -> int:
    """Returns how many were sent. Each is recorded once sent, so only a crash in between can repeat one."""
    sent, failures = 0, []
    with ledger.storage.lock("notify.lock"):
        for notifier, notice, receipt in list(_due(Draft(ledger, engine), config)):
            try:
                send(notifier, notice)
            except Exception as error:
                log.warning("%s was not delivered by %s.", notice.subject, notifier.type, exc_info=True)
                # Another library's message can hold a secret, such as a webhook's URL.
                cause = str(error) if isinstance(error, FreshgraphError) else type(error).__name__
                failures.append(f"{notifier.type} ({cause})")
                continue

            def record(draft: Draft, alert_id: str = notice.alert.id, receipt: str = receipt) -> None:
                find_alert(draft, alert_id).delivered.append(receipt)
                draft.summary = "alert delivered"

            transact(ledger, engine, record)
            sent += 1
    if failures:
        raise TransientError(f"{len(failures)} notice(s) could not be delivered and stay due: {', '.join(failures)}.")
    return sent


def _due(draft: Draft, config: ProjectConfig) -> Iterator[tuple[Notifier, Notice, str]]:
    """Only those who heard that an alert fired hear that it resolved."""
    for alert in all_alerts(draft):
        mapping, settings = config.mappings.get(alert.source), config.settings.alerts
        for notifier in settings.overridden_by(mapping.alerts).notify if mapping else settings.notify:
            channel = digest(notifier.model_dump_json(exclude_defaults=True))[:12]
            firing, resolved = f"firing {channel}", f"resolved {channel}"
            notice = Notice(alert, mapping.owner if mapping and "owner" in mapping.model_fields_set else None)
            if alert.resolved_at and firing in alert.delivered and resolved not in alert.delivered:
                yield notifier, notice, resolved
            elif alert.state in ("firing", "acknowledged") and firing not in alert.delivered:
                yield notifier, notice, firing
