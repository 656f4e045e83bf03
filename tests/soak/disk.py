"""The ledger's size by kind of file: as it is, and as it will be once upkeep's week of grace has passed."""

import shutil
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from freshgraph.engine.duck import open_engine
from freshgraph.ledger.upkeep import maintain
from tests.support.workspace import Workspace


@dataclass(frozen=True)
class Usage:
    label: str
    days: int
    changes: int
    generations: int
    as_it_is: Counter
    after_grace: Counter

    @property
    def kept(self):
        return self.after_grace.total()


def aged_copy(ws, folder):
    """The project with an empty embedded store, and a ledger that has lost every superseded file."""
    shutil.rmtree(folder, ignore_errors=True)
    # The health check and the catalog run by the real clock, so either may be under way.
    with ws.project.ledger.storage.lock("catalog.lock"), ws.project.ledger.storage.lock("writer.lock"):
        shutil.copytree(ws.root, folder, ignore=shutil.ignore_patterns("data", "*.lock"), symlinks=True)
    copy = Workspace(folder)
    with open_engine(copy.project.config.settings.memory) as engine:
        maintain(copy.project.ledger, engine, grace=timedelta(0))
    return copy


def bytes_by_kind(ws):
    ledger, sizes = ws.root / "state/ledger", Counter()
    for file in ledger.rglob("*"):
        if file.is_file():
            parts = file.relative_to(ledger).parts
            sizes[parts[2] if parts[0] == "sources" else parts[0] if parts[1:] else "other"] += file.stat().st_size
    return sizes


def table(usages):
    lines = [_line("", [usage.label for usage in usages])]
    lines += [_line(name, [getattr(usage, name) for usage in usages]) for name in ("days", "changes", "generations")]
    for view in ("as_it_is", "after_grace"):
        sizes = [getattr(usage, view) for usage in usages]
        lines.append(_line(f"kB {view}", [each.total() // 1000 for each in sizes]))
        lines += [_line(f"  {kind}", [each[kind] // 1000 for each in sizes]) for kind, _ in sizes[-1].most_common()]
    return "\n".join(lines)


def _line(name, cells):
    return f"{name:<16}" + "".join(f"{cell:>10}" for cell in cells)
