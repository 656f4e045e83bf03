"""Keep an RDF knowledge graph in step with its sources."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from freshgraph.api.files import quadify_file, quadify_r2rml
    from freshgraph.api.project import Project
    from freshgraph.config.scaffold import init

__all__ = ["Project", "init", "quadify_file", "quadify_r2rml"]
_HOMES = {
    "Project": "api.project",
    "init": "config.scaffold",
    "quadify_file": "api.files",
    "quadify_r2rml": "api.files",
}


def __getattr__(name: str) -> Any:
    # On first use, so that parsing DAGs and printing --help load no engine.
    if name not in _HOMES:
        raise AttributeError(f"module 'freshgraph' has no attribute {name!r}")
    return getattr(import_module(f"freshgraph.{_HOMES[name]}"), name)
