"""A range of dates, in order. Once a small source has proved uneventful, several of its days share a generation."""

from contextlib import suppress
from datetime import date, timedelta

from freshgraph import progress
from freshgraph.commit.series import Eventful
from freshgraph.config.project import ProjectConfig
from freshgraph.config.rules import Rules
from freshgraph.errors import MissingFile, UsageError
from freshgraph.extract.request import whole_day
from freshgraph.ledger.batches import Batch
from freshgraph.runs.run import Run

PROOF_DAYS = 7
MAX_DAYS = 31
MAX_ROWS = 250_000


def _can_share(config: ProjectConfig, source: str) -> bool:
    """Matches, merges and policy that asks stewards, leave ids and reviews behind for a state that lasts only a day."""
    mapping = config.mapping(source)
    rules = config.rules.get(mapping.entity_name, Rules())
    remembers = rules.matching.rules or any(policy.needs_history for policy in rules.policies.values())
    return not (mapping.extract.has_events or config.shapes or mapping.deletes.merged_into or remembers)


class Backfill:
    def __init__(self, run: Run, source: str) -> None:
        self.run, self.source = run, source
        self.waiting: list[Batch] = []
        self.quiet_days = 0
        self.can_share = _can_share(run.config, source)

    def fill(self, first: date, last: date) -> None:
        if last < first:
            raise UsageError(f"The range ends on {last}, before it begins on {first}. Swap them.")
        days = [first + timedelta(days=n) for n in range((last - first).days + 1)]
        with progress.step(f"{self.source}: dates", len(days)) as advance:
            for day in days:
                with self.run.going_on():
                    try:
                        self.waiting.append(self.run.extract(self.source, day, whole_day(day)))
                    except MissingFile:
                        self.run.result.skipped.append(day.isoformat())
                if self._is_full():
                    self._commit()
                advance(1)
                if self.run.errors and isinstance(self.run.errors[-1], UsageError):
                    break
            self._commit()

    def _is_full(self) -> bool:
        room = min(self.quiet_days, MAX_DAYS) if self.can_share and self.quiet_days >= PROOF_DAYS else 1
        return len(self.waiting) >= room or sum(batch.rows for batch in self.waiting) >= MAX_ROWS

    def _commit(self) -> None:
        batches, self.waiting = self.waiting, []
        if batches[1:]:
            with self.run.going_on(), suppress(Eventful):
                self.run.result.include(self.run.commit(self.source, batches[-1].id, before=batches[:-1]))
                self.quiet_days += len(batches)
                return
            self.quiet_days = -len(batches)
        for batch in batches:
            proved, self.quiet_days = self.quiet_days, 0
            with self.run.going_on():
                self.run.result.include(result := self.run.commit(self.source, batch.id))
                self.quiet_days = 0 if result.sources[self.source].rejected else proved + 1
