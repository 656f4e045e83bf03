-- named: a change, with the record or the id that each end names.
SELECT *, CASE WHEN part <> 'current' OR contains(subject, '#') THEN nullif(regexp_extract(subject, $record, 1), '') END AS _record,
       CASE WHEN starts_with(object, '<') THEN nullif(regexp_extract(object, $record, 1), '') END AS _target,
       if(_record IS NULL, subject[-25 : -2], '') AS _id,
       if(starts_with(object, '<') AND _target IS NULL, object[-25 : -2], '') AS _target_id
FROM $changes;

-- vouched: what a shared entity has had without the erased records: all that its others stated, and all that it has now.
WITH stated AS MATERIALIZED (
    SELECT DISTINCT predicate, object, _target FROM ($named) WHERE part = 'sources' AND _record IN $siblings
), aliases AS (
    SELECT _record AS _target, _target_id FROM ($named) WHERE predicate = $specialization AND _record IN (SELECT _target FROM stated)
    UNION ALL SELECT _target, fingerprint(_target) FROM stated
)
SELECT predicate, object AS value FROM stated
UNION SELECT predicate, _target_id FROM stated JOIN aliases USING (_target)
UNION SELECT predicate, object FROM ($named) WHERE part = 'current' AND _id IN $ids
      GROUP BY subject, predicate, object HAVING arg_max(added, _file);

-- goes: the condition on a named change.
coalesce(_record IN $records OR _target IN $records OR _id IN $vanished OR _target_id IN $vanished
    OR part = 'current' AND _id IN $ids AND (predicate, object) NOT IN (SELECT (predicate, value) FROM vouched)
       AND (predicate, _target_id) NOT IN (SELECT (predicate, value) FROM vouched), false);
