"""Which partition each source is in, and what it keeps from the others."""

import re
from dataclasses import dataclass, replace
from typing import Any

from freshgraph.catalog.inventory import is_called, matches
from freshgraph.catalog.store import Remembered, State, Store
from freshgraph.config.mapping import Mapping
from freshgraph.config.model import as_list
from freshgraph.config.project import ProjectConfig


@dataclass(frozen=True)
class Claim:
    """What one mapping reads and asks for."""

    partition: str
    conn_id: str
    tables: list[str]
    words: set[str]
    """Of its queries. Any may be a table's name."""
    include: list[str]
    exclude: list[str]

    @classmethod
    def of(cls, written: object) -> Claim:
        """From a mapping's keys and values, as far as they make sense."""
        extract, catalog = _part(written, "extract"), _part(written, "catalog")
        reads = [extract, _part(extract, "snapshot")]
        query = " ".join(str(each.get("query") or "") for each in reads).lower().replace("{ds}", "")
        return cls(
            partition=str(catalog.get("partition") or "default"),
            conn_id=str(extract.get("conn_id")),
            tables=[str(each["table"]) for each in reads if each.get("table")],
            words={*re.findall(r"[\w$]+", query), *re.findall(r'["`\[]([^"`\]]+)["`\]]', query)},
            include=list(map(str, as_list(catalog.get("include") or ()))),
            exclude=list(map(str, as_list(catalog.get("exclude") or ()))),
        )

    def reads(self, table: str) -> bool:
        """Through any connection, since two may lead to one database."""
        undated = re.sub(r"\d{4}-\d\d-\d\d", "{ds}", table)
        is_queried = undated.replace("{ds}", "").rpartition(".")[2].lower() in self.words
        return is_queried or any(is_called(name, each) for each in self.tables for name in (table, undated))

    def takes(self, table: str, rival: Mapping) -> bool:
        """Whether `rival` must leave it out. Of two patterns that ask for it, only a narrower one gets it."""
        if self.reads(table):
            return True
        if self.conn_id != rival.extract.conn_id or matches(table, self.exclude):
            return False
        own, rivals = ([e for e in each if matches(table, [e])] for each in (self.include, rival.catalog.include))
        return any(not any(matches(r, [each]) and not matches(each, [r]) for r in rivals) for each in own)


class Partitions:
    """A broken mapping counts as it last was, unless it now seems to be in another partition."""

    def __init__(self, config: ProjectConfig, store: Store, state: State) -> None:
        self.mappings = dict(config.mappings)
        self.claims = [_claim(each) for each in config.mappings.values()]
        for name in sorted(state.slices.keys() - config.mappings.keys()):
            remembered, document = state.slices[name].mapping, config.documents.get(name)
            last = store.object(Remembered, remembered).mapping if remembered else None
            written = Claim.of(document.value) if document else None
            if last:
                self.claims.append(_claim(last))
            if last and (not written or written.partition == last.catalog.partition):
                self.mappings[name] = last
            if written:
                self.claims.append(written if name in self.mappings else replace(written, partition=""))
        self.names = sorted({each.partition for each in self.claims} - {""})


def _claim(mapping: Mapping) -> Claim:
    return Claim.of({"extract": mapping.extract.model_dump(), "catalog": mapping.catalog.model_dump()})


def _part(whole: object, key: str) -> dict[str, Any]:
    found = whole.get(key) if isinstance(whole, dict) else None
    return found if isinstance(found, dict) else {}
