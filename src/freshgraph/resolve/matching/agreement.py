"""What a `learn:` rule sees of two records before it has any weights: levels of agreement, and keys to block on."""

from itertools import combinations

from freshgraph.config.matching import ColumnPair
from freshgraph.engine.sql import Sql, all_of, any_of, joined, sql

FLOORS = (1, 0.85, 0.7, 0.5, 0.3, 0)
"""The least agreement of each level. A missing value has no level, and is no evidence either way."""
LEVELS = range(len(FLOORS))
CLOSE = 2
"""Up to this level two values are taken for spellings of one."""
APART = 4
"""From this level they have little in common."""
PAIRED_WITHIN = 4
"""A column makes keys with this many of the next, so that keys grow only in step with columns."""

_WORDED = ("text", "company_name")


def agreement(line: ColumnPair, a: Sql, b: Sql) -> Sql:
    """From 0 to 1, or NULL."""
    if line.as_ in _WORDED:
        # Model 40 and model 46 are spelt alike, and that is no reason to think them one.
        template = (
            "list_transform([text_agreement($a, $b)], lambda spelt:"
            " CASE WHEN spelt < 0.3 THEN spelt WHEN numerals_clash($a, $b) THEN 0 ELSE spelt END)[1]"
        )
    elif line.as_ in ("time", "number"):
        template = f"{line.as_}_agreement(TRY_CAST($a AS DOUBLE), TRY_CAST($b AS DOUBLE))"
    elif line.as_ in ("email", "domain"):
        template = f"address_agreement($a, $b, '{'@' if line.as_ == 'email' else '.'}')"
    else:
        template = "code_agreement($a, $b)"
    return sql(template, a=a, b=b)


def levels(lines: tuple[ColumnPair, ...], left: list[Sql], right: list[Sql]) -> Sql:
    return Sql(f"list_transform({agreements(lines, left, right)}, lambda share: {level(Sql('share'))})")


def agreements(lines: tuple[ColumnPair, ...], left: list[Sql], right: list[Sql]) -> Sql:
    return Sql(f"[{joined(map(agreement, lines, left, right, strict=True))}]")


def level(share: Sql) -> Sql:
    return Sql(f"CASE {joined((f'WHEN {share} >= {floor} THEN {i}' for i, floor in enumerate(FLOORS)), ' ')} END")


def in_series(lines: tuple[ColumnPair, ...], left: list[Sql], right: list[Sql]) -> Sql:
    """Fund II and Fund III share an address, a phone and a site, so no weight can keep them apart."""
    return any_of(
        f"are_in_series({a}, {b})"
        + (f" OR numerals_differ({a}, {b}) AND text_agreement({a}, {b}) >= 0.7" if line.as_ == "company_name" else "")
        for line, a, b in zip(lines, left, right, strict=True)
        if line.as_ in _WORDED
    )


def block_keys(lines: tuple[ColumnPair, ...], values: list[Sql]) -> list[Sql]:
    """Each is a list of hashes, or NULL. Stored models name them by place: add only at the end."""

    def key(columns: tuple[int, ...], part: str = "{}") -> Sql:
        present = all_of(f"{values[column]} IS NOT NULL" for column in columns)
        return Sql(f"CASE WHEN {present} THEN [hash({joined(part.format(values[c]) for c in columns)})] END")

    columns = range(len(lines))
    pairs = [(i, j) for i, j in combinations(columns, 2) if j - i <= PAIRED_WITHIN]
    worded = [values[i] for i in columns if lines[i].as_ in _WORDED]
    return [
        Sql(f"[hash({joined(values)})]"),
        *(key((column,)) for column in columns),
        *(key(pair) for pair in pairs),
        *(key(pair, part) for pair in pairs for part in ("left({}, 3)", "right({}, 3)")),
        *(key((column,), part) for column in columns for part in ("left({}, 6)", "right({}, 6)", "left({}, 16)")),
        *(Sql(f"CASE WHEN {v} IS NOT NULL THEN word_keys({v}, 0) END") for v in worded),
        *(Sql(f"rare_word_keys({v})") for v in worded),
    ]
