-- existing: whatever has one of our names, with its comment.
SELECT relname::text, obj_description(c.oid, 'pg_class')
FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace WHERE nspname = $name AND relname = ANY (ARRAY$relations)
UNION ALL
SELECT proname::text, obj_description(p.oid, 'pg_proc')
FROM pg_proc AS p JOIN pg_namespace AS n ON n.oid = pronamespace
WHERE nspname = $name AND proname = ANY (ARRAY$functions) AND pronargs = 1 AND proargtypes[0] = 'timestamptz'::regtype;

-- marker: one row. `clocks` has the valid time at which `current` stands, for each kind of entity that has one.
CREATE TABLE $schema.freshgraph_marker (
    generation bigint PRIMARY KEY, hash text NOT NULL, clocks jsonb NOT NULL, loaded_at timestamptz NOT NULL
) WITH (vacuum_truncate = false);
COMMENT ON TABLE $schema.freshgraph_marker IS $about;

-- table: pages keep room for closing their rows. A vacuum that shortened the file would lock readers out.
CREATE TABLE $schema.$table ($columns) WITH (fillfactor = 85, vacuum_truncate = false);
COMMENT ON TABLE $schema.$table IS $about;

-- function: the planner inlines it, so a condition on its rows can use the indexes.
CREATE FUNCTION $schema.${table}_at(moment timestamptz) RETURNS SETOF $schema.$table LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT * FROM $schema.$table WHERE $started AND (valid_to IS NULL OR moment < valid_to);
END;
COMMENT ON FUNCTION $schema.${table}_at(timestamptz) IS $about;

-- view: the present.
CREATE VIEW $schema.current_$table AS SELECT * FROM $schema.$table WHERE $started AND (valid_to IS NULL OR now() < valid_to);
COMMENT ON VIEW $schema.current_$table IS $about;
