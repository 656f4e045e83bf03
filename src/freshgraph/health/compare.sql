-- as_statements: the fresh read, as if it were all that the source had ever said.
(SELECT _key, CAST(0 AS DECIMAL(38, 9)) AS _version, $now AS _read_at, 0 AS _generation, $now AS _at,
        'row' AS _state, false AS _repair, _place, $cells FROM good $only);

-- graph_digests: one number for what the store says of a record in each part. A bare tombstone says nothing.
SELECT _key, part, own AS subject, digest
FROM (SELECT g, subject, sum(hash(hash(predicate, $value))) AS digest FROM read_back GROUP BY g, subject
      HAVING count(*) > count(*) FILTER (predicate = $withdrawn))
JOIN looked_up USING (g, subject);

-- source_digests: the same for what the source says.
SELECT part, subject, sum(hash(hash(predicate, $value))) AS digest FROM ($quads)
WHERE part IN $parts AND predicate <> $withdrawn GROUP BY ALL;

-- suspects: every key on which the two disagree, or whose row was set aside, in lots that fit in memory.
WITH disagreeing AS (
    SELECT g._key, subject FROM graph_digests AS g FULL JOIN source_digests AS s USING (part, subject)
    WHERE g.digest IS DISTINCT FROM s.digest
), keys AS (
    SELECT _key FROM disagreeing WHERE _key IS NOT NULL
    UNION SELECT _key FROM ($identities)
          WHERE record IN (SELECT if($has_nodes, regexp_replace(subject, '#[^#]*$$', '>'), subject) FROM disagreeing)
             OR record IN (SELECT subject FROM disagreeing) OR entity IN (SELECT subject FROM disagreeing)
    UNION SELECT _key FROM set_aside ANTI JOIN good USING (_key) WHERE _key IS NOT NULL
)
SELECT _key, (row_number() OVER () - 1) // $lot_size AS lot FROM keys;

-- suspect_quads: what the store holds of them.
SELECT _key, lot, part, graph, subject, predicate, object
FROM read_back JOIN (FROM looked_up JOIN suspects USING (_key)) USING (g, subject);

-- by_key: quads, with the key of the record that they are about and only its latest dated graph.
SELECT i._key, part, graph, subject, predicate, object
FROM ($quads) JOIN (SELECT _key, unnest([record, $entity] || $nodes) AS subject FROM lot) AS i USING (subject)
WHERE part IN $parts AND (part <> 'sources' OR graph <= $last_graph)
QUALIFY graph = max(graph) OVER (PARTITION BY i._key, part);

-- unloaded: records for which the store may rightly be at another generation than the sweep's view of the ledger.
SELECT _key FROM terms WHERE _generation IN $waiting
UNION ALL SELECT _key FROM lot WHERE record IN (FROM moved) OR entity IN (FROM moved);

-- fields: for each predicate of each record and part, the values that source and store have, those that
-- the ledger has from this source, and those that it publishes.
WITH said AS (
    SELECT *, $value AS value FROM (
        SELECT 'source' AS who, * FROM source_quads
        UNION ALL BY NAME SELECT 'claimed' AS who, * FROM claimed_quads
        UNION ALL BY NAME SELECT 'ledger' AS who, * FROM ledger_quads
        UNION ALL BY NAME SELECT 'graph' AS who, * EXCLUDE (lot) FROM suspect_quads WHERE lot = $lot)
    QUALIFY bool_or(predicate <> $withdrawn) OVER (PARTITION BY who, _key, part)
)
SELECT _key, part, predicate,
       list_sort(list_distinct(list(value) FILTER (who = 'source'))) AS source_values,
       list_sort(list_distinct(list(value) FILTER (who = 'claimed'))) AS claimed_values,
       list_sort(list_distinct(list(value) FILTER (who = 'ledger'))) AS ledger_values,
       list_sort(list_distinct(list(value) FILTER (who = 'graph'))) AS graph_values,
       list_sort(list(object) FILTER (who = 'source')) AS source,
       list_sort(list(object) FILTER (who = 'graph')) AS graph
