"""The pretrained model that finds names, and the sentences that it is shown. Both libraries are extras."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from freshgraph.errors import SourceError, UsageError
from freshgraph.failures import failure
from freshgraph.hashing import digest

MAX_SENTENCE = 1000
"""A longer one is cut, which also keeps it within what a model takes."""
BATCH = 16
_PARAGRAPH = re.compile(r"(?:[^\r\n]|(?<=[^\r\n]{60})\r?\n(?=[ \t]*\S)|\r?\n(?=[ \t]*[a-z]))+")


class Span(NamedTuple):
    start: int
    end: int
    label: str
    score: float


class Recognizer(NamedTuple):
    version: str
    """The model's name, and which release of it this is."""
    labels: set[str]
    find: Callable[[list[str]], list[list[Span]]]


def sentences(text: str) -> list[tuple[int, int]]:
    """Where each starts and ends. A short line, such as a headline, ends one too."""
    found = []
    for paragraph in _PARAGRAPH.finditer(text):
        for each in _splitter()(paragraph[0]).sents:
            start, end = paragraph.start() + each.start_char, paragraph.start() + each.end_char
            start += len(each.text) - len(each.text.lstrip())
            found += [(at, min(at + MAX_SENTENCE, end)) for at in range(start, end, MAX_SENTENCE)]
    return found


@cache
def _splitter() -> Any:
    with _needing("text"):
        import spacy
    (pipeline := spacy.blank("en")).add_pipe("sentencizer")
    return pipeline


def recognizer(name: str, root: Path) -> Recognizer:
    folder = root / name.removeprefix("spacy:")
    place = str(folder) if folder.is_dir() else name.removeprefix("spacy:")
    try:
        with redirect_stdout(sys.stderr):
            return _spacy(name, place) if name.startswith("spacy:") else _hugging_face(name, place)
    except (OSError, ValueError) as error:
        raise failure(name, error, 'Check "model:", and that this worker can fetch it or has it.') from None


def _spacy(name: str, place: str) -> Recognizer:
    with _needing("text"):
        import spacy
    pipeline = spacy.load(place)

    def find(texts: list[str]) -> list[list[Span]]:
        """spaCy gives no scores."""
        return [[Span(e.start_char, e.end_char, e.label_, 1) for e in each.ents] for each in pipeline.pipe(texts)]

    labels = {label for each in pipeline.pipe_labels.values() for label in each}
    return Recognizer(f"{name}@{pipeline.meta['version']}", labels, find)


def _hugging_face(name: str, place: str) -> Recognizer:
    with _needing("huggingface"):
        from transformers import pipeline
    tagger = pipeline("token-classification", model=place, aggregation_strategy="first")
    if not (labels := {each[2:] for each in tagger.model.config.id2label.values() if each[1:2] == "-"}):
        raise SourceError(f'{name} does not tag names. Give "model:" one that does, such as dslim/bert-base-NER.')

    def find(texts: list[str]) -> list[list[Span]]:
        """By length, so that a batch needs little padding."""
        ordered = sorted(set(texts), key=len)
        tagged = dict(zip(ordered, tagger(ordered, batch_size=BATCH) if ordered else [], strict=True))
        return [
            [Span(e["start"], e["end"], e["entity_group"], round(float(e["score"]), 3)) for e in tagged[t]]
            for t in texts
        ]

    files = sorted((each.name, each.stat().st_mtime_ns) for each in Path(place).glob("*"))
    release = getattr(tagger.model.config, "_commit_hash", None) or digest(repr(files))
    return Recognizer(f"{name}@{release[:12]}", labels, find)


@contextmanager
def _needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise UsageError(f"Reading these documents needs {error.name}. Install freshgraph[{extra}].") from None
