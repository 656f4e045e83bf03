"""The alert for changes that a stream had and that could not be read. It is open while any gap's review is."""

from freshgraph.engine.sql import Sql
from freshgraph.extract.gaps import GAP, is_gap
from freshgraph.ledger.alerts import fire, open_alert, resolve
from freshgraph.ledger.draft import Draft
from freshgraph.ledger.health import Trouble
from freshgraph.ledger.reviews import list_reviews

SAMPLES = 5


def check_gaps(draft: Draft, source: str) -> bool:
    """Fire, update or resolve the alert in the draft, and say whether anything changed."""
    health, trouble = draft.health(source), _trouble(draft, source)
    current = open_alert(health, "gap")
    before = current and current.trouble
    if trouble and current:
        current.trouble = trouble
    elif trouble:
        fire(health, source, "gap", None, trouble, draft.now)
    elif current:
        resolve(current, draft.now, "Every gap has been read or dismissed.")
    return before != trouble


def _trouble(draft: Draft, source: str) -> Trouble | None:
    state = draft.state(source)
    if not (state.open_reviews.get("row") and state.rendering and state.rendering.mapping.extract.mode == "cdc"):
        return None
    where = Sql(f"kind = 'row' AND status = 'open' AND {is_gap('cause')}")
    gaps = list_reviews(draft, [source], where, SAMPLES)
    if not gaps:
        return None
    places = [f"{gap.place}:{gap.row}" if gap.row else str(gap.place) for gap in gaps]
    return Trouble(
        summary=f"Part of the change stream cannot be read, first at {places[0]}. The rest is being applied.",
        cause=gaps[0].cause.removeprefix(GAP).strip(),
        next_step=f"If the changes cannot be delivered again, run `freshgraph reconcile {source} --repair`, approve "
        f"what it finds, and dismiss the gap: `freshgraph review reject {gaps[0].id}`.",
        samples=list(dict.fromkeys(places)),
    )
