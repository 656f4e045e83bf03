"""What an erasure would take, in figures."""

from dataclasses import dataclass

from freshgraph.engine.duck import parquet
from freshgraph.erasure.scope import Scope, stored_rows
from freshgraph.ledger.draft import Draft
from freshgraph.sieve.batches import stored_batches
from freshgraph.sieve.references import Sieve, references_in


@dataclass(frozen=True)
class Preview:
    records: list[str]
    """As source/key, with those whose keys hold an erased key."""
    versions: int
    referrers: dict[str, int]
    """By source, how many other records lose a reference."""
    reviews: int
    """Those filed under the records themselves."""
    findings: int
    """Those of sweeps."""
    batches: int
    """Held or unfinished ones that name the records."""
    staying: list[str]
    """Other records that share their entities, or once did."""

    @property
    def finds_anything(self) -> bool:
        return bool(self.versions or self.referrers or self.reviews or self.findings or self.batches)

    @property
    def figures(self) -> list[str]:
        """In words that name no record."""
        if not self.finds_anything:
            return ["It has been erased already."]
        return [
            f"{len(self.records):,} record(s) would go, with {self.versions:,} stored version(s), {self.reviews:,} "
            f"review(s), {self.findings:,} finding(s), rows of {self.batches:,} waiting batch(es), and all that came "
            "of them in every target.",
            *(f"{count:,} record(s) of {name} would lose a reference." for name, count in self.referrers.items()),
            f"{len(self.staying):,} other record(s) share or once shared an entity with it, and would stay.",
        ]

    @property
    def lines(self) -> list[str]:
        named = {"Going": self.records, "Staying": self.staying} if self.finds_anything else {}
        return [*self.figures, *(f"{label}: {_some(names)}" for label, names in named.items() if names)]


def _some(records: list[str]) -> str:
    return ", ".join(records[:20]) + (f" and {len(records) - 20:,} more" if records[20:] else "")


def preview(draft: Draft, scope: Scope) -> Preview:
    engine, reviews, findings, batches = draft.engine, 0, 0, 0
    for source, sieve in _sieves(scope):
        reviews += engine.value(f"SELECT count(DISTINCT id) FROM {draft.scan(source, 'reviews')} WHERE {sieve.by_key}")
        if found := [each for sweep in draft.health(source).sweeps for each in sweep.findings]:
            findings += engine.value(
                f"SELECT count(*) FROM {sieve.with_cells(draft.read(found))} WHERE {sieve.concerns}"
            )
    for _, batch, file in stored_batches(draft):
        if batch and file:
            concerns = Sieve(batch.source, references_in(batch.mapping), scope.gone).concerns
            batches += bool(engine.rows(f"SELECT 1 FROM {parquet([file])} WHERE {concerns} LIMIT 1"))
    return Preview(scope.records, *count_rows(draft, scope), reviews, findings, batches, scope.siblings)


def count_rows(draft: Draft, scope: Scope) -> tuple[int, dict[str, int]]:
    """A preview's `versions` and `referrers`."""
    versions, referrers = 0, dict[str, int]()
    for source, sieve in _sieves(scope):
        [(own, others)] = draft.engine.rows(
            "SELECT count(*) FILTER ($own), count(DISTINCT _key) FILTER (NOT $own) FROM $rows WHERE $concerns",
            own=sieve.by_key,
            rows=stored_rows(draft, source, sieve),
            concerns=sieve.concerns,
        )
        versions, referrers = versions + own, referrers | ({source: others} if others else {})
    return versions, referrers


def _sieves(scope: Scope) -> list[tuple[str, Sieve]]:
    """Of the sources that may hold anything of it."""
    sieves = ((source, scope.sieve(source)) for source in sorted(scope.references))
    return [(source, sieve) for source, sieve in sieves if sieve.own or sieve.references]
