"""The project as its files now are, parsed again only when one of them changes."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from freshgraph.api.project import Project
from freshgraph.config.project import ProjectConfig, load_project


def current_project(root: Path) -> Project:
    stamps = []
    for path in sorted(
        [*root.glob("*.yaml"), *root.glob("*.yml"), *root.glob("*.json"), *(root / "mappings").rglob("*")]
    ):
        with suppress(FileNotFoundError):
            stat = path.stat()
            stamps.append((path, stat.st_mtime_ns, stat.st_size))
    return Project(_parsed(root, tuple(stamps)))


@lru_cache(maxsize=2)
def _parsed(root: Path, _stamps: object) -> ProjectConfig:
    return load_project(root)
