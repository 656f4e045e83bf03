"""Whether two files of statements say the same."""

import re
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyoxigraph as ox

_SAMPLED = 30_000
_LINES = "read_csv($file, columns = {line: 'VARCHAR'}, delim = '\x01', quote = '', header = false, auto_detect = false)"


@dataclass(frozen=True)
class Statements:
    count: int
    sample: frozenset[ox.Quad]
    """All that is said of some subjects. They are chosen by hash, so are the same in every file."""

    def same_as(self, other: Statements, graphs: bool) -> bool:
        ours, theirs = ({quad if graphs else quad.triple for quad in side.sample} for side in (self, other))
        return self.count == other.count and bool(ours) and ours == theirs


def statements(file: Path, expected: int) -> Statements:
    """`expected` is roughly how many it holds. A small file is sampled whole."""
    chosen = f"hash(line[:strpos(line, ' ')]) % {max(expected // _SAMPLED, 1)} = 0"
    query = f"SELECT count(*), string_agg(line, chr(10)) FILTER ({chosen}) FROM {_LINES}"
    [(count, lines)] = duckdb.execute(query, {"file": str(file)}).fetchall()
    # A store evens out the spellings of values. The peers write times without a zone, and maplib integers as long.
    text = re.sub(r'(Z|\+00:00)"\^\^', '"^^', lines or "").replace("XMLSchema#long>", "XMLSchema#integer>")
    store = ox.Store()
    store.load(text, ox.RdfFormat.N_QUADS)
    return Statements(count, frozenset(store))
