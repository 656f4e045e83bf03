"""Stewards' decisions, and how well the rules match."""

from collections.abc import Callable, Sequence
from pathlib import Path

from freshgraph.api.base import Base, who
from freshgraph.config.model import suggest
from freshgraph.engine.sql import Sql
from freshgraph.errors import ConfigError, UsageError
from freshgraph.ledger.draft import Draft, transact
from freshgraph.output import Location
from freshgraph.resolve import decisions, steward
from freshgraph.resolve.decisions import Decision
from freshgraph.resolve.kinds import Kind, sources_lacking
from freshgraph.resolve.matching.evaluate import Evaluation, evaluate
from freshgraph.resolve.matching.rematch import Nudge, Rematch
from freshgraph.resolve.records import record_named
from freshgraph.resolve.settle import settle
from freshgraph.results import RunResult


class Stewards(Base):
    """A record is named "source/key". Each decision is committed, and then loaded into every target."""

    def pick(
        self,
        record: str,
        field: str,
        *,
        origin: str | None = None,
        value: str | None = None,
        verify: bool = False,
        seen: str | None = None,
        by: str | None = None,
        why: str = "",
    ) -> RunResult:
        """Give a field the value that `origin`, a source or a record, has; or `value`; or keep the published one.

        That holds while the sources' values stay the same; with `verify`, for good where the policy says so.
        `seen` is the field's `basis` as the steward saw it.
        """
        kind = "verify" if verify else "pick"
        return self._decide(
            lambda d: steward.choice(record_named(d, record), kind, field, origin, value, seen), by, why
        )

    def merge(self, first: str, *others: str, by: str | None = None, why: str = "") -> RunResult:
        """Make these records' entities one."""
        return self._decide(
            lambda d: steward.merge(record_named(d, first), [record_named(d, name) for name in others]), by, why
        )

    def split(self, first: str, *others: str, by: str | None = None, why: str = "") -> RunResult:
        """Take these records out of their entity, and keep them from its other records."""
        return self._decide(lambda d: steward.split([record_named(d, name) for name in (first, *others)]), by, why)

    def never(self, first: str, second: str, by: str | None = None, why: str = "") -> RunResult:
        """Keep two records in different entities, whatever the rules say."""
        return self._decide(lambda d: steward.never(record_named(d, first), record_named(d, second)), by, why)

    def undo(self, decision_id: str, by: str | None = None, why: str = "") -> RunResult:
        return self._commit_and_load(lambda draft: decisions.undo(draft, decision_id, who(by), why))

    def decisions(self) -> list[Decision]:
        """The newest first, undone ones too."""
        with self._view() as draft:
            return decisions.list_decisions(draft, Sql("true"))

    def evaluate(self, entity: str, truth: Location, between: Sequence[str] = ()) -> Evaluation:
        """Try the rules as the file now has them on the ledger's records, storing nothing."""
        if entity not in self.config.rules:
            if self.config.broken:
                raise ConfigError(self.config.problems)
            raise UsageError(f'No entity is called "{entity}". {suggest(entity, self.config.rules, "Entities")}')
        with self._view() as draft:
            kind, rules = Kind(draft, entity), self.config.rules[entity]
            if lacking := sources_lacking(rules, kind.renderings):
                raise UsageError(f"The rules need columns that are not stored yet. Refresh {' and '.join(lacking)}.")
            if not kind.state.rules or kind.rules.matching != rules.matching:
                kind.state.rules = rules
                Rematch(kind, new_rules=True).run(Sql(""), Nudge())
            return evaluate(kind, Path(truth), list(between))

    def relearn(self, entity: str) -> RunResult:
        """Learn the weights of an entity's `learn:` rules afresh, and match with them."""

        def change(draft: Draft) -> RunResult:
            if not (state := Kind(draft, entity).state).learned:
                raise UsageError(
                    f'No rule of an entity "{entity}" has learned anything yet. Refresh its sources first.'
                )
            state.learned, draft.summary = {}, f"{entity}: relearned"
            return settle(draft, {entity: Nudge()})

        return self._commit_and_load(change)

    def _decide(self, asked: Callable[[Draft], Decision], by: str | None, why: str) -> RunResult:
        return self._commit_and_load(lambda draft: decisions.decide(draft, [asked(draft)], who(by), why))

    def _commit_and_load(self, change: Callable[[Draft], RunResult]) -> RunResult:
        with self._run() as run:
            run.result.include(transact(self.ledger, run.engine, change))
            return run.finish()
