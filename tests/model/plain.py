"""What the graphs must hold, worked out from nothing but all the batches so far.

It follows docs/graph.md and the promises, one record at a time, and shares no code with freshgraph.
"""

import hashlib
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from decimal import Decimal

from rdflib import PROV, RDF, XSD, Literal, Namespace, URIRef

from tests.support.workspace import BASE, CURRENT, META

FG = Namespace("urn:freshgraph:")
SPELLINGS = {
    "integer": (r"[+-]?\d+(\.0+)?", lambda text: int(Decimal(text))),
    "decimal": (r"[+-]?\d+(\.\d+)?", Decimal),
    "boolean": ("true|false", lambda text: text == "true"),
    "date": (r"\d{4}-\d\d-\d\d", date.fromisoformat),
    "string": ("(?s).*", str),
}


@dataclass
class Batch:
    """One read of a source: its rows are lists of text, as in a CSV file."""

    source: str
    extraction: int
    header: list
    rows: list
    mapped: set
    """The columns that were mapped at the time. No others are stored."""
    day: date | None = None

    def whole_rows(self):
        for row in self.rows:
            if len(row) == len(self.header) and any(row):
                yield dict(zip(self.header, row, strict=True))

    def cells(self, row, mapping):
        return {column: row[column] if column in self.mapped else "" for column in mapping["predicate_mapping"]}


@dataclass(frozen=True)
class Reference:
    source: str
    key: str

    @property
    def safe_key(self):
        """The R2RML rule: ASCII outside the unreserved set is percent-encoded, other letters stay."""
        return re.sub(r"[^A-Za-z0-9._~\u00a0-\ud7ff-]", lambda found: f"%{ord(found[0]):02X}", self.key)

    @property
    def record(self):
        return URIRef(f"{BASE}record/{self.source}/{self.safe_key}")

    def entity(self, mappings):
        fingerprint = hashlib.md5(f"{self.source}/{self.safe_key}".encode()).hexdigest()[:24]
        return URIRef(f"{BASE}entity/{mappings[self.source].get('entity', self.source)}/{fingerprint}")


@dataclass
class Version:
    """One read of one version. A second read replaces the first, which is still "before" it for bad data."""

    order: object
    day: date
    cells: dict | None
    """None withdraws the record."""
    values: dict = field(default_factory=dict)


def values_of(text, rule):
    """The values in one cell. Raises ValueError if it does not fit its datatype."""
    parts = [part for part in (text.split(rule["split"]) if "split" in rule else [text]) if part]
    if "references" in rule:
        return {Reference(rule["references"], part) for part in parts}
    spelling, parse = SPELLINGS[rule.get("obj_datatype", "string")]
    if not all(re.fullmatch(spelling, part) for part in parts):
        raise ValueError(text)
    return {parse(part) for part in parts}


def agreed(rows):
    """Exact repeats count once, and conflicting twins not at all."""
    return {name: twins[0] for name, twins in rows.items() if all(twin == twins[0] for twin in twins)}


def snapshot_versions(mapping, batches):
    versions = defaultdict(list)
    for batch in sorted(batches, key=lambda batch: (batch.day, batch.extraction)):
        day, rows = batch.day, defaultdict(list)
        for row in batch.whole_rows():
            rows[row["id"]].append(batch.cells(row, mapping))
        keyless = rows.pop("", [])
        named = {row[batch.header.index("id")] for row in batch.rows}
        for key, history in versions.items():
            last = history[-1].cells
            if last is None or key in named:
                continue
            if not any(all(text in ("", last[column]) for column, text in row.items()) for row in keyless):
                history.append(Version(day, day, None))
        for key, cells in agreed(rows).items():
            versions[key].append(Version(day, day, cells))
    return versions


def watermark_versions(mapping, batches):
    versions = defaultdict(list)
    for batch in sorted(batches, key=lambda batch: batch.extraction):
        rows = defaultdict(list)
        for row in batch.whole_rows():
            try:
                stamp = datetime.fromisoformat(row[mapping["extract"]["modified_at"]]).astimezone(UTC)
            except ValueError:
                continue
            order = int(row[mapping["extract"]["version"]]) if "version" in mapping["extract"] else stamp
            if row["id"]:
                rows[row["id"], order].append(Version(order, stamp.date(), batch.cells(row, mapping)))
        for (key, _), version in agreed(rows).items():
            versions[key].append(version)
    return {key: sorted(history, key=lambda version: version.order) for key, history in versions.items()}


def revisions(mapping, history):
    """The versions at which a record's values or liveness change."""
    before = {}
    for version in history:
        for column, text in (version.cells or {}).items():
            try:
                version.values[column] = values_of(text, mapping["predicate_mapping"][column])
            except ValueError:
                version.values[column] = before.get(column, set())
        before = version.values
    changes = []
    for version in {version.order: version for version in history}.values():
        if version.values != (changes[-1].values if changes else {}):
            changes.append(version)
    return changes


def facts(mapping, version, name):
    if "type" in mapping:
        yield RDF.type, URIRef(mapping["type"])
    for column, values in version.values.items():
        predicate = URIRef(mapping["predicate_mapping"][column]["predicate_uri"])
        for value in values:
            yield predicate, name(value) if isinstance(value, Reference) else Literal(value)


def expected_quads(mappings, batches):
    current, meta = URIRef(CURRENT), URIRef(META)
    for source, mapping in mappings.items():
        read = watermark_versions if mapping["extract"].get("mode") == "watermark" else snapshot_versions
        for key, history in read(mapping, [batch for batch in batches if batch.source == source]).items():
            record, entity = Reference(source, key).record, Reference(source, key).entity(mappings)
            if not (changes := revisions(mapping, history)):
                continue
            for version in {version.day: version for version in changes}.values():
                graph = URIRef(f"{BASE}graph/source/{source}/{version.day}")
                if version.cells is None:
                    said = [(FG.withdrawn, Literal("ceased"))]
                else:
                    said = list(facts(mapping, version, lambda other: other.record)) or [(RDF.type, FG.Record)]
                yield from ((record, predicate, value, graph) for predicate, value in said)
                yield graph, RDF.type, PROV.Entity, meta
                yield graph, PROV.wasDerivedFrom, URIRef(f"{BASE}source/{source}"), meta
                yield graph, FG.source, Literal(source), meta
                yield graph, FG.day, Literal(version.day), meta
            yield record, PROV.specializationOf, entity, meta
            if (last := changes[-1]).cells is None:
                yield record, FG.withdrawn, Literal("ceased"), meta
                yield record, PROV.invalidatedAtTime, Literal(datetime.combine(last.day, time(), UTC)), meta
            else:
                for predicate, value in facts(mapping, last, lambda other: other.entity(mappings)):
                    yield entity, predicate, value, current


def by_value(quads):
    """rdflib quads, in a form in which 1.50 equals 1.5."""

    def plain(term):
        if isinstance(term, Literal):
            return term.value, str(term.datatype or XSD.string), term.language
        return str(term)

    return {tuple(map(plain, quad)) for quad in quads}


def from_oxigraph(quads):
    def convert(term):
        if not hasattr(term, "datatype"):
            return URIRef(term.value)
        if term.language:
            return Literal(term.value, lang=term.language)
        return Literal(term.value, datatype=URIRef(term.datatype.value))

    return [tuple(map(convert, quad)) for quad in quads]
