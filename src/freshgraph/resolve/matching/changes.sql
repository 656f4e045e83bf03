-- differing: the records to match again, each with how it was stored.
SELECT s.n, arrived, source, _key, coalesce(l.live, false) AS live, coalesce(s.live, false) AS was_live,
       s.slot, s.own_id, s.entity, s.entity_id, s.component, [$unlike] AS unlike $features
FROM ($latest) AS l FULL JOIN $stored AS s USING (source, _key)
WHERE $everything OR s.n IS NULL OR s.live <> coalesce(l.live, false) OR list_contains(unlike, true);

-- changed: with a number for each. A new record is its own entity.
SELECT * EXCLUDE (_place, arrived) REPLACE (coalesce(n, $next) AS n, coalesce(slot, $next) AS slot,
       coalesce(entity, $next) AS entity, coalesce(component, $next) AS component)
FROM differing;

-- first_changed: the same where none is stored.
SELECT * EXCLUDE (_place, arrived), _place AS n, false AS was_live, _place AS slot, CAST(NULL AS VARCHAR) AS own_id,
       _place AS entity, CAST(NULL AS VARCHAR) AS entity_id, _place AS component
FROM differing;
