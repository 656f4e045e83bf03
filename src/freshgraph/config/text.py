"""`extract: {text: …}`: where the documents are, the model that finds names, and the patterns that relate them."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from freshgraph.config.model import Clash, Model, OneOrMany, invalid, suggest
from freshgraph.config.values import Column, Encoding, Iri, Name, Text
from freshgraph.config.vocabulary import PREFIXES

FACTS = "facts"
"""What the source of relationships and mentions is called, after the mapping's own name."""
MAX_GAPS = 3
MAX_WORDINGS = 20_000
"""Of one pattern. Matching may try each, and they multiply with every bracket."""
PATTERN_PIECE = re.compile(r"\{\w+\}|\.\.\.|[()\[\]|]|'s|[^\s(){}\[\]|,.']+")


def _pattern(text: str) -> str:
    pieces, open_ones = PATTERN_PIECE.findall(text), []
    for piece in pieces:
        if piece in "([":
            open_ones.append(piece)
        elif (
            (piece in ")]" and (not open_ones or open_ones.pop() + piece not in ("()", "[]")))
            or (piece in ("{subject}", "{object}") and open_ones)
            or (piece == "|" and not open_ones)
        ):
            open_ones.append("?")
            break
    if open_ones or pieces.count("{subject}") != 1 or pieces.count("{object}") != 1 or pieces.count("...") > MAX_GAPS:
        remedy = (
            "Write {subject} and {object} once each, outside brackets, among words, (either|or), [optional words] "
            f"and up to {MAX_GAPS} gaps written as three dots."
        )
        raise invalid(f'"{text}" is not a pattern.', remedy)
    if _wordings(iter(pieces)) > MAX_WORDINGS:
        raise invalid(f'"{text}" can be read in over {MAX_WORDINGS:,} ways.', "Split it into several patterns.")
    return text


def _wordings(pieces: Iterator[str]) -> int:
    """Up to the bracket that closes the present one."""
    earlier, ways = 0, 1
    for piece in pieces:
        if piece in ("(", "["):
            ways *= _wordings(pieces) + (piece == "[")
        elif piece == "|":
            earlier, ways = earlier + ways, 1
        elif piece in (")", "]"):
            break
    return earlier + ways


Pattern = Annotated[str, Field(max_length=500), AfterValidator(_pattern)]


class Named(Model):
    """What becomes of the names to which the model gives one label."""

    entity: Name
    """The kind of thing, by which its records can be matched with other sources'."""
    type: OneOrMany[Iri] = ()
    """One class or a list."""
    name: Iri = PREFIXES["schema"] + "name"
    """The predicate for its name."""


class Relationship(Model):
    predicate_uri: Iri
    """An IRI or a prefixed name."""
    subject: Text
    """The label of its subject."""
    object: Text
    """The label of its object."""
    starts: Annotated[OneOrMany[Pattern], Field(min_length=1, max_length=200)]
    """Patterns that say that it holds."""
    ends: Annotated[OneOrMany[Pattern], Field(max_length=200)] = ()
    """Patterns that say that it has ended."""


class Documents(Model):
    path: Text | None = None
    """Text files, as a pattern on disk or on S3."""
    conn_id: Text | None = None
    """An Airflow connection, for S3 or for a table."""
    table: Text | None = None
    """A table with a document in each row."""
    query: Text | None = None
    """In place of `table`."""
    id: Column = "id"
    """The column that names a document."""
    column: Column = "text"
    """The column with its text."""
    date: Column | None = None
    """The column with its date."""
    encoding: Encoding | None = None
    """Of files that are not UTF-8."""
    model: Text
    """A Hugging Face model or its folder, or `spacy:` and a pipeline or its folder."""
    min_confidence: Annotated[float, Field(ge=0, le=1)] = 0.8
    """What is less sure goes to review."""
    entities: Annotated[dict[Text, Named], Field(min_length=1, max_length=20)]
    """By the model's label."""
    relationships: Annotated[dict[Name, Relationship], Field(max_length=100)] = {}
    """By a name of your choice."""
    gives: Text = FACTS
    """Set by freshgraph: the label whose records this source has."""

    @classmethod
    def clashes(cls, given: dict[str, Any]) -> Iterator[Clash]:
        places = [key for key in ("path", "table", "query") if key in given]
        if len(places) != 1 or (places != ["path"] and "conn_id" not in given):
            yield (), "the documents must be in one place.", 'Give "path:", or "conn_id:" with "table:" or "query:".'
        if any("{ds}" in str(given[key]) for key in places):
            yield (places[0],), "documents have dates of their own.", "Match all of them, with * in place of {ds}."
        entities, relationships = (each if isinstance(each := given.get(key), dict) else {} for key in _KEYED)
        names = [each.get("entity") for each in entities.values() if isinstance(each, dict)]
        if FACTS in names or any(names.count(name) > 1 for name in names):
            yield ("entities",), f'each label needs an entity of its own, not called "{FACTS}".', "Rename one."
        for name, each in relationships.items():
            for side in ("subject", "object") if isinstance(each, dict) else ():
                if (label := str(each.get(side, ""))) and label not in entities:
                    yield (
                        ("relationships", name, side),
                        f"no entity has the label {label}.",
                        suggest(label, entities, "Labels"),
                    )


_KEYED = ("entities", "relationships")


def source_for(source: str, entities: list[str], entity: str) -> str:
    """The first entity's source has the mapping's own name."""
    return source if entity == entities[0] else f"{source}_{entity}"
