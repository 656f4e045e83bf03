-- mark: in the transaction of the load.
DELETE FROM $schema.freshgraph_marker;
INSERT INTO $schema.freshgraph_marker VALUES ($generation, $hash, $clocks, clock_timestamp());

-- server: what a load needs of it.
SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding'),
       current_setting('transaction_read_only')::boolean, has_database_privilege(current_database(), 'TEMPORARY'),
       current_user::text;

-- not_owned: those of our tables that belong to another role.
SELECT string_agg(relname, ', ' ORDER BY relname) FROM pg_class JOIN pg_namespace AS n ON n.oid = relnamespace
WHERE nspname = $name AND relname = ANY (ARRAY$tables) AND relkind = 'r' AND NOT pg_has_role(relowner, 'USAGE');

-- pages: how many a table has.
SELECT pg_relation_size(format('%I.%I', $name, $table)) / current_setting('block_size')::int;

-- at_clock: whether a row of one kind of entity holds.
WHEN starts_with(entity, $start) THEN valid_from <= $clock AND (valid_to IS NULL OR $clock < valid_to);

-- iri: as a term. Whatever someone has written there, it must be one, since a repair names it to every store.
CASE WHEN $column ~ $pattern THEN '<' || $column || '>' ELSE '<urn:freshgraph:not-an-iri:' || md5($column) || '>' END;

-- facts: the object as a term. JSON's escapes are all N-Triples' too.
CASE WHEN datatype = 'uri' THEN $value
     WHEN language ~ '^[a-z]{2,8}(-[a-z0-9]{1,8})*$$' THEN to_json(value)::text || '@' || language
     WHEN datatype = 'string' THEN to_json(value)::text
     WHEN datatype ~ '^[A-Za-z0-9]+$$' THEN to_json(value)::text || '^^<' || $xsd || datatype || '>'
     ELSE to_json(value)::text || '^^' || $datatype END;

-- relationships: the same.
$object;

-- lines: a portion of a table as TSV.
SELECT string_agg('<' || entity || E'>\t' || coalesce(array_position(ARRAY$known, predicate)::text, $predicate)
                  || E'\t' || $term || E'\n', '')
FROM $schema.$table WHERE $portion AND $holds AND entity !~ E'[\t\n\r]';
