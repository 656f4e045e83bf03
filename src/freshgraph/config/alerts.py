"""When a count's rise is worth an alert, and whom to tell."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from freshgraph.config.model import Clash, Model, OneOrMany, suggest

_NEEDS = {"mail": ("to",), "slack": (), "sns": ("target_arn",)}


class Notifier(Model):
    type: str
    """`mail`, `slack`, `sns`, or the import path of any Airflow notifier class."""
    conn_id: str | None = None
    """Its Airflow connection; by default the notifier's own."""
    to: OneOrMany[str] = ()
    """For `mail`: the addresses."""
    target_arn: str | None = None
    """For `sns`: the topic."""
    options: dict[str, Any] = {}
    """More arguments for the notifier. In text, `{subject}`, `{text}` and `{link}` stand for the alert's."""

    @classmethod
    def clashes(cls, given: dict[str, Any]) -> Iterator[Clash]:
        kind = str(given.get("type", "slack"))
        if kind not in _NEEDS and not re.fullmatch(r"\w+(\.\w+)+", kind):
            yield ("type",), f'unknown notifier "{kind}".', suggest(kind, _NEEDS, "Give an import path, or one of")
        for key in _NEEDS.get(kind, ()):
            if key not in given:
                yield ("type",), f'a {kind} notifier needs "{key}".', f'Add "{key}:".'


class AlertSettings(Model):
    sigmas: Annotated[float, Field(gt=0)] = 3.5
    """How many standard deviations of the noise [a rise](sweep.md#alerts) must clear."""
    jitter: Annotated[float, Field(ge=0, le=1)] = 0.04
    """The least noise to assume, as a share of the count."""
    min_rise: Annotated[int, Field(ge=1)] = 5
    """The least rise that matters, in records."""
    min_slope: Annotated[float, Field(ge=0)] = 0.001
    """The least growth that matters, as a share of the earlier level per day."""
    notify: OneOrMany[Notifier] = ()
    """Whom to tell."""

    def overridden_by(self, other: AlertSettings) -> AlertSettings:
        return self.model_copy(update={name: getattr(other, name) for name in other.model_fields_set})
