-- ends: each pair of a rule with rivals, from both of its ends, with whether it is that record's best, and its only best.
SELECT *, score = max(score) OVER (PARTITION BY rule, n) AS best, count(*) OVER (PARTITION BY rule, n, score) = 1 AS alone
FROM (SELECT a, b, rule, score, unnest([a, b]) AS n FROM region_pairs ANTI JOIN apart USING (a, b)
      WHERE NOT near AND rule IN $with_rivals);

-- mutual: one-to-one pairs that are best for both, in doubt unless the only best; and learned ones, in doubt if best for neither.
SELECT a, b, rule, score, NOT CASE WHEN rule IN $one_to_one THEN bool_and(alone) ELSE bool_or(best) END AS tied
FROM ends GROUP BY a, b, rule, score HAVING bool_and(best) OR rule NOT IN $one_to_one;

-- links: what joins records, unless a limit forbids it.
SELECT a, b, score FROM region_pairs WHERE NOT near AND rule NOT IN $with_rivals
UNION ALL SELECT a, b, score FROM mutual WHERE NOT tied
UNION ALL SELECT a, b, $by_steward FROM merges;

-- contested: clusters with two records of a source that may have one, or two that a steward keeps apart.
WITH placed AS (SELECT n, source, coalesce(root, n) AS root FROM region LEFT JOIN clusters USING (n) WHERE live)
SELECT root FROM placed WHERE source IN $single GROUP BY root, source HAVING count(*) > 1
UNION SELECT x.root FROM apart JOIN placed AS x ON a = x.n JOIN placed AS y ON b = y.n WHERE x.root = y.root;

-- contests: their links, and with no score the pairs within them that must stay apart, a cluster at a time.
SELECT c.root, a, b, max(score) AS score, x.source || '/' || x._key AS a_name, y.source || '/' || y._key AS b_name
FROM links JOIN (FROM clusters SEMI JOIN contested USING (root)) AS c ON b = c.n
JOIN region AS x ON a = x.n JOIN region AS y ON b = y.n GROUP BY ALL
UNION ALL
SELECT y.root, a, b, NULL, NULL, NULL FROM apart LEFT JOIN clusters AS x ON a = x.n JOIN clusters AS y ON b = y.n
WHERE coalesce(x.root, a) = y.root AND y.root IN (FROM contested)
ORDER BY 1;

-- parts: the records of large clusters, by the entity that each was in. A steward may have vouched for a part.
WITH large AS (SELECT root FROM clusters GROUP BY root HAVING count(*) > $max_growth),
inside AS (FROM clusters SEMI JOIN large USING (root) UNION ALL SELECT root, root FROM large),
parted AS (
    SELECT n, root, source, _key, CASE WHEN source || '/' || _key IN $strangers THEN -n ELSE entity END AS part,
           n IN (FROM vouched) AS vouched
    FROM inside JOIN region USING (n)
)
SELECT n, root, source, _key, part, count(*) OVER its_part AS size, bool_or(vouched) OVER its_part AS vouched
FROM parted WINDOW its_part AS (PARTITION BY root, part);

-- growing: the records of clusters that would gain too many. Those that are held stay as they were.
WITH judged AS (
    SELECT *, NOT vouched AND part <> arg_min(part, (-size, abs(part))) OVER (PARTITION BY root) AS held FROM parts
)
SELECT *, min(n) OVER (PARTITION BY root, CASE WHEN held THEN part END) AS held_root FROM judged
QUALIFY count(*) FILTER (held) OVER (PARTITION BY root) > $max_growth;