FROM said GROUP BY _key, part, predicate;

-- slips: for each record, who has it and who disagrees with the ledger. A cell that does not fit explains its field.
WITH marked AS (
    SELECT f.*, graph_values IS DISTINCT FROM ledger_values AS store_slip,
           source_values IS DISTINCT FROM claimed_values AS source_differs,
           source_differs AND NOT coalesce(list_contains(u.predicates, predicate), false) AS source_slip,
           NOT list_has_all(coalesce(graph_values, []), coalesce(source_values, [])) AS outvoted
    FROM fields AS f LEFT JOIN unfit AS u USING (_key)
    -- An entity that lives on through other records is for their sweeps to judge.
    QUALIFY part = 'sources' OR bool_or(source_values IS NOT NULL OR claimed_values IS NOT NULL) OVER (PARTITION BY _key)
         OR NOT bool_or(ledger_values IS NOT NULL) OVER (PARTITION BY _key, part)
)
SELECT _key, bool_or(graph IS NOT NULL AND (claimed_values IS NOT NULL OR ledger_values IS NULL)) AS in_graph,
       bool_or(store_slip) AS store_slip, bool_or(source_slip) AS source_slip,
       list(struct_pack(part, predicate, source, graph) ORDER BY part DESC, predicate)
           FILTER (store_slip <> source_differs
                   OR source_values IS DISTINCT FROM graph_values AND (store_slip OR outvoted)) AS differences
FROM marked GROUP BY _key;

-- surplus: the store's quads that the ledger does not have. A blank node cannot be named for removal.
SELECT _key, list(struct_pack(part, graph, subject, predicate, object)) AS surplus
FROM (SELECT *, $value AS value FROM suspect_quads WHERE lot = $lot)
ANTI JOIN (SELECT *, $value AS value FROM ledger_quads) USING (graph, subject, predicate, value)
WHERE NOT regexp_matches(object, '^(_:|<<)') GROUP BY _key;

-- findings: each suspect, with what kind of finding it is.
WITH evidence AS (
    SELECT _key, s.differences, x.surplus, g._version, g._place, g._row, $cells,
           g._key IS NOT NULL AS in_source,
           g._key IS NULL AND p._key IS NOT NULL AS is_protected,
           coalesce(s.in_graph, false) AS in_graph,
           coalesce(s.store_slip, false) AS store_slip,
           coalesce(s.source_slip, false) AND NOT is_protected AND _key NOT IN (SELECT _key FROM held) AS source_slip,
           coalesce($source_pending, false) OR _key IN (SELECT _key FROM overtaken) AS source_pending,
           _key IN (SELECT _key FROM unloaded) AS store_pending
    FROM lot LEFT JOIN slips AS s USING (_key) LEFT JOIN surplus AS x USING (_key)
    LEFT JOIN (FROM good SEMI JOIN lot USING (_key)) AS g USING (_key)
    LEFT JOIN (SELECT DISTINCT _key FROM protected) AS p USING (_key)
), judged AS (
    SELECT * EXCLUDE (is_protected, in_graph, source_pending, store_pending),
           CASE WHEN NOT (store_slip OR source_slip) THEN 'by_policy'
                WHEN (store_pending OR NOT store_slip) AND (source_pending OR NOT source_slip) THEN 'pending'
                WHEN NOT in_graph THEN 'missing_in_graph'
                WHEN in_source OR is_protected THEN 'different'
                ELSE 'missing_in_source' END AS kind,
           CASE WHEN NOT store_slip THEN 'source' WHEN source_slip THEN 'both' ELSE 'store' END AS side,
           store_slip AND NOT store_pending OR NOT $on_schedule AS alerting
    FROM evidence WHERE differences IS NOT NULL OR is_protected
)
SELECT fingerprint(concat_ws('/', $source, if(store_slip, $target, ''), _key, kind, to_json(differences))) AS id, * FROM judged;
