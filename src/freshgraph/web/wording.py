"""How names, times and RDF terms read on a page."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from markupsafe import Markup

from freshgraph.config.vocabulary import PREFIXES
from freshgraph.health.findings import Difference, term_text
from freshgraph.health.freshness import spoken

LABELS = {
    "missing_in_graph": "Missing in graph",
    "missing_in_source": "Missing in source",
    "different": "Different",
    "sweep_failed": "Sweep failed",
    "freshness": "Slow to arrive",
    "stopped": "Stopped running",
    "held": "Batch held",
    "gap": "Gap in the change stream",
    "stale_rate": "Stale versions",
    "batch": "Held batch",
    "row": "Bad row",
    "cell": "Bad cell",
    "shape": "Breaks a shape",
    "catalog": "Catalog change",
    "description": "Drafted description",
    "schema_drift": "Schema changed",
    "erasure": "Erasure",
    "conflict": "Conflict",
    "jump": "Jump",
    "match": "Possible match",
    "cluster": "Sudden growth",
    "pick": "Picked",
    "verify": "Verified",
    "merge": "Merged",
    "split": "Split",
    "never": "Never the same",
    "grow": "Growth accepted",
    "stay_apart": "Growth refused",
}
SIDES = {"source": "source → ledger", "store": "ledger → store", "both": "source → ledger → store"}
PARTS = {"sources": "history", "current": "current"}


@dataclass(frozen=True)
class Term:
    text: str
    is_iri: bool
    annotation: str
    """Its language or datatype, which can be all that tells two values apart."""

    @property
    def linkable(self) -> bool:
        return self.is_iri and self.text.lower().startswith(("http://", "https://"))


def term(written: str) -> Term:
    suffix = written[written.rindex('"') + 1 :] if written.startswith('"') else ""
    annotation = short(suffix[3:-1]) if suffix.startswith("^^") else suffix
    return Term(term_text(written), written.startswith("<"), annotation)


def short(iri: str) -> str:
    return next((f"{name}:{iri.removeprefix(start)}" for name, start in PREFIXES.items() if iri.startswith(start)), iri)


def label(kind: str) -> str:
    return LABELS.get(kind, kind)


def side_by_side(differences: list[Difference]) -> list[Difference]:
    """History and `current` mostly differ from the source in the same way, which is worth one line, not two."""
    parts: dict[tuple[str, tuple[str, ...], tuple[str, ...]], list[str]] = {}
    for each in differences:
        parts.setdefault((each.predicate, tuple(each.source), tuple(each.graph)), []).append(each.part)
    return [
        Difference(PARTS.get(where[0], where[0]) if len(where) == 1 else "", predicate, list(source), list(graph))
        for (predicate, source, graph), where in sorted(parts.items())
    ]


def number(value: float) -> str:
    return f"{value:,.0f}"


def counted(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def instant(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def field_type(moment: str) -> str:
    return "date" if re.fullmatch(r"([0-9]{4}-[0-9]{2}-[0-9]{2})?", moment) else "text"


def ago(at: datetime) -> str:
    seconds = (datetime.now(UTC) - at).total_seconds()
    if seconds < -60:
        return instant(at)
    return "just now" if seconds < 90 else re.sub(r"\.\d", "", spoken(seconds)) + " ago"


def prose(text: str) -> Markup:
    """Escaped, with the commands in `backticks` set as code."""
    pieces = enumerate(re.split(r"`([^`]+)`", text))
    return Markup("").join(Markup("<code>{}</code>").format(piece) if odd % 2 else piece for odd, piece in pieces)
