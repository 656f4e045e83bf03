"""The catalog's generations, in the ledger's storage. Creating generation N only if it is absent is the switch."""

import gzip
import json
from collections.abc import Callable
from datetime import datetime

from freshgraph.catalog.inventory import Inventory
from freshgraph.config.mapping import Mapping
from freshgraph.errors import LedgerError, TransientError
from freshgraph.hashing import digest
from freshgraph.ledger.damage import damaged, parsed, unzipped
from freshgraph.ledger.manifest import Stored
from freshgraph.ledger.storage import Storage


class Remembered(Stored):
    mapping: Mapping


class Slice(Stored):
    """One source's part. Inventories are named by their digests."""

    mapping: str | None = None
    """The last that was sound."""
    file: str = ""
    """The stem of its mapping's file, which is all that is known of one that cannot be parsed."""
    observed: str | None = None
    observed_at: datetime | None = None
    tried_at: datetime | None = None
    last_batch: str | None = None
    """Changes with each run of the source."""
    error: str | None = None
    denied: bool = False
    """From a refusal of access until the next inventory."""
    published: str | None = None
    published_at: datetime | None = None
    """When what is published was last seen to be so."""
    rolled_back: str | None = None
    """An inventory that is not to be published again."""
    review: str | None = None
    """The id of the review that the observed inventory waits for."""
    retyped: list[str] = []
    """Mapped columns whose new type no run has met yet."""


class Description(Stored):
    source: str
    table: str
    covers: str
    """The table's digest when it was drafted."""
    text: str
    model: str
    verified_by: str | None = None
    verified_at: datetime | None = None


class Page(Stored):
    text: str
    digest: str = ""
    """Of a concept's content, without what changes with time alone."""
    generated_at: datetime | None = None
    dirty: list[str] = []


class Folder(Stored):
    pages: dict[str, Page] = {}


class State(Stored):
    generation: int = 0
    at: datetime | None = None
    summary: str = ""
    slices: dict[str, Slice] = {}
    descriptions: dict[str, Description] = {}
    """By the id of each one's review, until that is rejected or lapses."""
    drafted: list[str] = []
    """The digests of the tables that the models have been asked about."""
    tokens: dict[str, int] = {}
    accepted: dict[str, int] = {}
    """By source: the tokens spent on drafts, and the drafts that were approved."""
    bundles: dict[str, list[str]] = {}
    """For each partition, its folders."""


class Store:
    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self._read: dict[str, Stored] = {}

    def generations(self) -> list[int]:
        return sorted(int(name[:-5]) for name in self.storage.children("catalog/generations") if name[:-5].isdigit())

    def state(self, generation: int | None = None) -> State:
        """By default the latest."""
        generation = generation or max(self.generations(), default=0)
        return self._get(_generation_file(generation), State.model_validate_json) if generation else State()

    def commit(self, state: State) -> None:
        content = state.model_dump_json(exclude_defaults=True).encode()
        if not self.storage.create(_generation_file(state.generation), content):
            raise TransientError("Another run published the catalog meanwhile. Run again.")

    def put(self, value: Stored) -> str:
        content = value.model_dump_json(exclude_defaults=True).encode()
        if (name := digest(content)) not in self._read:
            self.storage.create(_object_file(name), gzip.compress(content, mtime=0))
            self._read[name] = value
        return name

    def inventory(self, name: str | None) -> Inventory:
        return self.object(Inventory, name) if name else Inventory()

    def pages(self, state: State, partition: str) -> dict[str, Page]:
        folders = (self.object(Folder, name) for name in state.bundles.get(partition, ()))
        return {path: page for folder in folders for path, page in folder.pages.items()}

    def object[S: Stored](self, kind: type[S], name: str) -> S:
        if not isinstance(found := self._read.get(name), kind):
            found = self._get(_object_file(name), lambda content: kind.model_validate_json(unzipped(content)))
            self._read[name] = found
        return found

    def damage(self) -> list[str]:
        """What is missing or not whole, of every generation and all that it names."""
        found, named = [], set[str | None]()
        for generation in range(1, max(self.generations(), default=0) + 1):
            try:
                state = self.state(generation)
            except LedgerError as error:
                found.append(str(error))
                continue
            named.update(
                *((e.mapping, e.observed, e.published) for e in state.slices.values()), *state.bundles.values()
            )
        for name in sorted(filter(None, named)):
            try:
                self._get(_object_file(name), lambda content: json.loads(unzipped(content)))
            except LedgerError as error:
                found.append(str(error))
        return found

    def _get[T](self, file: str, parse: Callable[[bytes], T]) -> T:
        if (found := parsed(self.storage, file, parse)) is None:
            raise damaged(self.storage, file, "is missing")
        return found


def _generation_file(generation: int) -> str:
    return f"catalog/generations/{generation:012d}.json"


def _object_file(name: str) -> str:
    return f"catalog/objects/{name}.gz"
