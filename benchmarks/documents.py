"""The example's model and patterns on labelled sentences, and a refresh against the bare model. Needs [huggingface]."""

import csv
import json
from pathlib import Path

import yaml

from benchmarks.bench import Bench
from benchmarks.dataset import write_settings
from benchmarks.measure import freshgraph, program
from freshgraph import Project
from freshgraph.extract.documents.corpus import Document
from freshgraph.extract.documents.reader import Reader

EXAMPLE = Path(__file__).parents[1] / "include/optional/extracted.yaml"
DOCUMENTS, SENTENCES_EACH = 400, 10


def accuracy(bench: Bench, folder: Path) -> None:
    settings = Project(_project(folder)).config.mapping("extracted").extract.text
    reader = Reader(settings, folder, None)
    for file in sorted(Path(__file__).with_name("text").glob("*.tsv")):
        rows = _labelled(file)
        listed = [Document(f"2026-01-01/{nth}", "", lambda text=text: text) for nth, (text, _) in enumerate(rows)]
        findings = [each for each in reader.findings(listed) if each.object]
        true = {(f"2026-01-01/{nth}", fact) for nth, (_, facts) in enumerate(rows) for fact in facts}
        sure = [each for each in findings if each.confidence >= settings.min_confidence and not each.doubt]
        for title, some in ("with those for review", findings), ("published without review", sure):
            # An end where nothing began asserts nothing, so a sale's end of a subsidiary is not counted against it.
            found = {(e.document, f"{'-+'[e.starts]}{e.relationship}|{e.subject.text}|{e.object.text}") for e in some}
            found -= {each for each in found - true if each[1].startswith("-subsidiary")}
            precision, recall = len(found & true) / len(found), len(found & true) / len(true)
            figures = f"{file.stem}, {len(rows)} sentences, {title}: precision {precision:.2f}, recall {recall:.2f}"
            bench.report.check(figures, "precision at least 0.9", precision >= 0.9)


def throughput(bench: Bench, folder: Path) -> None:
    texts = [text for text, _ in _labelled(Path(__file__).with_name("text") / "sentences.tsv") if text[-1] in ".?"]
    # Numbered, since a sentence that is repeated is tagged once.
    count = max(round(DOCUMENTS * bench.scale), 2) * SENTENCES_EACH
    sentences = [f"Item {nth}: {texts[nth % len(texts)]}" for nth in range(count)]
    (news := _project(folder) / "optional/news").mkdir(parents=True)
    for start in range(0, count, SENTENCES_EACH):
        (news / f"2026-01-01-{start}.txt").write_text(" ".join(sentences[start : start + SENTENCES_EACH]))
    (listed := folder / "sentences.json").write_text(json.dumps(sentences))
    bare = program("tagging", yaml.safe_load(EXAMPLE.read_text())["extract"]["text"]["model"], listed)
    ours = freshgraph("--project", folder, "refresh")
    bench.report.row(f"refresh of {count:,} sentences: the bare model", ours, bare.seconds, ratio=0.8)
    bench.report.row("  again, with nothing new", freshgraph("--project", folder, "refresh"))


def _project(folder: Path) -> Path:
    (folder / "mappings").mkdir()
    (folder / "mappings/extracted.yaml").write_text(EXAMPLE.read_text())
    write_settings(folder, prefixes={"ex": "https://kg.example.com/terms/"})
    return folder


def _labelled(file: Path) -> list[tuple[str, list[str]]]:
    with file.open(encoding="utf-8") as lines:
        _, *rows = csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    return [(text, [fact for each in facts for fact in each.split(";") if fact]) for text, *facts in rows]
