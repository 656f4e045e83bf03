"""`catalog:` in the project's settings, and in a mapping."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from freshgraph.config.model import Model, OneOrMany
from freshgraph.config.values import Name, Text, checked_cron

Cron = Annotated[str, AfterValidator(checked_cron)]


class Rung(Model):
    conn_id: Text
    """An Airflow connection whose host is the base URL of an OpenAI-compatible API, and whose password is the key."""
    model: Text
    """The model's name there."""


class CatalogSettings(Model):
    out: Text | None = None
    """A folder in which the DAG keeps each partition's bundle."""
    per_connection: Annotated[int, Field(ge=1, le=32)] = 2
    """How many sources are inventoried at once through one connection."""
    describe: Annotated[OneOrMany[Rung], Field(max_length=2)] = ()
    """A cheap model, then a stronger one, to draft descriptions of tables that have no comment."""
    max_drafts: Annotated[int, Field(ge=1)] = 50
    """How many tables are described in one run."""


class SourceCatalog(Model):
    partition: Name = "default"
    """Who may see it. Each partition has a bundle of its own."""
    trigger: Literal["event", "schedule", "approval"] = "event"
    """When changes are published: after each run of the source, on `schedule`, or once their review is approved."""
    schedule: Cron = "@daily"
    """For the trigger of that name."""
    sweep: Cron = "@daily"
    """When it is inventoried, whatever the trigger."""
    include: OneOrMany[Text] = ()
    """More of the connection's tables, as patterns such as `sales.*`."""
    exclude: OneOrMany[Text] = ()
    """Patterns to leave out of those."""
