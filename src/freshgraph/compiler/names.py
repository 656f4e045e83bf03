"""The IRIs of a project's graph."""

from dataclasses import dataclass

from freshgraph.config.vocabulary import PREFIXES


def term(prefixed: str) -> str:
    prefix, name = prefixed.split(":")
    return f"<{PREFIXES[prefix]}{name}>"


@dataclass(frozen=True)
class Names:
    """Methods that end in `s` give the start that all such IRIs share."""

    base: str

    @property
    def current(self) -> str:
        return f"{self.base}graph/current"

    @property
    def meta(self) -> str:
        return f"{self.base}graph/meta"

    def source(self, source: str) -> str:
        return f"{self.base}source/{source}"

    def records(self, source: str) -> str:
        return f"{self.base}record/{source}/"

    def entities(self, entity: str) -> str:
        return f"{self.base}entity/{entity}/"

    def dated_graphs(self, source: str) -> str:
        return f"{self.base}graph/source/{source}/"

    def owns(self, graph: str) -> bool:
        return graph in (self.current, self.meta) or graph.startswith(f"{self.base}graph/source/")
