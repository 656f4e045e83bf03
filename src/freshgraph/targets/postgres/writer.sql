-- take_turn: until the transaction ends. Readers never take this lock.
SELECT pg_advisory_xact_lock(('x' || left(md5($lock), 16))::bit(64)::bigint);

-- room_to_sort: for building indexes, unless the server already gives more.
SELECT set_config(name, greatest(setting::bigint, 262144)::text, true) FROM pg_settings WHERE name = 'maintenance_work_mem';

-- by_index: a change must cost what it touches, however stale the statistics are.
SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL enable_material = off;
SET LOCAL enable_bitmapscan = off; SET LOCAL enable_memoize = off;

-- difference: in DuckDB. Rows that are new, that are gone, and that only end at another time.
SELECT CASE WHEN NOT bool_or(is_now) THEN 'gone' WHEN count(*) = 1 THEN 'new' ELSE 'ends' END AS change,
       what, entity, predicate, object, attributes, valid_from, max(valid_to) FILTER (is_now) AS valid_to
FROM (SELECT false AS is_now, * FROM ($was) UNION ALL SELECT true, * FROM ($now))
GROUP BY what, entity, predicate, object, attributes, valid_from
HAVING count(*) = 1 OR count(valid_to) = 1 OR min(valid_to) <> max(valid_to);

-- uncleared: in DuckDB.
SELECT DISTINCT entity[2 : -2] AS entity FROM restated ANTI JOIN cleared USING (entity);

-- to_file: in DuckDB. As in Postgres' CSV, an empty text is quoted and a NULL is not.
COPY (SELECT $columns FROM ($rows) ORDER BY entity) TO $file (FORMAT csv, HEADER false, PRESERVE_ORDER true);

-- insert: new rows.
COPY $schema.$table ($columns) FROM STDIN (FORMAT csv, FREEZE $freeze);

-- stage: for the rows that say which to amend.
CREATE TEMPORARY TABLE staged AS SELECT $columns FROM $schema.$table WITH NO DATA;

-- ends: closes rows, or opens them again.
UPDATE $schema.$table AS t SET valid_to = s.valid_to FROM pg_temp.staged AS s WHERE $same;

-- gone: rows that turn out never to have held.
DELETE FROM $schema.$table AS t USING pg_temp.staged AS s WHERE $same;

-- unlink: rows that point at an entity of which nothing is left.
DELETE FROM $schema.$table AS t USING pg_temp.staged AS s
WHERE $same AND NOT EXISTS (SELECT FROM $schema.entities AS e WHERE e.entity = s.entity);
