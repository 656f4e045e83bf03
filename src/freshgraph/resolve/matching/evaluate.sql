-- truth: the first two filled cells of each row.
SELECT pair, cells[1] AS x, cells[2] AS y FROM (
    SELECT row_number() OVER () AS pair, list_filter(list_transform([*COLUMNS(*)], lambda t: strip(t)), lambda t: t <> '') AS cells
    FROM read_csv($file, header = false, all_varchar = true, null_padding = true, strict_mode = false, parallel = false)
) WHERE len(cells) > 1;

-- evaluated: the live records of the two sources.
SELECT n, source, _key, entity FROM $members WHERE live AND source IN $between;

-- said_pairs: both ends of each true pair. A key is as its source has it, or as in an IRI; an unknown one is negative.
-- Rows above the first with a known key are titles and headers.
WITH ends AS (
    SELECT pair, unnest($between) AS source, unnest([x, y]) AS text
    FROM truth
), encoded AS (SELECT *, $key AS _key FROM ends)
SELECT pair, e.source, e._key, coalesce(k.n, i.n, -dense_rank() OVER (ORDER BY e.source, text)) AS n
FROM encoded AS e LEFT JOIN evaluated AS k ON (e.source, e._key) = (k.source, k._key)
LEFT JOIN evaluated AS i ON (e.source, text) = (i.source, i._key)
QUALIFY pair >= min(pair) FILTER (coalesce(k.n, i.n) IS NOT NULL) OVER ();

-- judged: each record with its true cluster and its entity.
SELECT n, source, _key, entity, coalesce(root, n) AS truth
FROM (FROM evaluated UNION ALL SELECT DISTINCT n, source, _key, n FROM said_pairs WHERE n < 0)
LEFT JOIN true_clusters USING (n);

-- pairs: how many pairs of the two sources share these columns.
SELECT coalesce(sum(CASE WHEN $left = $right THEN l * (l - 1) // 2 ELSE l * r END), 0)
FROM (SELECT count(*) FILTER (source = $left) AS l, count(*) FILTER (source = $right) AS r FROM judged GROUP BY $by);

-- examples: a few pairs that share one column and not the other.
SELECT l.source || '/' || l._key, r.source || '/' || r._key
FROM judged AS l JOIN judged AS r ON l.$same = r.$same AND l.$other <> r.$other
WHERE l.source = $left AND r.source = $right AND ($left <> $right OR l._key < r._key) ORDER BY ALL LIMIT 5;
