"""One record's dated graphs, as Python values."""

from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import unquote

from freshgraph.compiler.names import term
from freshgraph.engine.sql import sql
from freshgraph.quadify.facts import all_quads
from freshgraph.resolve.records import Record

Facts = dict[str, list[str]]
STRUCTURAL = {term(name)[1:-1] for name in ("rdf:type", "rdf:subject", "rdf:predicate", "rdf:object")}


@dataclass(frozen=True)
class Version:
    day: str
    withdrawn: bool
    facts: Facts
    delete: str | None
    """The kind, if it is withdrawn."""
    relationships: dict[str, Facts]
    """The times and attributes of each that has any, by its column."""

    @property
    def every_fact(self) -> Facts:
        own = {f"{name} of {link}": said for link, each in self.relationships.items() for name, said in each.items()}
        return self.facts | own


def versions_of(record: Record) -> list[Version]:
    quads = all_quads(record.kind.draft, record.kind.renderings[record.source], sql("SELECT $key", key=record.key))
    days: dict[str, dict[str, Facts]] = defaultdict(dict)
    dated = f"SELECT graph, subject, predicate, object FROM ({quads}) WHERE part = 'sources' ORDER BY ALL"
    for graph, subject, predicate, value in record.kind.engine.rows(dated):
        link = unquote(subject[:-1].rpartition("/")[2].partition("#")[2])
        if not (link and predicate[1:-1] in STRUCTURAL):
            days[graph[-11:-1]].setdefault(link, {}).setdefault(predicate[1:-1], []).append(value)
    versions = []
    for day, links in days.items():
        facts = links.pop("", {})
        delete = next((each[1:-1] for each in facts.get(term("fg:withdrawn")[1:-1], ())), None)
        versions.append(Version(day, bool(delete), {} if delete else facts, delete, links))
    return versions
