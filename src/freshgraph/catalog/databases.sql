-- postgres: every column of one table or of all, with whether it may be read.
SELECT n.nspname || '.' || c.relname, c.oid = to_regclass(%(own)s), c.relkind IN ('v', 'm'), obj_description(c.oid, 'pg_class'),
       a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull, d.description,
       has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN pg_description d ON d.classoid = 'pg_class'::regclass AND d.objoid = c.oid AND d.objsubid = a.attnum
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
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

-- sqlite: the same columns.
SELECT m.name, NULL, m.type = 'view', NULL, c.name, c.type, c."notnull", NULL, 1
FROM sqlite_master m, pragma_table_info(m.name) c
WHERE m.type IN ('table', 'view') AND m.name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY m.name, c.cid;

-- sqlite_keys: the same, with the columns as JSON.
SELECT name, json_group_array(col), parent FROM (
    SELECT m.name, c.name AS col, NULL AS parent, -1 AS id, c.pk AS place
    FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table' AND c.pk
    UNION ALL
    SELECT m.name, f."from", f."table", f.id, f.seq FROM sqlite_master m, pragma_foreign_key_list(m.name) f WHERE m.type = 'table'
    ORDER BY 1, 4, 5
) GROUP BY name, id;

-- standard: by the information schema, which lists only what may be read and has no keys that all databases agree on.
SELECT t.table_schema, t.table_name, t.table_type, $table_comment, c.column_name, c.data_type, c.is_nullable, $column_comment
FROM information_schema.tables t JOIN information_schema.columns c
  ON c.table_catalog = t.table_catalog AND c.table_schema = t.table_schema AND c.table_name = t.table_name
WHERE lower(t.table_schema) NOT IN ('information_schema', 'pg_catalog') ORDER BY 1, 2, c.ordinal_position;
