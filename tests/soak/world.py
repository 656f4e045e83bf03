"""What is true in five invented sources, day by day. It knows nothing of freshgraph."""

import random
from datetime import date, datetime, timedelta

FIRST_DAY = date(2024, 1, 1)
ROWS = 3000
EDITS_A_DAY, ARRIVALS_A_DAY, DEPARTURES_A_DAY = 36, 3, 3
SOURCES = ("register", "crm", "people", "products", "orders")

# Records numbered below this change only when the story says so.
CAST = 20
PICKED, SPLIT, NEVER, MERGED = 0, 1, 2, 3
DISPUTED = {"approve": 4, "reject": 5, "open": 6}
JUMPED = {"approve": 7, "reject": 8, "open": 9}
ERASED, ERASED_NAME, ERASED_ORDER = 10, "Zebedee Quillfeather", 11


def key_of(source, number):
    return f"{source}-{number:06}"


def number_of(key):
    return int(key.rpartition("-")[2])


def is_in_both(number):
    """Whether the register and the CRM give this company the same web address."""
    return number < 2 * ROWS // 3 and number != MERGED


class World:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.now = datetime.fromisoformat(f"{FIRST_DAY}T00:00:00Z")
        self.rows = {source: {} for source in SOURCES}
        self.events = {source: [] for source in SOURCES}
        """(time, operation, row) of every change."""
        self.numbered = dict.fromkeys(SOURCES, 0)
        for source in SOURCES:
            for _ in range(ROWS):
                self.add(source)

    def begin(self, day):
        self.now = datetime.fromisoformat(f"{day}T08:00:00Z")

    def churn(self):
        for source in SOURCES:
            chosen = self.extras(source, EDITS_A_DAY + DEPARTURES_A_DAY)
            for key in chosen[:EDITS_A_DAY]:
                self.edit(source, key, **self.random.choice(self.possible_edits(source, key)))
            for key in chosen[EDITS_A_DAY:]:
                self._note(source, "delete", self.rows[source].pop(key))
            for _ in range(ARRIVALS_A_DAY):
                self.add(source)
        # So that every later read offers the erased person, and a reference to them, as news.
        self.edit("people", key_of("people", ERASED), name=f"{ERASED_NAME} {self._word()}")
        self.edit("orders", key_of("orders", ERASED_ORDER), quantity=self.random.randrange(1, 10**6))

    def raise_questions(self):
        for number in DISPUTED.values():
            self.edit("crm", key_of("crm", number), country="NZ")
        for number in JUMPED.values():
            self.edit("register", key_of("register", number), employees=10**6)

    def extras(self, source, count):
        return self.random.sample([key for key in self.rows[source] if number_of(key) >= CAST], count)

    def add(self, source):
        row = self.new_row(source)
        self.rows[source][row["id"]] = row
        self._note(source, "insert", row)

    def edit(self, source, key, **values):
        self.rows[source][key] = row = self.rows[source][key] | values
        self._note(source, "update", row)

    def new_row(self, source):
        number = self.numbered[source]
        self.numbered[source] += 1
        site = f"firm{number}.example" if is_in_both(number) else f"{source}{number}.example"
        country = ("DE", "FR", "GB", "US")[number % 4]
        match source:
            case "register":
                values = {"name": f"Firm {number} Ltd", "site": site, "country": country, "employees": 500 + number}
            case "crm":
                url = f"https://www.{site}/"
                values = {"name": f"Firm {number}", "site": url, "country": country, "city": self._word()}
            case "people":
                name = ERASED_NAME if number == ERASED else self._word()
                values = {"name": name, "title": self._word(), "employer": self._one_of("crm")}
            case "products":
                values = {"name": self._word(), "price": self._price()}
            case "orders":
                contact = key_of("people", ERASED) if number == ERASED_ORDER else self._one_of("people")
                links = {"customer": self._one_of("crm"), "product": self._one_of("products"), "contact": contact}
                values = {"quantity": self.random.randrange(1, 100), **links}
        return {"id": key_of(source, number), **values}

    def possible_edits(self, source, key):
        """The first is of a value that no other source competes for."""
        row = self.rows[source][key]
        match source:
            case "register":
                return [{"employees": row["employees"] + 1}, {"name": f"{self._word()} Ltd"}]
            case "crm":
                return [{"city": self._word()}, {"name": self._word()}]
            case "people":
                return [{"name": self._word()}, {"name": self._word(), "employer": self._one_of("crm")}]
            case "products":
                return [{"name": self._word()}, {"price": self._price()}]
            case "orders":
                quantity = {"quantity": row["quantity"] + 1}
                return [quantity, quantity | {"product": self._one_of("products")}]

    def _note(self, source, operation, row):
        self.now += timedelta(seconds=1)
        self.events[source].append((self.now, operation, row))

    def _one_of(self, source):
        """One of the first day's records, which may since have gone."""
        return key_of(source, self.random.randrange(CAST, ROWS))

    def _word(self):
        return "".join(self.random.choices("abcdefghijklmnopqrstuvwxyz", k=10)).title()

    def _price(self):
        return f"{self.random.randrange(1, 10**5)}.{self.random.randrange(1, 10)}"
