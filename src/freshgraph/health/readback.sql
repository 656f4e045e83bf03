-- dated_subjects: each subject's latest dated graph. One that is no record of this source is known by its IRI.
SELECT CASE WHEN starts_with(subject, $records) THEN split_part(subject[length($records) + 1 : -2], '#', 1) ELSE subject END AS _key,
       subject, max(g) AS g
FROM listed GROUP BY subject;

-- looked_up: the subjects that stand for the source's records, and the graph in which each does.
SELECT *, $graphs[g + 1] AS graph FROM (
    SELECT max(g) OVER (PARTITION BY _key) AS g, _key, 'sources' AS part, subject, subject AS own FROM dated_subjects
    WHERE $has_nodes
    UNION ALL SELECT g, _key, 'sources', subject, subject FROM dated_subjects WHERE NOT $has_nodes
    UNION ALL
    SELECT $current, _key, 'current', unnest([entity] || $nodes), unnest([own] || $nodes) FROM ($identities) WHERE $has_current
);

-- demand: how many subjects are wanted of each graph, and how many it has, where that is known.
SELECT g, wanted, size FROM (SELECT g, count(*) AS wanted FROM looked_up GROUP BY g)
LEFT JOIN (SELECT g, count(*) AS size FROM listed GROUP BY g) USING (g) ORDER BY wanted DESC;

-- wanted: the subjects to ask one graph about. A blank node cannot be asked for.
SELECT DISTINCT subject || ' ' FROM looked_up WHERE g = $g AND regexp_matches(subject, '^<[^<]');

-- read_back: the answers.
SELECT $numbers[CAST(file_index AS BIGINT) + 1] AS g, subject,
       coalesce($predicates[TRY_CAST(predicate AS INTEGER)], predicate) AS predicate, object
FROM $files;
