"""What was true at a time, going by some loads, worked out one record and one moment at a time.

It follows docs/time.md and docs/deletes.md, and shares no code with freshgraph.
"""

import hashlib
from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from tests.support.workspace import BASE, SCHEMA

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
REASONS = {"closed": "ceased", "mistake": "error", "law": "retention"}
NEVER = datetime.min.replace(tzinfo=UTC)
FIELDS = {"orgs": ["name"], "people": ["name", "friends", "employer"]}
TARGETS = {"friends": "people", "employer": "orgs"}


def moment(text):
    return datetime.combine(date.fromisoformat(text), time(), UTC) if text else None


def earliest(*times):
    return min(filter(None, times), default=None)


@dataclass
class Version:
    at: datetime
    row: dict
    gone: str

    def time(self, column):
        return moment(self.row.get(column, ""))

    def end(self, field):
        return earliest(self.time("until"), self.time("left") if field == "employer" else None)

    def start(self, field):
        if self.gone:
            return NEVER if self.gone == "error" else earliest(self.at, self.end(field))
        hired = self.time("hired") if field == "employer" and self.row["employer"] else None
        return earliest(hired or self.time("since") or self.at, self.end(field))


def signal(key, row):
    reason = REASONS.get(row["why"], "")
    if reason in ("error", "retention"):
        return reason
    return f"merged/{row['into']}" if row["into"] not in ("", key) else reason


class Known:
    """`loads` are (source, day, rows) in the order of their reading; only a snapshot has a day."""

    def __init__(self, loads, erased):
        self.erased, self.records = erased, {}
        stated = {}
        snapshots = {day: rows for _, day, rows in loads if day}
        for day, rows in sorted(snapshots.items()):
            present = {row["id"]: row for row in rows}
            for key in {*present, *(key for source, key in stated if source == "orgs")}:
                stated.setdefault(("orgs", key), {})[moment(day)] = present.get(key)
        for row in (row for _, day, rows in loads if not day for row in rows):
            stated.setdefault(("people", row["id"]), {})[moment(row["at"])] = row
        for record, rows in stated.items():
            if record not in erased:
                self.records[record] = self.versions(record, sorted(rows.items()))

    def versions(self, record, rows):
        found, last = [], None
        for at, row in rows:
            gone = signal(record[1], row) if row else found[-1].gone or "ceased"
            if gone.startswith("merged/") and (record[0], gone[7:]) in self.erased:
                gone = "merged"
            row = row or {}
            said = gone or {column: text for column, text in row.items() if column not in ("at", "why", "into")}
            if said != last:
                found.append(Version(at, row, gone))
            last = said
        return found

    def fate(self, record):
        return self.records[record][-1].gone if record in self.records else ""

    def entity(self, record):
        seen = [record]
        while self.fate(seen[-1]).startswith("merged/"):
            seen.append((record[0], self.fate(seen[-1])[7:]))
            if seen[-1] in seen[:-1]:
                seen = [record]
                break
        return f"{BASE}entity/{record[0]}/{hashlib.md5('/'.join(seen[-1]).encode()).hexdigest()[:24]}"

    def claim(self, record, field, at):
        """(values, what is said about them), or None."""
        started = [version for version in self.records[record] if version.start(field) <= at]
        if not started or (last := started[-1]).gone or (last.end(field) and last.end(field) <= at):
            return None
        values = {text for text in last.row[field].split(";") if text and (TARGETS.get(field), text) not in self.erased}
        about = (last.row["role"], last.row["hired"], last.row["left"]) if field == "employer" else None
        return (values, about) if values else None

    def since(self, record, field, at):
        times = {each for v in self.records[record] for each in (v.start(field), v.end(field)) if each and each <= at}
        since = at
        for earlier in sorted(times, reverse=True):
            if self.claim(record, field, earlier) != self.claim(record, field, at):
                break
            since = earlier
        return since

    def objects(self, field, values):
        if field not in TARGETS:
            return values
        targets = ((TARGETS[field], key) for key in values)
        return {self.entity(target) for target in targets if self.fate(target) != "error"}

    def facts(self, at):
        """(subject, predicate, value) for every fact, and for the ends and role of each relationship."""
        claims = {}
        for record in self.records:
            for field in FIELDS[record[0]]:
                if claim := self.claim(record, field, at):
                    standing = (NEVER - self.since(record, field, at), record)
                    claims.setdefault((self.entity(record), field), []).append((standing, *claim))
        for (entity, field), made in claims.items():
            made.sort(key=lambda claim: claim[0])
            chosen = [values for _, values, _ in (made if field == "friends" else made[:1])]
            for value in self.objects(field, set().union(*chosen)):
                yield entity, SCHEMA + field, value
                for (_, record), values, about in made:
                    if about and value in self.objects(field, values):
                        node = f"{BASE}record/{'/'.join(record)}#employer"
                        yield from ((node, RDF + "subject", entity), (node, RDF + "object", value))
                        yield from [(node, SCHEMA + "roleName", about[0])] * bool(about[0])
