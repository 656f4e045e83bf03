"""The example's news, read by dslim/bert-base-NER. It needs `make models`, and fetches the model once."""

import shutil
from datetime import date
from pathlib import Path

import pytest

import freshgraph
from demo import sources
from demo.ecosystem import Ecosystem

CEO = (
    """SELECT ?who ?site { ?fact rdf:subject/schema:name ?who; rdf:predicate ex:ceoOf; rdf:object/schema:url ?site }"""
)


@pytest.mark.thorough
def test_a_ceo_comes_and_goes_at_the_crms_own_company(tmp_path):
    root = shutil.copytree(
        Path(__file__).parents[2] / "include", tmp_path / "p", ignore=shutil.ignore_patterns("state")
    )
    sources.publish(Ecosystem(first := date(2024, 1, 1)), first, root)
    # As the file's first lines say.
    mapping = Path(shutil.move(root / "optional/extracted.yaml", root / "mappings"))
    rule = mapping.read_text().splitlines()[2].removeprefix("#")
    (root / "matching.yaml").write_text((root / "matching.yaml").read_text().replace("rules:", f"rules:\n {rule}", 1))
    project = freshgraph.Project(root)
    project.refresh("companies", first)
    project.refresh("extracted")

    held = [["Greta Ashgrove", "https://brindleloom.example.com/"]]
    days = "2024-02-04", "2024-02-05", "2025-06-12", "2025-06-13"
    assert [project.query(CEO, as_of=day).to_pandas().values.tolist() for day in days] == [[], held, held, []]
    assert project.show("extracted", "brindleloom").entity == project.show("companies", "C001").entity
    assert project.query("SELECT ?fact { ?fact rdf:predicate ex:acquired }").rows == []
