"""Puts the world where freshgraph reads it: Postgres tables and CSV files."""

from tests.soak.project import SNAPSHOTS
from tests.soak.world import SOURCES

_TABLES = """
CREATE TABLE register (id text, name text, site text, country text, employees int, day date);
CREATE INDEX ON register (day);
CREATE TABLE crm (
    id text PRIMARY KEY, name text, site text, country text, city text, deleted boolean, changed_at timestamptz);
CREATE TABLE people (
    id text PRIMARY KEY, name text, title text, employer text, deleted boolean, changed_at timestamptz);
CREATE TABLE orders (id text PRIMARY KEY, quantity int, customer text, product text, contact text);
CREATE TABLE orders_log (LIKE orders, operation text, position bigint, changed_at timestamptz);
"""


class Feeds:
    def __init__(self, world, ws, database):
        self.world, self.ws, self.database = world, ws, database
        self.changes = 0
        """Versions of records that a reader could have seen."""
        self.history = {}
        """The last of those for each (source, day, key); None for a deletion."""
        self.snapshot_rows = 0
        self._snapshots = {source: {} for source in SNAPSHOTS}
        self._logged = dict.fromkeys(SOURCES, 0)
        database.execute(_TABLES)

    def publish_snapshot(self, source, day):
        rows, before = dict(self.world.rows[source]), self._snapshots[source]
        for key in rows.keys() | before.keys():
            if rows.get(key) != before.get(key):
                self._note(source, day, key, rows.get(key))
        self.snapshot_rows += len(rows)
        self._snapshots[source] = rows
        if source == "products":
            lines = "".join(",".join(row.values()) + "\n" for row in rows.values())
            self.ws.write(f"data/products/{day}.csv", "id,name,price\n" + lines)
        else:
            self.database.execute("DELETE FROM register WHERE day = %s", [day])
            self._copy("register", ([*row.values(), day] for row in rows.values()))

    def publish_tables(self):
        with self.database.transaction():
            for source in ("crm", "people"):
                latest = {row["id"]: (at, operation, row) for _, (at, operation, row) in self._news(source)}
                self._note_events(source, latest.values())
                self._replace(source, {k: [*row.values(), op == "delete", at] for k, (at, op, row) in latest.items()})
            log = dict(self._news("orders"))
            self._note_events("orders", log.values())
            self._copy("orders_log", ([*row.values(), op, position, at] for position, (at, op, row) in log.items()))
            self._publish_orders()

    def plant_drift(self, source, last_day, *, added, removed, edited):
        """Changes the source with no new stamp, log row or date. Returns the keys, by what a sweep should call them."""
        world, rows = self.world, self.world.rows[source]
        # A run reads the newest rows again, stamped or not.
        recent = {row["id"] for _, _, row in world.events[source][-200:]}
        old = [key for key in world.extras(source, 200 + removed + edited) if key not in recent]
        gone, stale = old[:removed], old[removed : removed + edited]
        new = {row["id"]: row for row in (world.new_row(source) for _ in range(added))}
        altered = {key: rows[key] | world.possible_edits(source, key)[0] for key in stale}
        rows.update(new | altered)
        for key in gone:
            del rows[key]

        if source in SNAPSHOTS:
            self.publish_snapshot(source, last_day)
        elif source == "orders":
            self._publish_orders()
        else:
            stamps = dict(self.database.execute(f"SELECT id, changed_at FROM {source}"))
            long_ago = min(stamps.values())
            self.database.execute(f"DELETE FROM {source} WHERE id = ANY(%s)", [gone])
            self._replace(source, {k: [*rows[k].values(), False, stamps.get(k, long_ago)] for k in new | altered})
        return {"missing_in_graph": set(new), "missing_in_source": set(gone), "different": set(stale)}

    def _note(self, source, day, key, row):
        self.changes += 1
        self.history[source, day, key] = row

    def _note_events(self, source, events):
        for at, operation, row in events:
            self._note(source, at.date(), row["id"], None if operation == "delete" else row)

    def _news(self, source):
        events, logged = self.world.events[source], self._logged[source]
        self._logged[source] = len(events)
        return enumerate(events[logged:], start=logged + 1)

    def _publish_orders(self):
        self.database.execute("DELETE FROM orders")
        self._copy("orders", (list(row.values()) for row in self.world.rows["orders"].values()))

    def _replace(self, table, rows_by_key):
        self.database.execute(f"DELETE FROM {table} WHERE id = ANY(%s)", [list(rows_by_key)])
        self._copy(table, rows_by_key.values())

    def _copy(self, table, rows):
        with self.database.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
