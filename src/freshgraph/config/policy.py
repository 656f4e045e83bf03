"""policy.yaml: for each field, how one value is chosen where records disagree."""

from typing import Annotated, Literal

from pydantic import Field

from freshgraph.config.model import Model, OneOrMany
from freshgraph.config.values import Name


class Policy(Model):
    precedence: OneOrMany[Name] = ()
    on_tie: Literal["most_recent"] = "most_recent"
    never_overwrite_if: Literal["steward_verified"] | None = None
    on_conflict: Literal["pick", "flag"] = "pick"
    max_change_per_day: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None

    @property
    def needs_history(self) -> bool:
        """Whether the value can depend on the ones before it."""
        return self.on_conflict == "flag" or self.max_change_per_day is not None
