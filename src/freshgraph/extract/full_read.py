"""A change stream's mapping, pointed at the whole of its source."""

from freshgraph.config.mapping import Mapping

NO_FULL_READ = (
    "A change stream cannot be swept without a full read to compare with. "
    'Add "snapshot:" under "extract:", with a "table:", "query:" or "path:".'
)


def as_snapshot(mapping: Mapping) -> Mapping:
    # Validated afresh, since a copy would keep the columns that the mapping has cached.
    return mapping.model_validate(mapping.model_dump(exclude_defaults=True) | {"extract": mapping.extract.full_read})


def is_swept(mapping: Mapping) -> bool:
    """On a schedule, that is."""
    return mapping.reconcile != "off" and mapping.extract.full_read is not None
