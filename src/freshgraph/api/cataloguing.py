"""The catalog."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from freshgraph.api.base import Base
from freshgraph.config.model import suggest
from freshgraph.errors import UsageError
from freshgraph.output import Location
from freshgraph.results import CatalogResult

if TYPE_CHECKING:
    from freshgraph.catalog.publish import Publishing


class Cataloguing(Base):
    """Each writes one partition's bundle to `out`, if given, and all to the folder that the settings name, if any."""

    def catalog(
        self,
        sources: Iterable[str] | str = (),
        out: Location | None = None,
        *,
        partition: str | None = None,
        due: bool = False,
    ) -> CatalogResult:
        """Inventory these sources or all, and publish. With `due`, only those whose trigger or sweep says so.

        A source that fails is in the result's `failed`, and raises nothing.
        """
        names = self._named(sources) if sources else list(self.config.mappings)
        return self._publish(lambda publishing: publishing.refresh(names, only_due=due), out, partition)

    def rollback_catalog(
        self, generation: int, out: Location | None = None, *, partition: str | None = None
    ) -> CatalogResult:
        """Publish again what an earlier generation of the catalog had."""
        return self._publish(lambda publishing: publishing.roll_back(generation), out, partition)

    def _publish(
        self, work: Callable[[Publishing], CatalogResult], out: Location | None, partition: str | None
    ) -> CatalogResult:
        from freshgraph.catalog.output import remove_bundles, write_bundle
        from freshgraph.catalog.publish import Publishing

        with self.ledger.storage.lock("catalog.lock"), self._run(reading=True) as run:
            partitions = (publishing := Publishing(run)).partitions.names
            wanted = partition or (partitions[0] if len(partitions) == 1 else "")
            if (out or partition) and wanted not in partitions:
                raise UsageError(
                    f"Name the bundle's partition with --partition. {suggest(wanted, partitions, 'Partitions')}"
                )
            result = work(publishing)
            folders = {Path(out).absolute(): wanted} if out else {}
            if kept := self.config.settings.catalog.out:
                folders |= {self.config.root / kept / each: each for each in partitions}
                remove_bundles(self.config.root / kept, but=set(partitions))
            for folder, name in folders.items():
                write_bundle(publishing.store.pages(publishing.state, name), folder)
        return result
