"""Reads the documents that are new or have changed, and gives the collector the rows of all."""

import time
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from freshgraph import progress
from freshgraph.compiler.cells import Kind, cell
from freshgraph.config.model import suggest
from freshgraph.config.text import FACTS, Documents, source_for
from freshgraph.engine.sql import Sql, sql
from freshgraph.errors import UsageError
from freshgraph.extract.collector import Collector
from freshgraph.extract.documents.corpus import Document, documents
from freshgraph.extract.documents.dates import document_date
from freshgraph.extract.documents.findings import Finding, findings_in, spells_out, without_outdated
from freshgraph.extract.documents.memory import Findings, Memory, Read, Tagged, Tags
from freshgraph.extract.documents.models import Recognizer, recognizer, sentences
from freshgraph.extract.documents.patterns import Patterns
from freshgraph.extract.documents.records import Row, rows_of
from freshgraph.hashing import digest

LOT_DOCUMENTS = 50
SAMPLE_DOCUMENTS = 3
SAVE_SECONDS = 120


def read_documents(collector: Collector, settings: Documents) -> None:
    request, memory = collector.request, collector.request.memory
    with (
        memory.lock() if memory else nullcontext(),
        documents(collector.engine, request, settings) as listed,
    ):
        reader = Reader(settings, request.root, memory)
        findings = reader.findings(listed[:SAMPLE_DOCUMENTS] if request.limit else listed)
    approved = memory.approved() if memory and settings.gives == FACTS else []
    _add(collector, list(rows_of(findings, settings, approved)))


class Reader:
    def __init__(self, settings: Documents, root: Path, memory: Memory | None) -> None:
        self.settings, self.root, self.memory = settings, root, memory
        self.patterns = Patterns(settings.relationships)
        self.signature = digest(settings.model_dump_json(include={"model", "entities", "relationships", "encoding"}))

    @cached_property
    def tags(self) -> Tags:
        return self.memory.load(Tags) if self.memory else Tags()

    @cached_property
    def model(self) -> Recognizer:
        model = recognizer(self.settings.model, self.root)
        if label := next((each for each in self.settings.entities if each not in model.labels), None):
            raise UsageError(
                f"{self.settings.model} has no label {label}. {suggest(label, sorted(model.labels), 'It has')}"
            )
        return model

    def findings(self, listed: list[Document]) -> list[Finding]:
        before = self.memory.load(Findings).by_document if self.memory else {}
        now = {e.name: before[e.name] for e in listed if e.name in before and before[e.name].stamp == self._stamp(e)}
        unread, saved = [each for each in listed if each.name not in now], time.monotonic()
        with progress.step("Reading documents", len(unread)) as advance:
            for start in range(0, len(unread), LOT_DOCUMENTS):
                now |= self._read(lot := unread[start : start + LOT_DOCUMENTS])
                if self.memory and time.monotonic() - saved > SAVE_SECONDS:
                    # The model's work is the slow part, so a run that is killed keeps it.
                    self.memory.save(self.tags)
                    saved = time.monotonic()
                advance(len(lot))
        now = self._without_erased(now)
        if self.memory and now != before:
            self.memory.save(
                Tags(by_text={e.text: kept for e in now.values() if (kept := self.tags.by_text.get(e.text))})
            )
            self.memory.save(Findings(by_document=now))
        return [finding for each in now.values() for finding in each.findings]

    def _stamp(self, document: Document) -> str:
        return f"{document.stamp}/{self.signature}"

    def _read(self, lot: list[Document]) -> dict[str, Read]:
        texts = [each.read() for each in lot]
        digests = [digest(f"{self.settings.model}/{text}") for text in texts]
        known = self.tags.by_text
        if untagged := {
            key: (text, sentences(text)) for key, text in zip(digests, texts, strict=True) if key not in known
        }:
            found = iter(self.model.find([text[a:b] for text, bounds in untagged.values() for a, b in bounds]))
            for key, (_, bounds) in untagged.items():
                known[key] = Tagged(model=self.model.version, sentences=[(a, b, next(found)) for a, b in bounds])
        read = {}
        for each, text, key in zip(lot, texts, digests, strict=True):
            day, tagged = each.day or document_date(each.name, text), known[key]
            said = findings_in(each.name, text, day, tagged.sentences, tagged.model, self.settings, self.patterns)
            read[each.name] = Read(stamp=self._stamp(each), text=key, findings=without_outdated(list(said), day))
        return read

    def _without_erased(self, read: dict[str, Read]) -> dict[str, Read]:
        """A document may go on naming someone who has been erased."""
        if not self.memory:
            return read
        names = {name for each in read.values() for finding in each.findings for name in finding.beside}
        entities, gone = [each.entity for each in self.settings.entities.values()], set()
        for label, named in self.settings.entities.items():
            source = source_for(self.memory.source, entities, named.entity)
            keys = self.memory.erased(source, [name.key for name in names if name.label == label])
            gone |= {name for name in names if name.label == label and name.key in keys}

        gone_keys = {name.key for name in gone}

        def cleaned(findings: list[Finding]) -> list[Finding]:
            others = (each for each in findings if gone.isdisjoint((each.subject, each.object)))
            return [
                each
                if gone.isdisjoint(each.beside) and not spells_out(each.sentence, gone_keys)
                else replace(each, sentence="", beside=tuple(filter(None, (each.subject, each.object))))
                for each in others
            ]

        return (
            {name: e.model_copy(update={"findings": cleaned(e.findings)}) for name, e in read.items()} if gone else read
        )


def _add(collector: Collector, rows: list[Row]) -> None:
    if not rows:
        return
    header = collector.request.mapping.columns
    columns: dict[str, list[object]] = {f"v{n}": [row.cells.get(c, "") for row in rows] for n, c in enumerate(header)}
    columns["_place"], columns["_row"] = [row.evidence.document for row in rows], [row.evidence.nth for row in rows]
    collector.engine.load("text_rows", columns | {"_fault": [row.fault or "" for row in rows]})
    cells = [cell(Sql(f"nullif(v{nth}, '')"), Kind.TEXT) for nth in range(len(header))]
    chosen = collector.columns.selection(header, {column: nth for nth, column in enumerate(header)}, cells)
    collector.add_query(sql("SELECT _place, _row, nullif(_fault, '') AS _fault, $cells FROM text_rows", cells=chosen))
