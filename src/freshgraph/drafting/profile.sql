-- values: each column's distinct cells.
SELECT nth, cell, count(*) AS n
FROM (SELECT unnest(range($width)) AS nth, unnest([$cells]) AS cell FROM profiled_rows)
WHERE NOT is_blank(cell.text) GROUP BY nth, cell;

-- counts: over all of them.
SELECT nth, sum(n) AS filled, count(*) AS different, list(DISTINCT cell.kind) AS kinds,
       coalesce(list(DISTINCT strip(cell.text)) FILTER (strip(cell.text) IN $nothing), []) AS nothings,
       bool_or(cell.kind = 0 AND regexp_full_match(strip(cell.text), '0\d+|\+\d{7,}')) AS padded,
       bool_and(regexp_full_match(cell.text, '[01]')) AS binary_digits,
       bool_or(cell.kind IN (6, 7) OR regexp_matches(cell.text, '\d:\d\d')) AS has_clock,
       bool_and(starts_with(cell.text, '{') AND json_valid(cell.text)) AS objects,
       arg_max(cell.text, (n, cell.text)) AS example
FROM profiled_values GROUP BY nth;

-- fits: of up to so many distinct cells a column, how many rows each reading takes, and a cell that it does not.
SELECT nth, sum(n), $counts FROM (
    SELECT nth, n, cell.text AS text, $readings FROM (
        FROM profiled_values WHERE strip(cell.text) NOT IN $nothing AND cell.kind <> 10
        QUALIFY row_number() OVER (PARTITION BY nth ORDER BY hash(cell.text)) <= $tried
    )
) GROUP BY nth;
