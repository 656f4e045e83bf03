-- sample: records in an order that only their values decide. Records with the same values are interchangeable.
SELECT *, row_number() OVER (ORDER BY draw, n) - 1 AS place
FROM (SELECT n, $values, hash($values, $salt) AS draw FROM $records WHERE coalesce($values) IS NOT NULL
      ORDER BY draw, n LIMIT $size);

-- blocks: the keys of one kind.
SELECT place, $kind AS kind, unnest(list_distinct($keys)) AS block FROM $records;

-- usable: the right side's keys that the left side asks for, less the crowded ones.
FROM ($blocks) SEMI JOIN learning_left_blocks USING (kind, block)
QUALIFY count(*) OVER (PARTITION BY kind, block) <= $limit;

-- affordable: how many of the left side's records can be compared with all that share a key with them.
SELECT coalesce(min(place) FILTER (spent > $budget), $all)
FROM (SELECT place, sum(sum(size)) OVER (ORDER BY place) AS spent
      FROM learning_left_blocks
      JOIN (SELECT kind, block, count(*) AS size FROM learning_right_blocks GROUP BY ALL) USING (kind, block)
      GROUP BY place);

-- candidates: pairs that share a key, with the kinds of key that they share.
SELECT l.place AS a, r.place AS b, list_sort(list(DISTINCT kind)) AS kinds
FROM learning_left_blocks AS l JOIN learning_right_blocks AS r USING (kind, block) WHERE l.place < $probes GROUP BY ALL;

-- at_random: each record of the left side against a few of the right.
SELECT DISTINCT range % $lefts AS a, CAST(hash(range) % $rights AS BIGINT) AS b FROM range($count);

-- agreeing: each record against one other with the same value in a column.
SELECT $column AS shared, l.place AS a, arg_min(r.place, hash(l.place, r.place)) AS b
FROM (FROM learning_left WHERE place < $count) AS l
JOIN (FROM learning_right QUALIFY row_number() OVER (PARTITION BY $value ORDER BY place) <= 20) AS r USING ($value)
WHERE l.n <> r.n GROUP BY ALL;

-- equal: how many pairs are equal in a column, and how many have it at all. A record is no pair with itself.
WITH l AS (SELECT n, $value AS value FROM learning_left WHERE place < $probes AND $value IS NOT NULL),
r AS (SELECT n, $value AS value FROM learning_right WHERE $value IS NOT NULL)
SELECT coalesce(sum(lefts * rights), 0) - (SELECT count(*) FROM l JOIN r USING (n, value)),
       (SELECT count(*) FROM l) * (SELECT count(*) FROM r)
FROM (SELECT value, count(*) AS lefts FROM l GROUP BY ALL)
JOIN (SELECT value, count(*) AS rights FROM r GROUP BY ALL) USING (value);

-- compared: those pairs with their levels of agreement.
SELECT pairs.*, $levels AS levels
FROM ($pairs) AS pairs JOIN learning_left AS l ON a = l.place JOIN learning_right AS r ON b = r.place WHERE l.n <> r.n;

-- contested: how many pairs of each pattern can be matches, if a record seldom has two partners in the other source.
-- A pair counts for nothing if both records have a better one, and of k by k equally good pairs k count.
WITH weighed AS (SELECT a, b, levels, round($weight, 3) AS weight FROM learning_candidates),
ranked AS (
    SELECT levels, weight < max(weight) OVER (PARTITION BY a) AND weight < max(weight) OVER (PARTITION BY b) AS beaten,
           least(count(*) OVER (PARTITION BY a, weight), count(*) OVER (PARTITION BY b, weight)) AS ties
    FROM weighed)
SELECT levels, ties, count(*) FROM ranked WHERE NOT beaten GROUP BY ALL ORDER BY ALL;

-- found_by: how many pairs each combination of keys finds, and how many of them are wanted.
SELECT kinds, count(*), count(*) FILTER ($weight >= $floor) FROM learning_candidates GROUP BY ALL ORDER BY ALL;
