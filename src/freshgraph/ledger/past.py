"""The ledger at another time: what was true then (`as_of`), going by what was known then (`known`)."""

from datetime import datetime

from freshgraph.engine.duck import Engine
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.log import Ledger
from freshgraph.ledger.manifest import Manifest, SourceState


class Past(Draft):
    """For reading only. Files of an earlier generation may be gone, so it reads the head's and leaves rows out."""

    def __init__(
        self, ledger: Ledger, engine: Engine, head: Manifest, *, as_of: datetime | None = None, known: int | None = None
    ) -> None:
        super().__init__(ledger, engine, head)
        self.as_of, self.known = as_of, None if known is None or known >= head.generation else known
        self.then = head if self.known is None else ledger.manifest(self.known)
        self.bases = list(self.then.bases)

    @property
    def sources(self) -> list[str]:
        return sorted(self.then.sources)

    def state(self, source: str) -> SourceState:
        if source in self._states or (known := self.known) is None:
            return super().state(source)
        state = super().state(source)
        configured = max((each for each in state.configs if each <= known), default=0)
        if configured != max(state.configs, default=0):
            then = self.ledger.state(self.ledger.manifest(configured), source)
            state.rendering, state.rules = then.rendering, then.rules
        state.clock = state.clock and self.then.committed_at
        state.rolled_back = [each for each in state.rolled_back if each.by <= known]
        return state
