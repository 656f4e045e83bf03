"""Matching, policy and decisions from scratch, written from the design in plain Python."""

from dataclasses import dataclass, field
from itertools import combinations

PRECEDENCE = ["reg", "erp"]
MOST_PER_DAY, WITHIN, MAX_SHARED = 0.5, 3, 3


@dataclass
class Model:
    """A record is "source/key", and a day a number. Rules: equal `code`; one-to-one `size` between crm and erp."""

    snapshots: dict = field(default_factory=dict)
    """By source, then day, then key: the row."""
    links: dict = field(default_factory=dict)
    """By decision: ("merge" or "apart", pairs of records)."""
    picks: dict = field(default_factory=dict)
    """By decision, oldest first: (record, column, value, the values then on offer, their day, verified)."""
    one_per_entity: tuple = ()

    def live(self):
        return {
            f"{source}/{key}": row for source, days in self.snapshots.items() for key, row in days[max(days)].items()
        }

    def entities(self):
        groups = {record: {record} for record in self.live()}
        apart = [pair for kind, pairs in self.links.values() if kind == "apart" for pair in pairs]
        waiting = self._scored_links()

        def rank(link):
            score, a, b = link
            return -score, -len({source_of(each) for each in groups[a] | groups[b]}), sorted((a, b))

        while waiting:
            waiting.remove(link := min(waiting, key=rank))
            score, a, b = link
            both = groups[a] | groups[b]
            doubled = set(map(source_of, groups[a])) & set(map(source_of, groups[b])) & set(self.one_per_entity)
            if not any({x, y} <= both for x, y in apart) and (score == 2 or not doubled):
                groups.update(dict.fromkeys(both, both))
        return {frozenset(group) for group in groups.values()}

    def value(self, entity, column):
        """The published value, and the kind of review that it needs, if any."""
        claims = self.claims(entity, column)
        offered, pick = on_offer(claims, column), self._pick(entity, column)
        unchanged = pick and pick[3] == offered == {value for value, since, *_ in claims if since <= pick[4]} & offered
        if unchanged or (pick and pick[5] and column == "name"):
            return pick[2], None
        if not claims:
            return "", None
        if column == "tags":
            return ";".join(sorted({tag for value in offered for tag in value.split(";")})), None
        if column in ("country", "staff"):
            return self._replayed(entity, column, pick)
        return claims[0][0], None

    def claims(self, entity, column, until=99):
        """(value, since, days since the snapshot before, record), the winner first."""
        found = []
        for record in entity:
            source, key = record.split("/")
            value, since, gap, last = "", None, 1, None
            for day, rows in sorted(self.snapshots[source].items()):
                if day <= until and (now := rows.get(key, {}).get(column, "")) != value:
                    value, since, gap = now, day, day - (last or day - 1)
                last = day
            found += [(value, since, gap, record)] if value else []

        def standing(claim):
            source, ranked = source_of(claim[3]), PRECEDENCE if column in ("name", "staff") else []
            return [*ranked, source].index(source), -claim[1], claim[3]

        return sorted(found, key=standing)

    def _pick(self, entity, column):
        """`entity.everyone` has its withdrawn records too."""
        picks = [p for p in reversed(self.picks.values()) if p[0] in entity.everyone and p[1] == column]
        return next((p for p in picks if p[5] and column == "name"), picks[0] if picks else None)

    def _replayed(self, entity, column, pick):
        published, base, trouble, before = "", None, None, []
        for day in range(1, 10):
            claims = self.claims(entity, column, day)
            if forced := pick and pick[4] == day and pick[0] in entity:
                published = pick[2]
            base = int(published) if published and column == "staff" else base
            if claims == before and not forced:
                continue
            before, trouble = claims, None
            if not claims:
                published = ""
            elif column == "country" and len({value for value, *_ in claims}) > 1:
                published, trouble = published or claims[0][0], "conflict"
            elif (
                base
                and claims[0][0] != published
                and abs(int(claims[0][0]) - base) > MOST_PER_DAY * claims[0][2] * base
            ):
                trouble = "jump"
            else:
                published = claims[0][0]
        return published, trouble

    def _scored_links(self):
        live = self.live()
        links = [(2, a, b) for kind, pairs in self.links.values() if kind == "merge" for a, b in pairs]
        links = [link for link in links if link[1] in live and link[2] in live]

        def sharing(source, code):
            return sum(source_of(record) == source and row["code"] == code for record, row in live.items())

        close = {}
        for (a, x), (b, y) in combinations(sorted(live.items()), 2):
            sources = (source_of(a), source_of(b))
            common = max(sharing(source, x["code"]) for source in sources) > MAX_SHARED
            if (
                sources in (("crm", "reg"), ("erp", "reg"), ("crm", "crm"))
                and x["code"] == y["code"] != ""
                and not common
            ):
                links.append((1, a, b))
            if sources == ("crm", "erp") and x["size"] and y["size"] and abs(int(x["size"]) - int(y["size"])) <= WITHIN:
                close[a, b] = abs(int(x["size"]) - int(y["size"]))
        for pair in (pair for kind, pairs in self.links.values() if kind == "apart" for pair in pairs):
            close.pop(tuple(sorted(pair)), None)
        for pair, distance in close.items():
            if all(distance < other for rival, other in close.items() if rival != pair and set(rival) & set(pair)):
                links.append((1 - distance / 100, *pair))
        return links


def on_offer(claims, column):
    return {value for value, *_ in (claims[:1] if column == "staff" else claims)}


def source_of(record):
    return record.split("/")[0]
