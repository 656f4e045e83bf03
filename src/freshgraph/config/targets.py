"""The settings of each type of target."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PlainValidator

from freshgraph.config.model import Clash, Model, OneOrMany, invalid, suggest
from freshgraph.config.values import S3_URL, Duration, Text


def _like(pattern: str, what: str, example: str) -> AfterValidator:
    def checked(text: str) -> str:
        if not re.fullmatch(pattern, text):
            # The text is not repeated, since a password is one of the things that can be wrong with it.
            raise invalid(f"this is not {what}.", f"Write it like {example}. A login belongs in a connection.")
        return text

    return AfterValidator(checked)


_HOST = r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?"
Url = Annotated[str, _like(rf"{_HOST}(/[!-~]*)?|/[!-~]*", "a URL or a path", "https://host/sparql or /sparql")]


class _Target(Model):
    graphs: Annotated[OneOrMany[Literal["sources", "current"]], Field(min_length=1)] = ("sources", "current")
    """Which it holds. `meta` always goes along."""


class OxigraphSettings(_Target):
    type: Literal["oxigraph"]
    """`oxigraph`, the embedded store."""
    path: Text
    """A folder of its own. Tasks and commands take turns on `PATH.lock`, so all workers must share that disk."""


class RemoteSettings(_Target):
    conn_id: Text | None = None
    """An Airflow connection with the login; for Neptune one to AWS, in place of its own chain."""
    timeout: Annotated[Duration, Field(gt=timedelta(0))] = timedelta(seconds=150)
    """How long to wait for an answer. Keep it above the store's own limit."""
    max_update_quads: Annotated[int, Field(ge=1, le=1_000_000)] = 500
    """Quads in one update. Most stores load faster with more than Virtuoso takes. An update also ends at 20 MB. An
    entity is never split, so a larger one goes alone."""


class SparqlSettings(RemoteSettings):
    type: Literal["sparql"]
    """`sparql`, any SPARQL 1.1 store."""
    url: Url
    """Where queries go. It must reach the writer. A path such as `/sparql` is taken on the connection's host."""
    update_url: Url | None = None
    """Where updates go, if elsewhere."""
    auth: Literal["basic", "digest", "bearer"] = "basic"
    """`basic`, `digest`, or `bearer` with the token as the password."""

    @classmethod
    def clashes(cls, given: dict[str, Any]) -> Iterator[Clash]:
        for key in ("url", "update_url", "auth"):
            if "conn_id" not in given and key in given and (key == "auth" or str(given[key]).startswith("/")):
                yield (key,), f'this "{key}" needs a connection.', 'Add "conn_id:", naming an Airflow connection.'


class NeptuneSettings(RemoteSettings):
    type: Literal["neptune"]
    """`neptune`. It needs `freshgraph[aws]`."""
    endpoint: Annotated[str, _like(rf"{_HOST}/?", "a cluster's writer endpoint", "https://host:8182")]
    """The cluster's writer."""
    staging: Annotated[str, _like(S3_URL.pattern, "an S3 prefix", "s3://bucket/staging")]
    """An S3 prefix in the cluster's region."""
    iam_role_arn: Annotated[str, _like(r"arn:[\w-]+:iam::\S+", "a role's ARN", "arn:aws:iam::123456789012:role/load")]
    """The attached role with which the loader reads it."""
    region: Text | None = None
    """If the connection names none."""
    parallelism: Literal["low", "medium", "high", "oversubscribe"] = "high"
    """The loader's."""
    max_update_quads: Annotated[int, Field(ge=1, le=1_000_000)] = 5000


def _schema_name(name: str) -> str:
    # Postgres would cut a longer name short without a word.
    if len(name.encode()) > 63 or name.startswith("pg_") or not name.isprintable():
        raise invalid(f"{name!r} cannot name a schema.", 'Use at most 63 bytes of text that do not start with "pg_".')
    return name


class PostgresSettings(Model):
    type: Literal["postgres"]
    """[`postgres`](postgres.md). It needs `freshgraph[postgres]`."""
    conn_id: Text
    """An Airflow Postgres connection."""
    schema_name: Annotated[Text, AfterValidator(_schema_name)] = Field("freshgraph", alias="schema")
    """Where the tables go."""

    @property
    def graphs(self) -> tuple[str, ...]:
        """Its history is that of entities, so only `current` can be read back from it."""
        return ("current",)


AnyTarget = OxigraphSettings | SparqlSettings | NeptuneSettings | PostgresSettings
_TYPES: dict[str, type[AnyTarget]] = {
    "oxigraph": OxigraphSettings,
    "sparql": SparqlSettings,
    "neptune": NeptuneSettings,
    "postgres": PostgresSettings,
}


def _by_type(given: Any) -> AnyTarget:
    kind = str(given.get("type") or "oxigraph") if isinstance(given, dict) else "oxigraph"
    if kind not in _TYPES:
        raise invalid(f'unknown type of target "{kind}".', suggest(kind, _TYPES, "Types"))
    return _TYPES[kind].model_validate(given)


TargetSettings = Annotated[AnyTarget, PlainValidator(_by_type, json_schema_input_type=AnyTarget)]
