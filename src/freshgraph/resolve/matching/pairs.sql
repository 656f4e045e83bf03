-- crowded: blocks that so many records share that they say nothing.
SELECT block FROM $rows GROUP BY block HAVING greatest(count(*) FILTER (side = 0), count(*) FILTER (side = 1)) > $limit;

-- bystanders: unchanged records in a block that has just become crowded, or stopped being so.
SELECT DISTINCT n FROM blocked ANTI JOIN $changed USING (n)
WHERE (block IN (FROM crowded)) <> (block IN (FROM was_crowded));

-- candidates: records that share a block.
SELECT l.n AS a, r.n AS b
FROM (FROM blocked ANTI JOIN crowded USING (block) WHERE side = 0) AS l JOIN (FROM blocked WHERE side = 1) AS r USING (block);

-- candidates_of_rematched: the same, where at least one of the two is being matched again.
WITH usable AS (SELECT *, n IN (FROM rematched) AS again FROM blocked ANTI JOIN crowded USING (block))
SELECT l.n AS a, r.n AS b FROM usable AS l JOIN usable AS r USING (block)
WHERE l.side = 0 AND r.side = 1 AND (l.again OR r.again);

-- compared: those that the rule links or nearly links. Within one source a pair can be found both ways round.
SELECT least(a, b) AS a, greatest(a, b) AS b, max(score) AS score, NOT bool_or(holds) AS near
FROM (SELECT a, b, CAST($score AS DOUBLE) AS score, coalesce($holds, false) AS holds, $near AS near
      FROM (SELECT DISTINCT a, b FROM ($candidates) WHERE $one_way) JOIN $left AS l ON a = l.n JOIN $right AS r ON b = r.n)
WHERE near GROUP BY ALL;
