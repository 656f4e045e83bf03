-- doubtful: near misses and ties between records of different entities, unless a steward keeps those entities apart.
WITH pairs AS (
    SELECT a, b, rule, score, false AS tied FROM region_pairs WHERE near
    UNION ALL SELECT a, b, rule, score, true FROM mutual WHERE tied
)
SELECT p.*, x.entity AS a_entity, y.entity AS b_entity, x.source AS a_source, y.source AS b_source,
       x.source || '/' || x._key AS a_record, y.source || '/' || y._key AS b_record
FROM pairs AS p JOIN $members AS x ON a = x.n JOIN $members AS y ON b = y.n WHERE x.entity <> y.entity;

-- open_questions: those that no steward has answered, and where neither record has its one partner already.
WITH concerned AS (
    SELECT n, entity, source, live FROM $members WHERE entity IN (SELECT unnest([a_entity, b_entity]) FROM doubtful)
), parted AS (
    SELECT x.entity AS a_entity, y.entity AS b_entity FROM (FROM apart UNION ALL SELECT b, a FROM apart)
    JOIN concerned AS x ON a = x.n JOIN concerned AS y ON b = y.n
), partnered AS (
    SELECT a, b, rule
    FROM (SELECT a, b, rule, unnest([a_entity, b_entity]) AS entity, unnest([b_source, a_source]) AS source FROM doubtful)
    JOIN concerned USING (entity, source)
    WHERE live AND n NOT IN (a, b) AND (rule IN $one_to_one OR source IN $single)
)
FROM doubtful ANTI JOIN parted USING (a_entity, b_entity) ANTI JOIN partnered USING (a, b, rule)
QUALIFY row_number() OVER (PARTITION BY a, b ORDER BY rule) = 1;

-- matches: one rule's open questions as reviews, with the values that it compared.
WITH sided AS (
    SELECT *, CASE WHEN a_source = $left_source AND (b_source <> a_source OR a_record < b_record) THEN [a, b] ELSE [b, a] END AS ends
    FROM open_questions WHERE rule = $rule
)
SELECT fingerprint(concat_ws(chr(10), 'match', least(a_record, b_record), greatest(a_record, b_record))) AS id,
       'match' AS kind, l.source, l._key, CAST(NULL AS VARCHAR) AS col,
       concat('Is this the same as ', r.source, ' ', readable_key(r._key), '? ',
              if(tied, 'Other records fit them as well, or better, under ', 'They just miss '), $label,
              '. Approving merges them; rejecting keeps them apart.') AS cause,
       CAST(json_object('records', [l.source || '/' || l._key, r.source || '/' || r._key], 'rule', $label,
                        'score', round(score, 3), 'evidence', [$evidence]) AS VARCHAR) AS detail
FROM sided JOIN $members AS l ON l.n = ends[1] JOIN $members AS r ON r.n = ends[2];

-- clusters: a review for each cluster that would grow too fast.
WITH gathered AS (
    SELECT arg_min(source, (held, source, _key)) AS source, arg_min(_key, (held, source, _key)) AS _key,
           list_sort(list(source || '/' || _key)) AS records, list_sort(list(source || '/' || _key) FILTER (held)) AS held
    FROM growing GROUP BY root
)
SELECT fingerprint('cluster' || array_to_string(records, chr(10))) AS id, 'cluster' AS kind, source, _key,
       CAST(NULL AS VARCHAR) AS col,
       concat('The rules would add ', len(held), ' records to this entity at once, and max_growth is ', $max_growth,
              '. Approving merges them; until then they stay apart.') AS cause,
       CAST(json_object('records', records, 'held', held) AS VARCHAR) AS detail
FROM gathered;
