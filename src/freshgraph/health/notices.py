"""Tells people once when an alert fires and once when it resolves. What could not be sent stays due."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from freshgraph.config.alerts import Notifier
from freshgraph.config.project import ProjectConfig
from freshgraph.engine.duck import Engine
from freshgraph.errors import FreshgraphError, TransientError
from freshgraph.ledger.alerts import all_alerts, find_alert, watched_mapping
from freshgraph.ledger.draft import Draft, transact
from freshgraph.ledger.health import Alert
from freshgraph.ledger.log import Ledger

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
            "Now": alert.latest_count,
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
        for notifier, notice in list(_due(Draft(ledger, engine), config)):
            try:
                send(notifier, notice)
            except Exception as error:
                log.warning("%s was not delivered by %s.", notice.subject, notifier.type, exc_info=True)
                # Another library's message can hold a secret, such as a webhook's URL.
                cause = str(error) if isinstance(error, FreshgraphError) else type(error).__name__
                failures.append(f"{notifier.type} ({cause})")
                continue
            transact(ledger, engine, partial(_record, notifier=notifier, notice=notice))
            sent += 1
    if failures:
        raise TransientError(f"{len(failures)} notice(s) could not be delivered and stay due: {', '.join(failures)}.")
    return sent


def _due(draft: Draft, config: ProjectConfig) -> Iterator[tuple[Notifier, Notice]]:
    """Exactly those who heard that an alert fired hear that it resolved, whatever the config says by then."""
    for alert in all_alerts(draft):
        if alert.state == "silenced" or (alert.resolved_at and not alert.told):
            continue
        mapping, settings = watched_mapping(draft, config, alert.source), config.settings.alerts
        notice = Notice(alert, mapping.owner if mapping and "owner" in mapping.model_fields_set else None)
        if alert.resolved_at:
            yield from ((notifier, notice) for notifier in alert.told)
            continue
        heard = {(each.type, each.conn_id, address) for each in alert.told for address in each.to}
        for notifier in (settings.overridden_by(mapping.alerts) if mapping else settings).notify:
            rest = tuple(address for address in notifier.to if (notifier.type, notifier.conn_id, address) not in heard)
            if rest or not (notifier.to or any(notifier.model_dump() == each.model_dump() for each in alert.told)):
                yield notifier.model_copy(update={"to": rest}), notice


def _record(draft: Draft, notifier: Notifier, notice: Notice) -> None:
    told = find_alert(draft, notice.alert.id).told
    if notice.alert.resolved_at:
        told.remove(notifier)
    else:
        told.append(notifier)
    draft.summary = "alert delivered"
