"""An invented start-up ecosystem. Each table is a pure function of the date, so any day can be made again."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from random import Random

Row = dict[str, object]

_STEMS = ("Alder", "Brindle", "Cobble", "Dapple", "Ember", "Fennel", "Gable", "Heron", "Juniper", "Kestrel")
_ENDINGS = ("volt", "loom", "quill", "byte", "sprout", "helix", "mint", "forge")
_FUNDS = ("Amberwick", "Bellmarrow", "Corvane", "Dunmere", "Elsworn", "Farrowgate", "Glimmerton", "Hollowbay")
_GIVEN = ("Ada", "Björn", "Chiara", "Dev", "Elif", "Femi", "Greta", "Hugo")
_FAMILY = ("Ashgrove", "Brightwell", "Coldbrook", "Dovetail", "Eastmere", "Foxhollow")
_CITIES = ("Berlin", "Lisbon", "Tallinn", "Zürich", "Kraków", "Malmö")
_SECTORS = ("energy", "food", "diagnostics", "payments", "robotics")
_ROLES = ("Backend engineer", "Data engineer", "Designer", "Head of sales", "Product manager")
_STAGES = {"pre-seed": 500_000, "seed": 2_000_000, "series A": 9_000_000}

FIRST_COMPANIES = 60
FIRST_FUNDS = 6
FIRST_JOBS = 80
# The plot, as days since the first.
AWAY = range(3, 8)
CLOSES = 9
BAD_CELL = 11
CLEAN_UP = 11
BAD_ROW = 12
TYPO = 13


@dataclass(frozen=True)
class Ecosystem:
    first: date
    seed: int = 7

    def age(self, day: date) -> int:
        return (day - self.first).days

    def companies(self, day: date) -> list[Row]:
        """Newcomers, some hiring, a company that leaves and returns, another that closes."""
        age = self.age(day)
        gone = {7: age in AWAY, 12: age >= CLOSES}
        numbers = range(1, self._company_count(age) + 1)
        rows = {number: self._company(number, age) for number in numbers if not gone.get(number)}
        if age >= BAD_CELL:
            rows[23]["employees"] = "about forty"
        if age >= BAD_ROW:
            # One cell too many, as when a comma goes unquoted.
            rows[31]["overflow"] = "Inc."
        if age >= TYPO:
            rows[40]["employees"] = f"{rows[40]['employees']}0"
        return list(rows.values())

    def register(self) -> list[Row]:
        """Legal names for the older companies. Some have no home page on file, and two have moved."""
        rows = []
        for number in range(13, FIRST_COMPANIES + 1):
            company = self._company(number, 0)
            elsewhere = _CITIES[_CITIES.index(str(company["city"])) - 1]
            rows.append(
                {
                    "number": f"HRB {41_000 + 7 * number}",
                    "legal_name": f"{company['name']} {self._dice('form', number).choice(('GmbH', 'AG', 'Ltd'))}",
                    "seat": elsewhere if number in (17, 44) else company["city"],
                    "homepage": f"www.{str(company['name']).lower()}.example.com" if number % 3 else "",
                }
            )
        return rows

    def investors(self, day: date) -> list[Row]:
        rows = []
        for number in range(1, self._fund_count(self.age(day)) + 1):
            dice, name = self._dice("fund", number), _FUNDS[number - 1]
            rows.append(
                {
                    "Code": f"F{number}",
                    "Name": f"{name} {dice.choice(('Capital', 'Ventures', 'Partners'))}",
                    "City": dice.choice(_CITIES),
                    "Website": f"https://{name.lower()}.example.com/",
                    "Fund size": dice.randrange(40, 400, 10) * 1_000_000,
                }
            )
        return rows

    def rounds(self, day: date) -> list[Row]:
        """Two rounds a night. Every fifth is topped up three days later, when another fund joins it."""
        age = self.age(day)
        rows = []
        for number in range(1, 2 * (age + 1) + 1):
            dice, announced = self._dice("round", number), (number - 1) // 2
            stage = dice.choice(list(_STAGES))
            amount = _STAGES[stage] * dice.randint(5, 15) // 10
            *funds, latecomer = dice.sample(range(1, self._fund_count(announced) + 1), dice.randint(2, 4))
            topped_up = number % 5 == 0 and age >= announced + 3
            rows.append(
                {
                    "id": number,
                    "company_id": f"C{dice.randint(13, self._company_count(announced)):03}",
                    "investor_ids": ";".join(f"F{fund}" for fund in funds + [latecomer] * topped_up),
                    "stage": stage,
                    "amount_eur": amount + 250_000 * topped_up,
                    "announced": (self.first + timedelta(days=announced - 1)).isoformat(),
                    "updated_at": self._evening_before(announced + 3 * topped_up),
                }
            )
        return rows

    def jobs(self, day: date) -> list[Row]:
        """A new opening each night. Then a script starts to close three old ones a night, and stamps none."""
        age = self.age(day)
        closed = min(3 * (age - CLEAN_UP + 1), FIRST_JOBS - 1)
        rows = []
        for number in range(1, FIRST_JOBS + age + 1):
            dice = self._dice("job", number)
            rows.append(
                {
                    "id": f"J{number:03}",
                    "title": dice.choice(_ROLES),
                    "company_id": f"C{dice.randint(13, FIRST_COMPANIES):03}",
                    "status": "closed" if number <= closed else "open",
                    "updated_at": self._evening_before(number - FIRST_JOBS),
                }
            )
        return rows

    def people_changes(self, day: date) -> list[Row]:
        """The partners whose entry changed in the week up to this day: at first, all of them."""
        age = self.age(day)
        everyone = range(1, 2 * FIRST_FUNDS + 1)
        rows = []
        for number in everyone if age <= 0 else sorted(self._dice("moves", age).sample(everyone, 3)):
            dice, lately = self._dice("person", number), self._dice("boards", number, age)
            boards = lately.sample(range(13, FIRST_COMPANIES + 1), lately.randint(1, 3))
            rows.append(
                {
                    "id": f"P{number}",
                    "name": f"{_GIVEN[number % len(_GIVEN)]} {_FAMILY[number % len(_FAMILY)]}",
                    "title": dice.choice(("Partner", "Managing partner", "Principal")),
                    "fund": f"F{(number + 1) // 2}",
                    "boards": [f"C{company:03}" for company in boards],
                    "changed_at": self._evening_before(age),
                }
            )
        return rows

    def _company(self, number: int, age: int) -> Row:
        dice = self._dice("company", number)
        lap, stem = divmod(number, len(_STEMS))
        name = _STEMS[stem] + _ENDINGS[(lap + stem) % len(_ENDINGS)]
        days_between_hires = dice.randint(8, 60)
        return {
            "id": f"C{number:03}",
            "name": name,
            "city": dice.choice(_CITIES),
            "website": f"https://{name.lower()}.example.com/",
            "founded": (self.first - timedelta(days=dice.randint(100, 2500))).isoformat(),
            "employees": dice.randint(3, 80) + (age + dice.randrange(days_between_hires)) // days_between_hires,
            "sectors": ";".join(dice.sample(_SECTORS, dice.randint(1, 2))),
        }

    def _company_count(self, age: int) -> int:
        return min(FIRST_COMPANIES + age // 2, len(_STEMS) * len(_ENDINGS) - 1)

    def _fund_count(self, age: int) -> int:
        # A fund starts to invest up to a week before the spreadsheet lists it.
        return min(FIRST_FUNDS + max(age, 0) // 7, len(_FUNDS))

    def _evening_before(self, age: int) -> str:
        """A time that has passed at any hour of that day."""
        return datetime.combine(self.first + timedelta(days=age - 1), time(18), UTC).isoformat()

    def _dice(self, *subject: object) -> Random:
        return Random(repr((self.seed, *subject)))
