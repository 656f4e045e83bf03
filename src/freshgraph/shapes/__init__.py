"""SHACL: checking a generation before it is published, and shapes that follow from the mappings."""
