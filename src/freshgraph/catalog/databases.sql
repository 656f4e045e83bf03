-- postgres: every column of one table or of all, with whether it may be read.
SELECT n.nspname || '.' || c.relname, coalesce(c.oid = to_regclass(%(own)s), false),
       c.relkind IN ('v', 'm'), obj_description(c.oid, 'pg_class'),
       a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull, d.description,
       has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN pg_description d ON d.classoid = 'pg_class'::regclass AND d.objoid = c.oid AND d.objsubid = a.attnum
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND (NOT c.relispartition OR c.oid = to_regclass(%(own)s))
  AND n.nspname <> 'information_schema' AND n.nspname !~ '^pg_' AND (%(all)s OR c.oid = to_regclass(%(own)s))
ORDER BY 1, a.attnum;

-- postgres_keys: primary keys, and foreign keys with their tables.
SELECT n.nspname || '.' || c.relname,
       ARRAY(SELECT a.attname::text FROM unnest(k.conkey) WITH ORDINALITY AS u(number, place)
             JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = u.number ORDER BY u.place),
       fn.nspname || '.' || f.relname
FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_class f ON f.oid = k.confrelid LEFT JOIN pg_namespace fn ON fn.oid = f.relnamespace
WHERE k.contype IN ('p', 'f') AND k.conparentid = 0 AND (%(all)s OR c.oid = to_regclass(%(own)s))
ORDER BY 1, k.conname;

-- sqlite_tables: they are then read one by one, since a broken view fails any statement that touches it.
SELECT name, type = 'view' FROM sqlite_master
WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY name;

-- sqlite: one table's columns, with those that are generated.
SELECT name, type, "notnull" FROM pragma_table_xinfo(?) WHERE hidden <> 1 ORDER BY cid;

-- sqlite_keys: one table's keys, with the columns as JSON.
SELECT json_group_array(col), parent FROM (
    SELECT name AS col, NULL AS parent, -1 AS id, pk AS place FROM pragma_table_info(:name) WHERE pk
    UNION ALL
    SELECT f."from", m.name, f.id, f.seq
    FROM pragma_foreign_key_list(:name) f JOIN sqlite_master m ON m.type = 'table' AND m.name = f."table" COLLATE NOCASE
    ORDER BY 3, 4
) GROUP BY id;

-- standard: by the information schema, which lists only what may be read and has no keys that all databases agree on.
SELECT t.table_schema, t.table_name, t.table_type, $table_comment AS table_comment,
       c.column_name, c.data_type, c.is_nullable, $column_comment AS column_comment
FROM $home.tables t JOIN $home.columns c
  ON c.table_catalog = t.table_catalog AND c.table_schema = t.table_schema AND c.table_name = t.table_name
WHERE lower(t.table_schema) NOT IN ('information_schema', 'pg_catalog') ORDER BY 1, 2, c.ordinal_position;
