-- reviewed: the stops that reviews stand for.
SELECT _key, col, if(kind = 'cell', value, CAST(to_json([$texts]) AS VARCHAR)), cause
FROM $reviews WHERE kind IN ('cell', 'row') AND status IN ('open', 'rejected') AND starts_with(cause, $start);

-- marked: a batch's rows with their stops. Only a stopped key's content is worked out.
SELECT * EXCLUDE (_cells, _contents, _causes, _stop) REPLACE ($replaced) FROM (
    SELECT *, CASE WHEN _contents IS NOT NULL AND $is_row THEN _causes[list_position(_contents, $content)] END AS _stop
    FROM ($rows) LEFT JOIN (
        SELECT _key, list(col || '=' || coalesce(value, '')) FILTER (col IS NOT NULL) AS _cells,
               list(value ORDER BY value) FILTER (col IS NULL) AS _contents,
               list(cause ORDER BY value) FILTER (col IS NULL) AS _causes
        FROM stops GROUP BY _key
    ) USING (_key)
);

-- restated: stored statements that get other marks. A value whose review is open loses its mark unless stopped again.
WITH lists AS (
    SELECT _key, list(name) FILTER (stopped) AS _cells, list(name) FILTER (NOT stopped) AS _retried FROM (
        SELECT _key, col || '=' || coalesce(value, '') AS name, true AS stopped FROM stops WHERE col IS NOT NULL
        UNION ALL SELECT _key, col || '=' || coalesce(value, ''), false FROM $reviews
        WHERE kind = 'cell' AND status = 'open' AND starts_with(cause, $start)
    ) GROUP BY _key
), latest AS (
    FROM $stored JOIN lists USING (_key)
    QUALIFY row_number() OVER (PARTITION BY _key, _version, _read_at ORDER BY _generation DESC) = 1
)
SELECT * EXCLUDE (_cells, _retried) REPLACE ($cells, CAST($generation AS BIGINT) AS _generation)
FROM latest ANTI JOIN fresh USING (_key, _version, _read_at) WHERE _state = 'row' AND $differs;

-- released: a later generation's statement replaces an earlier one of the same rank.
SELECT * REPLACE ($plain AS $cell, CAST($generation AS BIGINT) AS _generation) FROM (
    FROM $stored QUALIFY row_number() OVER (PARTITION BY _version, _read_at ORDER BY _generation DESC) = 1
) WHERE $stopped AND left($cell.text, 500) IS NOT DISTINCT FROM $value;

-- voided: a state that says nothing, at the rank of each.
SELECT _key, _version, _read_at, min(_at) AS _at, 'kept' AS _state, CAST($generation AS BIGINT) AS _generation
FROM $stored SEMI JOIN undone USING (_key) GROUP BY _key, _version, _read_at
HAVING bool_or(_generation = $load) AND max(_generation) > $load AND bool_or($stopped);
