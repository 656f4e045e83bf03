"""The JSON Schemas and the reference page, which both come from the models."""

import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from freshgraph.config.reference import reference
from freshgraph.config.schemas import schema_of

ROOT = Path(__file__).parents[2]


def faults(file, text):
    return [each.message for each in jsonschema.Draft202012Validator(schema_of(file)).iter_errors(yaml.safe_load(text))]


def test_the_reference_page_is_current_and_describes_every_key():
    assert (ROOT / "docs/reference.md").read_text() == reference()
    assert not re.findall(r"(?m)^\| `\w+` \|[^|]*\| (?: |See|One of).*", reference())


def test_the_example_and_the_manuals_mappings_fit():
    files = [(file.stem, file.read_text()) for file in (ROOT / "include").glob("*.yaml")]
    files += [("mapping", file.read_text()) for file in (ROOT / "include").glob("*/*.yaml")]
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    files += [("mapping", text) for text in re.findall(r"(?s)```yaml\n(source_name:.*?)```", manual)]
    assert len(files) > 16
    assert [fault for file, text in files for fault in faults(file, text)] == []


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("freshgraph", "{base: x, targets: {a: {type: neptun}}}"),
        ("mapping", "{source_name: a, primary_key: a, predicate_mapping: {a: {predicate_uri: b, obj_type: c}}}"),
        ("mapping", "{source_name: a, primary_key: a, predicate_mapping: {a: b}, also: [{source_name: b}]}"),
        ("matching", "a: [{between: [b, c], match: {left: d, right: e, as: domian}}]"),
        ("policy", "a.b: {on_conflict: ask}"),
    ],
)
def test_a_slip_does_not(file, text):
    assert faults(file, text)
