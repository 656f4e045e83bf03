"""Consecutive batches of a backfill, taken one by one and rendered once: rendering is most of a small day's cost."""

from collections import Counter, defaultdict
from dataclasses import replace
from datetime import UTC, datetime

from freshgraph.commit.publish import Published
from freshgraph.compiler.rendering import Rendering
from freshgraph.engine.sql import Sql, any_of, joined, sql, steps_beside
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.history import statements
from freshgraph.quadify.intake import Intake, Loss

STEPS = steps_beside(__file__)
_ALWAYS = datetime.min.replace(tzinfo=UTC)


class Eventful(Exception):
    """Something in a series may need a review or a count that only a batch on its own can get."""


class Series:
    def __init__(self, draft: Draft, rendering: Rendering) -> None:
        self.draft, self.engine, self.rendering = draft, draft.engine, rendering
        self.source = rendering.mapping.source_name
        state = draft.state(self.source)
        self.stored, self.records, self.values = draft.segments(self.source, "rows"), state.records, dict(state.values)
        self.intakes: list[Intake] = []
        self.has_reviews = bool(draft.segments(self.source, "reviews"))

    def keep(self, intake: Intake) -> None:
        """From now on `fresh` counts as stored, so that the next batch is compared with it."""
        self._gather(intake)
        self.draft.state(self.source).tables["rows"] = list(self.stored)
        self.draft.append(self.source, "rows", Sql("FROM gathered"), codec="lz4")

    def end(self, last: Intake) -> Intake:
        """Leaves `fresh`, `affected`, `known` and the keys of `good` for all the batches."""
        self._gather(last)
        self.draft.state(self.source).tables["rows"] = list(self.stored)
        extract = self.rendering.mapping.extract
        if extract.versioned and extract.version and self.engine.value(STEPS["out_of_order"]):
            raise Eventful
        self.engine.table("fresh", "FROM gathered")
        if self.has_reviews:
            # Any day's rows can mend a row in review, or repeat a bad cell.
            self.engine.view("good", "FROM ever_good")
        affected = self.engine.table("affected", "SELECT DISTINCT _key FROM fresh")
        stored = statements(self.draft, self.rendering, deep=True)
        self.engine.table("known", "FROM $stored SEMI JOIN affected USING (_key)", stored=stored)
        return replace(
            last,
            affected=affected,
            stale=sum(each.stale for each in self.intakes),
            losses=[loss for each in self.intakes for loss in each.losses],
        )

    def judge(self, published: Published) -> None:
        """Gives `published` the sum of the days' counts, and losses that no single day's can have exceeded."""
        timely = [each.rank.at if each.rank else _ALWAYS for each in self.intakes if not each.late]
        if not (published.rendered and timely):
            return
        terms = self.rendering.terms
        facts = [each for each in terms if each.role in ("fact", "attribute")]
        columns = Counter(each.predicate for each in facts)
        days = self.engine.rows(
            STEPS["days"],
            since=min(timely),
            before=joined(["_live", *(f"lag({each.name}, 1, '') OVER in_order AS was_{each.name}" for each in terms)]),
            columns=joined(["_key, _at, _gone", *(each.name for each in terms)]),
            ends=any_of(["NOT _live", *(f"{t.name} <> was_{t.name}" for t in terms if t.role.startswith("valid_"))]),
            going=joined(["0", *(_going(each.name, shared=columns[each.predicate] > 1) for each in facts)]),
        )
        published.changed, published.withdrawn = (sum(day[nth] for day in days) for nth in (0, 1))
        going: dict[str, Counter[int]] = defaultdict(Counter)
        for nth, day in enumerate(days):
            for each, values in zip(facts, day[4:], strict=True):
                going[each.predicate][nth] += values
        published.losses.append(_at_worst("records", [day[2] for day in days], self.records))
        published.losses += [
            _at_worst(f"values of {predicate}", list(daily.values()), self.values.get(predicate, 0))
            for predicate, daily in going.items()
        ]

    def _gather(self, intake: Intake) -> None:
        self.engine.table("gathered", STEPS["gathered"] if self.intakes else "FROM fresh")
        if self.has_reviews:
            earlier = "FROM ever_good UNION ALL " if self.intakes else ""
            self.engine.table("ever_good", f"{earlier}SELECT _key, _version FROM good")
        self.intakes.append(intake)


def _going(term: Sql, *, shared: bool) -> Sql:
    """Where two columns state one predicate, a new value may be one that the other has, and so replace nothing."""
    return sql(
        "sum(CASE WHEN NOT _was_live THEN 0 WHEN _ends OR $shared AND $now <> $was THEN members_in($was)"
        " ELSE greatest(members_in($was) - members_in($now), 0) END)",
        shared=shared,
        now=term,
        was=Sql(f"was_{term}"),
    )


def _at_worst(what: str, daily: list[int], at_first: int) -> Loss:
    """The largest day's loss, as if it had come after all the others."""
    worst = max(daily, default=0)
    return Loss(what, worst, max(at_first - sum(daily) + worst, 0))
