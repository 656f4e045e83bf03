"""One spelling for each RDF value, so that a store's respelling of a literal is never taken for drift."""

from freshgraph.config.vocabulary import XSD
from freshgraph.engine.sql import Sql, sql

_INTEGERS = "[a-zA-Z]*[iI]nt(eger)?|(unsignedL|l)ong|(unsignedS|s)hort|(unsignedB|b)yte"

# SPARQL's TSV writes integers, decimals and booleans bare, and escapes less than N-Quads must.
_BY_VALUE = r"""
    CASE WHEN starts_with($term, '<') THEN $term
         WHEN NOT starts_with($term, '"') THEN $term
         WHEN NOT ends_with($term, '>') THEN unescaped($term)
         WHEN ends_with($term, $date) THEN replace($term, 'Z"', '"')
         WHEN ends_with($term, $integer) AND $term >= '"1' THEN split_part($term, '"', 2)
         WHEN ends_with($term, $boolean) THEN split_part($term, '"', 2).replace('1', 'true').replace('0', 'false')
         WHEN ends_with($term, $date_time) AND instr($term, 'Z"') = 21 THEN $term
         WHEN ends_with($term, $double)
         THEN coalesce('double ' || CAST(TRY_CAST(split_part($term, '"', 2) AS DOUBLE) + 0 AS VARCHAR), $term)
         WHEN ends_with($term, $decimal) OR ends_with($term, $integer)
         THEN coalesce(number_text(split_part($term, '"', 2)), $term)
         ELSE coalesce(list_transform([split_part($term, '"', 2)], lambda text:
             CASE regexp_replace(regexp_replace(regexp_extract($term, $datatype, 1), $integers, 'integer'), $parts, 'g')
                 WHEN 'integer' THEN number_text(text)
                 WHEN 'float' THEN 'float ' || CAST(TRY_CAST(text AS FLOAT) + 0 AS VARCHAR)
                 WHEN 'dateTime' THEN $instant WHEN 'dateTimeStamp' THEN $instant
                 WHEN 'time' THEN 'time ' || regexp_replace($zoned, '(\.\d*[1-9])0*|\.0+', '\1')
                 WHEN 'g' THEN regexp_extract($term, $datatype, 1) || ' ' || $zoned
                 WHEN 'duration' THEN $duration WHEN 'dayTimeDuration' THEN $duration
                 WHEN 'yearMonthDuration' THEN $duration
             END)[1], unescaped($term))
    END
"""


def by_value(term: Sql) -> Sql:
    """Equal for two terms, in N-Triples or SPARQL's TSV, exactly when they have the same value."""
    ends = {
        name: f'"^^<{XSD}{datatype}>'
        for name, datatype in (
            *((each, each) for each in ("date", "integer", "boolean", "double", "decimal")),
            ("date_time", "dateTime"),
        )
    }
    return sql(
        _BY_VALUE,
        term=term,
        datatype=rf'"\^\^<{XSD}(\w+)>$',
        integers=f"^({_INTEGERS})$",
        instant=sql("""'"' || instant_text(parse_offset_time(text)) || $end""", end=ends["date_time"]),
        parts="^g(Year|YearMonth|Month|MonthDay|Day)$",
        zoned=Sql("regexp_replace(text, '[+-]00:00$', 'Z')"),
        duration=Sql("duration_text(text)"),
        **ends,
    )
