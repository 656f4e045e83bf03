-- anchors: for each key with several statements, the last one before the horizon that needs no earlier one.
-- Whatever ranks below it can change neither `current` nor a graph from the horizon on.
WITH marked AS (
    SELECT _key, _version, _read_at, _at, $all_fit AS _whole
    FROM $stored SEMI JOIN (SELECT _key FROM $stored GROUP BY _key HAVING count(*) > 1) USING (_key)
    QUALIFY row_number() OVER (PARTITION BY _key, _version, _read_at ORDER BY _generation DESC) = 1
), before_horizon AS (
    SELECT * FROM marked
    QUALIFY coalesce(_version < min(_version) FILTER (_at >= $horizon) OVER (PARTITION BY _key), true)
)
SELECT _key, _version, _read_at FROM before_horizon WHERE _whole
QUALIFY row_number() OVER (PARTITION BY _key ORDER BY _version DESC, _read_at DESC) = 1;

-- split: the statements that rank below their key's anchor, or all the others.
SELECT s.* FROM $rows AS s LEFT JOIN anchors AS a USING (_key)
WHERE coalesce(s._version < a._version OR s._version = a._version AND s._read_at < a._read_at, false) = $below;

-- latest: each key's last row or absence, and the generation that first had the key. A key's only statement needs no sorting.
-- Hashes are quicker to count than keys, and a clash merely sorts one key more.
WITH several AS MATERIALIZED (SELECT hash(_key) AS _hash FROM $rows GROUP BY _hash HAVING count(*) > 1), stated AS (
    SELECT *, min(_generation) OVER (PARTITION BY _key) AS _arrived FROM $rows SEMI JOIN several ON hash(_key) = _hash
    QUALIFY row_number() OVER (PARTITION BY _key, _version, _read_at ORDER BY _generation DESC) = 1
)
SELECT * FROM stated WHERE _state IN ('row', 'absent')
QUALIFY row_number() OVER (PARTITION BY _key ORDER BY _version DESC, _read_at DESC) = 1
UNION ALL SELECT *, _generation FROM $rows ANTI JOIN several ON hash(_key) = _hash WHERE _state IN ('row', 'absent');
