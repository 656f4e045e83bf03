-- dated_subjects: each subject's latest dated graph. One that is no record of this source is known by its IRI.
SELECT CASE WHEN starts_with(subject, $records) THEN subject[length($records) + 1 : -2] ELSE subject END AS _key,
       subject, $graphs[CAST(max(file_index) AS BIGINT) + 1] AS graph
FROM $files GROUP BY subject;

-- looked_up: what to ask the store, numbered from 0.
SELECT row_number() OVER () - 1 AS n, * FROM (
    SELECT _key, 'sources' AS part, graph, subject FROM dated_subjects
    UNION ALL
    SELECT _key, 'current', $current, entity FROM ($identities) WHERE $has_current
) ORDER BY n;

-- wanted: one request's VALUES rows. A blank node cannot be asked for.
SELECT coalesce(string_agg(concat('(', n, ' ', graph, ' ', subject, ')'), ' '), '') FROM looked_up
WHERE n BETWEEN $first AND $last AND regexp_matches(subject, '^<[^<]');

-- read_back: the answers.
SELECT CAST(n AS BIGINT) AS n, coalesce($predicates[TRY_CAST(predicate AS INTEGER)], predicate) AS predicate, object
FROM $files;
