"""What a source looks like. It never holds a row."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from freshgraph.config.mapping import Mapping
from freshgraph.hashing import digest
from freshgraph.ledger.manifest import Stored


class Column(Stored):
    name: str
    type: str = ""
    required: bool = False
    comment: str = ""


class ForeignKey(Stored):
    columns: list[str]
    table: str


class Table(Stored):
    name: str
    kind: str = "table"
    comment: str = ""
    columns: list[Column] = []
    key: list[str] = []
    foreign_keys: list[ForeignKey] = []

    @property
    def digest(self) -> str:
        return digest(self.model_dump_json(exclude_defaults=True))

    def without(self, columns: list[str]) -> Table:
        kept = [each for each in self.columns if each.name not in columns]
        keys = [each for each in self.foreign_keys if not set(each.columns).intersection(columns)]
        key = [] if set(self.key).intersection(columns) else self.key
        return self.model_copy(update={"columns": kept, "key": key, "foreign_keys": keys})


class Inventory(Stored):
    tables: dict[str, Table] = {}
    own: str | None = None
    """The table that the mapping reads."""
    excluded: list[str] = []
    unsettled: list[str] = []
    """Tables that were different each time they were read."""
    hidden: dict[str, list[str]] = {}
    """Columns that the connection may not read; with none listed, the whole table."""
    tells_revoked: bool = False
    """Whether a table that is neither there nor hidden has really been dropped."""
    place: str = ""
    """A digest of where it was taken."""

    @property
    def digest(self) -> str:
        return digest(repr([(name, each.digest) for name, each in sorted(self.tables.items())]))


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name.lower(), each.lower()) for each in patterns)


def is_called(name: str, written: str | None) -> bool:
    """Either may leave out the schema or database."""
    ours, theirs = f".{name.lower()}", "." + (written or "\0").replace('"', "").strip().lower()
    return ours.endswith(theirs) or theirs.endswith(ours)


def place_of(mapping: Mapping) -> str:
    extract = mapping.extract
    return digest(repr((extract.conn_id, extract.path, extract.callable, extract.query)))[:16]


def still_hidden(before: Inventory, now: Inventory) -> dict[str, list[str]]:
    """What was revoked stays so until it is seen again, even if it has since been dropped or renamed."""
    hidden = dict(now.hidden)
    for name, columns in before.hidden.items():
        if name not in now.tables:
            hidden[name] = columns if name in now.unsettled else []
        elif unseen := set(columns) - {each.name for each in now.tables[name].columns}:
            hidden[name] = sorted({*unseen, *hidden.get(name, ())})
    return hidden
