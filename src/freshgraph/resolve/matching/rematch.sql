-- decided: pairs of members that decisions of these kinds name.
SELECT DISTINCT least(x.n, y.n) AS a, greatest(x.n, y.n) AS b
FROM (SELECT one, unnest(others) AS other FROM (SELECT unnest(records) AS one, others FROM $decisions WHERE kind IN $kinds))
JOIN named AS x ON one = x.record JOIN named AS y ON other = y.record WHERE x.live AND y.live AND x.n <> y.n;

-- refused: the links of clusters whose growth a steward refused, between records that are still apart.
WITH kept AS (
    SELECT id, n, entity FROM (SELECT id, unnest(records || others) AS record FROM $decisions WHERE kind = 'stay_apart')
    JOIN named USING (record)
)
SELECT DISTINCT a, b FROM region_pairs JOIN kept AS x ON a = x.n JOIN kept AS y ON b = y.n AND x.id = y.id
WHERE x.entity <> y.entity;

-- named: the members that any decision on links names, be it undone or not.
SELECT n, live, entity, record FROM members JOIN (
    SELECT record, split_part(record, '/', 1) AS source, record[length(source) + 2 :] AS _key
    FROM (SELECT DISTINCT unnest(records || others) AS record FROM $decisions WHERE predicate IS NULL)
) USING (source, _key);

-- pair_changes: how one rule's pairs of the rematched records differ from those stored.
WITH was AS (FROM $pairs WHERE rule = $rule AND (a IN (FROM rematched) OR b IN (FROM rematched)))
SELECT a, b, $rule, f.score, f.near, f.near IS NULL FROM found AS f FULL JOIN was USING (a, b)
WHERE f.score IS DISTINCT FROM was.score OR f.near IS DISTINCT FROM was.near;

-- seeds: records whose links may have changed.
WITH direct AS (
    SELECT n FROM changed UNION SELECT unnest([a, b]) FROM pair_changes
    UNION SELECT n FROM named WHERE record IN $reconsidered
)
FROM direct UNION SELECT unnest([a, b]) FROM merges WHERE a IN (FROM direct) OR b IN (FROM direct);

-- region: all records that are, or were, connected to a seed.
FROM members WHERE component IN (SELECT component FROM members SEMI JOIN seeds USING (n));

-- heirs: each former entity goes to the cluster with its oldest live record. One that returns claims nothing from those who stayed.
SELECT entity, arg_min(coalesce(root, n), n + CASE WHEN was_live THEN 0 ELSE $last END) FILTER (live) AS root,
       bool_or(was_live) AS was_live
FROM region LEFT JOIN clusters USING (n) GROUP BY entity;

-- placed: each record's cluster. A withdrawn one follows its entity. A stray leaves an entity that has its id.
SELECT n, slot, entity, h.root AS heir, CASE WHEN live THEN coalesce(c.root, n) ELSE h.root END AS root,
       live AND slot = entity AND coalesce(c.root, n) <> h.root AS strays
FROM region LEFT JOIN clusters AS c USING (n) JOIN heirs AS h USING (entity);

-- ghosts: the id stays behind in a member of its own, and the stray takes that member's slot.
SELECT $numbered + row_number() OVER (ORDER BY n) AS ghost, n, p.slot, p.entity, heir, $own_id AS id
FROM (FROM placed WHERE strays) AS p JOIN region USING (n);

-- assigned: each cluster takes the oldest entity that it is heir to, a live one first, or else founds its own.
WITH slotted AS (
    SELECT n, coalesce(ghost, p.slot) AS slot, p.entity, root, fingerprint(id || ghost) AS new_id
    FROM placed AS p LEFT JOIN ghosts USING (n)
    UNION ALL SELECT ghost, slot, entity, heir, id FROM ghosts
), inherited AS (
    SELECT root, arg_min(entity, entity + CASE WHEN was_live THEN 0 ELSE $last END) AS entity FROM heirs GROUP BY root
), founded AS (
    SELECT root, min(slot) AS entity FROM slotted ANTI JOIN inherited USING (root) GROUP BY root
)
SELECT n, slot, new_id, root, coalesce(e.entity, s.entity) AS entity
FROM slotted AS s LEFT JOIN (FROM inherited UNION ALL FROM founded) AS e USING (root);

-- updated: the region's members as they now are, beside how they were.
WITH renumbered AS (
    SELECT n, coalesce(r.source, '') AS source, coalesce(r._key, new_id) AS _key, coalesce(r.live, false) AS live,
           a.slot, coalesce(new_id, r.own_id) AS own_id, a.entity, coalesce(c.root, a.root, a.entity) AS component,
           r.entity_id AS former_id, r.component AS former_component $features
    FROM assigned AS a LEFT JOIN region AS r USING (n) LEFT JOIN (SELECT n AS joined, root FROM components) AS c ON a.root = joined
)
SELECT *, CASE WHEN former_id IS NULL THEN slot <> entity OR own_id IS NOT NULL ELSE former_id <> entity_id END AS moved
FROM renumbered JOIN (SELECT entity, $own_id AS entity_id FROM renumbered WHERE slot = entity) USING (entity);

-- followers: where every record is new, those that take the id of their cluster's oldest.
SELECT n, entity, entity_id
FROM clusters JOIN (SELECT n AS entity, $own_id AS entity_id FROM region WHERE n IN (SELECT root FROM clusters)) ON root = entity;

-- first_updated: the members then.
SELECT r.* REPLACE (coalesce(f.entity, n) AS entity, f.entity_id AS entity_id, coalesce($component, n) AS component),
       f.entity IS NOT NULL AS moved
FROM region AS r LEFT JOIN followers AS f USING (n) $components;
