-- rows: the good rows, less those that only a load which was rolled back has stated. Eras do not count here.
WITH undone AS MATERIALIZED (SELECT _key, $version AS _version, $content AS _content FROM $everything WHERE _generation IN $loads),
void AS (FROM undone EXCEPT SELECT _key, $version, $content FROM $standing SEMI JOIN undone USING (_key))
FROM good ANTI JOIN void ON good._key = void._key AND good._version = void._version AND $content = _content;

-- truncates: the same for the batch's truncates.
FROM truncating WHERE _version NOT IN (SELECT $version FROM $everything EXCEPT SELECT $version FROM $standing);

-- implied: once loads have been set aside or restored, absences at the truncates that now stand, and at no others.
WITH slots AS MATERIALIZED (
    FROM $statements QUALIFY row_number() OVER (PARTITION BY _key, _version, _read_at ORDER BY _generation DESC) = 1
), wanted AS (
    SELECT DISTINCT _key, t._version, t._read_at, t._at, t._place, t._row
    FROM (FROM slots WHERE _state = 'row') AS r
    ASOF JOIN (FROM $standing QUALIFY row_number() OVER (PARTITION BY _version ORDER BY _place, _row, _read_at) = 1) AS t
         ON r._version < t._version
)
SELECT *, 'absent' AS _state FROM wanted ANTI JOIN (FROM slots WHERE _state IN ('row', 'absent')) USING (_key, _version)
UNION ALL
SELECT _key, _version, _read_at, _at, _place, _row, 'kept' FROM slots
SEMI JOIN $everything USING (_version, _place, _row) ANTI JOIN $standing USING (_version, _place, _row)
WHERE _state = 'absent';
