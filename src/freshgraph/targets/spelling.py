"""Literals that some stores refuse or would alter, in a form that they keep. The ledger always has the original."""

from freshgraph.config.vocabulary import PREFIXES, XSD
from freshgraph.engine.sql import Sql, sql

_OURS = PREFIXES["fg"]
_TEXT = """split_part($term, '"', 2)"""

# A number that no 64 bits hold keeps its digits under a datatype of ours, rather than stop every load.
_NUMBERS = rf"""
    WHEN regexp_matches($term, $long_integer) AND TRY_CAST({_TEXT} AS BIGINT) IS NULL
    THEN '"' || {_TEXT} || '"^^<{_OURS}integer>'
    WHEN regexp_matches($term, $long_decimal) THEN '"' || {_TEXT} || '"^^<{_OURS}decimal>'
    WHEN ends_with($term, '"^^<{XSD}decimal>')
    THEN '"' || decimal_text(left(regexp_extract($term, $places), 19 + starts_with($term, '"-')::INT + 1)[2:])
         || '"^^<{XSD}decimal>'
"""
_NEPTUNE = rf"""
    WHEN regexp_matches($term, '"\^\^<{XSD}(dateTime|dateTimeStamp|time)>$$')
    THEN regexp_replace($term, '(:\d\d\.\d\d\d)\d+', '\1')
"""
_VIRTUOSO = rf"""
    WHEN ends_with($term, '"^^<{XSD}double>') AND isfinite(TRY_CAST({_TEXT} AS DOUBLE))
    THEN '"' || printf('%.16g', TRY_CAST({_TEXT} AS DOUBLE)) || '"^^<{XSD}double>'
    WHEN ends_with($term, '"NaN"^^<{XSD}double>') OR ends_with($term, '"NaN"^^<{XSD}float>')
      OR regexp_matches($term, '"\^\^<{XSD}(time|duration|\w+Duration)>$$')
    THEN replace($term, '"^^<{XSD}', '"^^<{_OURS}')
"""


def for_neptune(term: Sql) -> Sql:
    """Times to the millisecond, and decimals to 18 digits."""
    return _spelled(term, _NEPTUNE, places=17)


def for_virtuoso(term: Sql) -> Sql:
    """Doubles to 16 digits, and decimals to 18 digits and 15 places."""
    return _spelled(term, _VIRTUOSO, places=15)


def _spelled(term: Sql, cases: str, places: int) -> Sql:
    return sql(
        f"""CASE WHEN NOT (starts_with($term, '"') AND ends_with($term, '>')) THEN $term {_NUMBERS} {cases}"""
        " ELSE $term END",
        term=term,
        long_integer=rf'^"-?\d{{19,}}"\^\^<{XSD}(\w*[iI]nteger|unsignedLong)>$',
        long_decimal=rf'^"-?\d{{19}}[\d.]*"\^\^<{XSD}decimal>$',
        places=rf'^"-?\d+(\.\d{{1,{places}}})?',
    )
