-- envelopes: each line that is not blank, taken apart. `_kind` is its operation, or says why it is no event.
WITH parsed AS (
    SELECT _file, _row, line, TRY(json_transform(with_exact_numbers(line), $wrapped)) AS top FROM debezium_lines
), unwrapped AS (
    SELECT _file, _row, line, top IS NULL AS broken, top.schema AS schema,
           CASE WHEN top.payload IS NOT NULL THEN top.payload ELSE $unwrapped END AS e
    FROM parsed
)
SELECT _file, _row, e.before, e.after, e.source, e.ts_ms, length(line) AS _length,
       CAST(json_extract(schema, '$$.fields[0].fields') AS VARCHAR) AS first_fields,
       CASE WHEN e.op IN ('c', 'u', 'r') AND $too_deep THEN 'deep'
            WHEN e.op IN ('c', 'u', 'r') AND $too_many THEN 'many'
            WHEN e.op IN ('c', 'u', 'r') AND starts_with(e.after, '{') OR e.op IN ('d', 't') THEN e.op
            WHEN e.op IN ('c', 'u', 'r') THEN 'no row'
            WHEN e.op = 'm' THEN 'other'
            WHEN e.op IS NOT NULL THEN 'unknown'
            WHEN regexp_full_match(line, '\s*(null)?\s*') THEN 'other'
            WHEN broken THEN 'broken'
            WHEN $is_other THEN 'other'
            ELSE 'foreign' END AS _kind,
       concat_ws('.', e.source.db, e.source.schema, e.source.table) AS _table
FROM unwrapped;

-- too_many: a list with more members than a set may have, each of which takes two characters at least.
CASE WHEN strlen(e.after) > 2 * $limit THEN list_max(json_array_length(e.after, '$$.*')) > $limit END;

-- is_other: a tombstone in its wrapper, a heartbeat, a change of schema, or a transaction's beginning or end.
list_transform([CASE WHEN json_exists(line, 'payload') THEN json_extract(line, 'payload') ELSE json(line) END], lambda body:
    json_type(body) = 'NULL' OR json_keys(body) = ['ts_ms']
    OR json_exists(body, 'source') AND (json_exists(body, 'ddl') OR json_exists(body, 'tableChanges'))
    OR json_exists(body, 'event_count') AND json_extract_string(body, 'status') IN ('BEGIN', 'END'))[1];

-- events: a row for each image that says something. An update whose key may have changed also gives its `before`.
WITH picked AS (
    SELECT _file, _row, _kind, log_position(source) AS _version, coalesce(commit_time(source.ts_ms), commit_time(ts_ms)) AS _at,
           coalesce(source.snapshot IN ('true', 'first', 'last', 'first_in_data_collection', 'last_in_data_collection'), false)
               OR _kind = 'r' AND source.snapshot IS DISTINCT FROM 'incremental' AS _initial,
           json_extract(before, $pointers) AS old, json_extract(after, $pointers) AS new
    FROM wanted WHERE _kind IN ('c', 'u', 'r', 'd', 't') AND first_fields IS NOT DISTINCT FROM $schema
), images AS (
    SELECT _file, _row, _version, _at, _initial, old,
           unnest(CASE WHEN _kind = 'd' THEN ['absent'] WHEN _kind = 't' THEN ['truncate']
                       WHEN _kind = 'u' AND $key_differs THEN ['row', 'before'] ELSE ['row'] END) AS _op,
           CASE WHEN _op = 'row' THEN new ELSE old END AS image
    FROM picked
)
SELECT _file, _row, _op, _version, _at, _initial, $decoding AS _decoding, [$values] AS _values FROM images;

-- placed: an event with no position lies where its neighbours do, as an incremental snapshot's reads lie within the stream.
-- Failing that it ranks below every position: a first snapshot lowest, then the others by commit time.
SELECT * REPLACE (coalesce(_version,
    CASE WHEN NOT _initial THEN coalesce(
        last_value(_version IGNORE NULLS) OVER (in_file ROWS UNBOUNDED PRECEDING),
        first_value(_version IGNORE NULLS) OVER (in_file ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING),
        seconds_of(_at) - 1000000000000) END,
    -2000000000000) AS _version)
FROM debezium_events WINDOW in_file AS (PARTITION BY _file ORDER BY _row);
