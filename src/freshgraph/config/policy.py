"""policy.yaml: for each field, how one value is chosen where records disagree."""

from typing import Annotated, Literal

from pydantic import Field

from freshgraph.config.model import Model, OneOrMany
from freshgraph.config.values import Name


class Policy(Model):
    precedence: OneOrMany[Name] = ()
    """The first of these sources that has a value wins, a set whole. Unlisted ones come last."""
    on_tie: Literal["most_recent"] = "most_recent"
    """`most_recent`: among equals, the value that changed last wins."""
    never_overwrite_if: Literal["steward_verified"] | None = None
    """`steward_verified`: a value that a steward has verified stays."""
    on_conflict: Literal["pick", "flag"] = "pick"
    """`pick`, or `flag` to keep what is published and open a review."""
    max_change_per_day: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    """A larger relative move goes to review instead of the graph."""

    @property
    def needs_history(self) -> bool:
        """Whether the value can depend on the ones before it."""
        return self.on_conflict == "flag" or self.max_change_per_day is not None
