-- reviewed: the stops that reviews stand for.
SELECT _key, col, if(kind = 'cell', value, CAST(to_json([$texts]) AS VARCHAR)), cause
FROM $reviews WHERE kind IN ('cell', 'row') AND status IN ('open', 'rejected') AND starts_with(cause, $start);

-- marked: a batch's rows with their stops. Only a stopped key's content is worked out.
SELECT * EXCLUDE (_cells, _contents, _causes, _stop) REPLACE ($replaced) FROM (
    SELECT *, CASE WHEN _contents IS NOT NULL THEN _causes[list_position(_contents, $content)] END AS _stop
    FROM ($rows) LEFT JOIN (
        SELECT _key, list(col || '=' || coalesce(value, '')) FILTER (col IS NOT NULL) AS _cells,
               list(value ORDER BY value) FILTER (col IS NULL) AS _contents,
               list(cause ORDER BY value) FILTER (col IS NULL) AS _causes
        FROM stops GROUP BY _key
    ) USING (_key)
);

-- released: a later generation's statement replaces an earlier one of the same rank.
SELECT * REPLACE ($plain AS $cell, CAST($generation AS BIGINT) AS _generation) FROM (
    FROM $stored QUALIFY row_number() OVER (PARTITION BY _version, _read_at ORDER BY _generation DESC) = 1
) WHERE $stopped AND left($cell.text, 500) IS NOT DISTINCT FROM $value;
