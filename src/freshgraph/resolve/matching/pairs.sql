-- crowded: blocks that so many records share that they say nothing.
-- Counting them in a few buckets first rules most out, without a count for each block.
SELECT block FROM $rows WHERE block % 65521 IN (SELECT block % 65521 FROM $rows GROUP BY ALL HAVING count(*) > $limit)
GROUP BY block HAVING greatest(count(*) FILTER (side = 0), count(*) FILTER (side = 1)) > $limit;

-- bystanders: unchanged records in a block that has just become crowded, or stopped being so.
SELECT DISTINCT n FROM blocked ANTI JOIN $changed USING (n)
WHERE (block IN (FROM crowded)) <> (block IN (FROM was_crowded));

-- sharing: records that share a block, as `l` and `r`.
(FROM blocked ANTI JOIN crowded USING (block) WHERE side = 0) AS l JOIN (FROM blocked WHERE side = 1) AS r
ON l.block = r.block AND $one_way;

-- sharing_any: the same where they may share several, each pair once.
(SELECT DISTINCT l.n AS x, r.n AS y FROM $sharing WHERE $wanted) JOIN $left AS l ON x = l.n JOIN $right AS r ON y = r.n;

-- compared: those that the rule links or nearly links. Within one source a pair can be found both ways round.
SELECT least(a, b) AS a, greatest(a, b) AS b, max(score) AS score, NOT bool_or(holds) AS near
FROM (SELECT l.n AS a, r.n AS b, CAST($score AS DOUBLE) AS score, coalesce($holds, false) AS holds, $near AS near
      FROM $candidates)
WHERE near GROUP BY ALL;
