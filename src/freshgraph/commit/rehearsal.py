"""A dry run: every source's batch goes into one draft, which is never committed."""

import logging

from freshgraph.commit.apply import apply_batch
from freshgraph.commit.holds import held_message
from freshgraph.compiler.names import term
from freshgraph.config.project import ProjectConfig
from freshgraph.engine.duck import Engine
from freshgraph.errors import BatchHeld
from freshgraph.ledger.batches import Batches
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.folder import Folder
from freshgraph.ledger.log import Ledger
from freshgraph.results import Change, RunResult

log = logging.getLogger(__name__)
EXAMPLES = 20

# Replacements first, since an edited rule or policy shows in those, and a few of each predicate.
_PREVIEW = """
    SELECT subject, predicate, removed, added FROM (
        SELECT subject, predicate, coalesce(min(object, 5) FILTER (net < 0), []) AS removed,
               coalesce(min(object, 5) FILTER (net > 0), []) AS added, removed <> [] AND added <> [] AS replaces
        FROM (SELECT subject, predicate, object, sum(CASE WHEN added THEN 1 ELSE -1 END) AS net FROM $changes
              WHERE part = 'current' OR predicate = $of GROUP BY ALL HAVING net <> 0)
        GROUP BY subject, predicate
    ) ORDER BY replaces DESC, row_number() OVER (PARTITION BY predicate, replaces ORDER BY subject), predicate
    LIMIT $limit
"""


class Rehearsal:
    def __init__(self, ledger: Ledger, engine: Engine, config: ProjectConfig) -> None:
        self.draft, self.config, self.storage = Draft(ledger, engine), config, Folder(engine.scratch)

    def apply(self, source: str, batch_id: str | None) -> RunResult:
        batches, trial = Batches(self.storage, source), self.draft.fork()
        trial.settled = self.draft
        applied = apply_batch(trial, self.config, source, batches.get(batch_id) if batch_id else None, batches)
        applied.result.generation = 0
        if applied.objections:
            held = BatchHeld(held_message(source, applied, None))
            held.result = applied.result
            raise held
        for bad_row in applied.bad_rows:
            log.warning("%s", bad_row)
        self.draft = trial
        return applied.result

    def preview(self) -> list[Change]:
        if not (draft := self.draft).changes:
            return []
        rows = draft.engine.rows(
            _PREVIEW, changes=draft.read(draft.changes), of=term("prov:specializationOf"), limit=EXAMPLES
        )
        return [Change(*row) for row in rows]
