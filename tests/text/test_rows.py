"""From documents to rows, with no ledger and no model."""

import re
from types import SimpleNamespace

import pytest

from freshgraph.config.document import read_document
from freshgraph.config.mapping import parse_mapping
from freshgraph.config.parts import with_parts
from freshgraph.config.text import FACTS
from freshgraph.errors import MissingFile
from freshgraph.extract.documents import corpus, reader
from freshgraph.extract.documents.findings import spells_out
from freshgraph.extract.documents.models import Recognizer, Span
from freshgraph.extract.documents.records import rows_of
from tests.text.test_sentences import EXAMPLE


@pytest.fixture
def settings():
    text = parse_mapping(next(with_parts(read_document(EXAMPLE))), {"ex": "urn:ex:"}).extract.text
    return text.model_copy(update={"gives": FACTS, "path": "news"})


@pytest.fixture
def facts(settings, monkeypatch, tmp_path):
    def find(texts):
        return [[Span(*m.span(), "ORG", 1) for m in re.finditer(r"\b[XYZ]\b", text)] for text in texts]

    monkeypatch.setattr(reader, "recognizer", lambda *_: Recognizer("m", {"ORG", "PER"}, find))
    monkeypatch.setattr(reader, "sentences", lambda text: [m.span() for m in re.finditer(r"[^.]+\.", text)])

    def read(texts, approved=()):
        listed = [corpus.Document(name, "", lambda text=text: text) for name, text in texts.items()]
        rows = rows_of(reader.Reader(settings, tmp_path, None).findings(listed), settings, [e.cells for e in approved])
        return [row for row in rows if row.cells["predicate"] == "urn:ex:acquired"]

    return read


def spells(rows):
    return [(row.cells["since"], row.cells.get("until"), bool(row.fault)) for row in rows]


def test_doubts_in_one_sentence_are_numbered_apart(facts):
    assert len({row.evidence.nth for row in facts({"a": "X bought Y and Z."})}) == 2


def test_what_was_approved_stands_when_more_is_said(facts):
    texts = {"2020-01-01": "X bought Y last year."}
    approved = facts(texts)
    texts |= {"2021-01-01": "X divested Y last year.", "2022-01-01": "X bought Y."}
    assert spells(rows := facts(texts, approved)) == [("2020-01-01", None, False), ("2020-01-01", "2021-01-01", True)]
    assert spells(facts(texts, rows)) == [("2020-01-01", "2021-01-01", False), ("2022-01-01", None, False)]


def test_an_undated_end_has_a_day_from_the_documents(facts):
    rows = facts({"2020-01-01": "X bought Y.", "2021-01-01": "X bought Y.", "a": "X divested Y."})
    assert spells(rows)[1] == ("2020-01-01", "2021-01-01", True)


def test_a_report_of_an_end_does_not_start_it_again(facts):
    rows = facts({"2020-01-01": "X bought Y.", "2021-05-09": "X divested Y on 2 May. X bought Y for little."})
    assert spells(rows) == [("2020-01-01", "2021-05-02", False)]


def test_a_name_is_found_in_any_letter_case():
    assert [spells_out(text, {"ann lee"}) for text in ("To ANN LEE's aid.", "To Ann Leeson.")] == [True, False]


def test_a_folder_may_be_emptied_but_not_missing(settings, tmp_path):
    request = SimpleNamespace(root=tmp_path, memory=SimpleNamespace(has_run=True))
    engine = SimpleNamespace(scratch=tmp_path)
    with pytest.raises(MissingFile):
        corpus._files(engine, request, settings)
    (tmp_path / "news").mkdir()
    assert corpus._files(engine, request, settings) == []
    (tmp_path / "news/a.pdf").write_bytes(b"%PDF-1.4\n%\xe2\xe3")
    assert [each.read() for each in corpus._files(engine, request, settings)] == [""]
