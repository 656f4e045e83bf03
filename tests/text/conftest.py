"""spaCy is real here, but its pipeline finds names from a list. `test_real_model.py` has a trained one."""

from pathlib import Path

import pytest
import yaml

EXAMPLE = Path(__file__).parents[2] / "include/optional/extracted.yaml"
NAMES = {"PER": ["Ann Lee", "Lee", "Bo Ek"], "ORG": ["Acme", "Acme Inc.", "Bolt", "Core", "Dyno"]}


@pytest.fixture(scope="session")
def listed_names(tmp_path_factory):
    import spacy

    (pipeline := spacy.blank("en")).add_pipe("entity_ruler").add_patterns(
        [{"label": label, "pattern": name} for label, names in NAMES.items() for name in names]
    )
    pipeline.to_disk(folder := tmp_path_factory.mktemp("model"))
    return f"spacy:{folder}"


@pytest.fixture
def news(ws, listed_names):
    """Writes the example's mapping, for the documents in news/."""

    def write(**text):
        mapping = yaml.safe_load(EXAMPLE.read_text()) | {"prefixes": {"ex": "https://schema.org/"}}
        given = mapping["extract"]["text"] | {"path": "news", "model": listed_names} | text
        mapping["extract"]["text"] = {key: value for key, value in given.items() if value}
        ws.write("mappings/extracted.yaml", yaml.safe_dump(mapping, sort_keys=False))

    write()
    return write
