"""matching.yaml: for each entity, the rules by which two records are the same thing."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from freshgraph.config.model import Clash, Model, OneOrMany
from freshgraph.config.values import Column, Duration, Name

Normaliser = Literal["text", "exact", "email", "domain", "phone", "company_name", "time", "number"]
Threshold = Annotated[float, Field(gt=0, le=1)]
COMPARISONS = ("similar", "similar_tokens", "within", "overlap")


def _is_duration(given: Any) -> bool:
    return isinstance(given, str) and given.strip()[-1:].isalpha()


def _tolerance(given: Any) -> Any:
    if not _is_duration(given):
        return given
    duration: timedelta = TypeAdapter(Duration).validate_python(given)
    return duration.total_seconds()


class ColumnPair(Model):
    left: Column
    """A column of the first source."""
    right: Column
    """A column of the second."""
    as_: Annotated[Normaliser, Field(alias="as")] = "text"
    """How both are [tidied](entities.md#matchingyaml) first."""


class Line(ColumnPair):
    """With no comparison named, the two must be equal."""

    similar: Threshold | None = None
    """The least Jaro-Winkler similarity. With no comparison named, the two must be equal."""
    similar_tokens: Threshold | None = None
    """The least share of all their words that is in both."""
    within: (
        Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_tolerance, json_schema_input_type=str)]
        | None
    ) = None
    """The most by which times (`15m`) or numbers (`5`) differ."""
    overlap: Threshold | None = None
    """The least share of the smaller set that is in the other."""

    @model_validator(mode="before")
    @classmethod
    def _as_the_tolerance_says(cls, given: Any) -> Any:
        if isinstance(given, dict) and "within" in given:
            return {"as": "time" if _is_duration(given["within"]) else "number", **given}
        return given

    @classmethod
    def clashes(cls, given: dict[str, Any]) -> Iterator[Clash]:
        named = [key for key in COMPARISONS if key in given]
        if named[1:]:
            yield (named[1],), f'"{named[0]}" and "{named[1]}" both say how to compare.', "Give each its own line."
        if "within" in given and given.get("as", "time") not in ("time", "number"):
            yield ("within",), "a tolerance is for times and numbers.", 'Remove "as:", or make it time or number.'


class Rule(Model):
    between: Annotated[tuple[Name, ...], Field(min_length=2, max_length=2)]
    """Two sources, or one twice."""
    match: Annotated[OneOrMany[Line], Field(max_length=50)] = ()
    """Lines that must all hold."""
    learn: Annotated[OneOrMany[ColumnPair], Field(max_length=50)] = ()
    """Instead: pairs of columns whose weights are [learned](entities.md#learned-rules)."""
    one_to_one: bool = False
    """Whether a record takes only the partner that is its best and whose best it is. A tie goes to review."""
    name: str | None = None
    """What `show` and reviews call it."""

    @classmethod
    def clashes(cls, given: dict[str, Any]) -> Iterator[Clash]:
        if bool(given.get("match")) == bool(given.get("learn")):
            yield (), 'a rule needs either "match:" or "learn:".', "Give it one of them, with a list of column pairs."

    @property
    def lines(self) -> tuple[ColumnPair, ...]:
        return self.match or self.learn

    def columns(self, side: int) -> list[str]:
        return [line.right if side else line.left for line in self.lines]

    def label(self, index: int) -> str:
        pairs = ", ".join(line.left if line.left == line.right else f"{line.left}/{line.right}" for line in self.lines)
        return self.name or f"rule {index + 1} ({'learned from ' if self.learn else ''}{pairs})"


class Matching(Model):
    rules: Annotated[tuple[Rule, ...], Field(max_length=200)] = ()
    """Any of them links. Under an entity's name, this list may stand alone."""
    one_per_entity: OneOrMany[Name] = ()
    """Sources of which an entity has one record at most."""
    priority: OneOrMany[Name] = ()
    """Sources, the first highest, for links that compete."""
    max_shared: Annotated[int, Field(ge=2, le=10_000)] = 100
    """A value or key that more records of one source share links nothing."""
    max_growth: Annotated[int, Field(ge=1)] = 20
    """An entity that would gain more records in one run waits for review."""
