-- The events of one key and version are a sequence, in order of place and row. It is stored in slots of `_read_at` a
-- microsecond apart. When it changes it is stored again in the same slots, where the later generation counts.

-- truncates: the batch's, and the stored ones as they were last read.
WITH own AS (SELECT $offset + _version AS _version, coalesce(_at, $read_at) AS _at, _place, _row, true AS _own FROM truncating)
FROM own UNION ALL
(SELECT _version, _at, _place, _row, false FROM $stored AS stored ANTI JOIN own USING (_version, _place)
 QUALIFY $in_files OR _read_at = max(_read_at) OVER (PARTITION BY _version, _place));

-- new_truncates: those to store.
SELECT _version, $read_at AS _read_at, _at, _place, _row, CAST($generation AS BIGINT) AS _generation
FROM (FROM truncates WHERE _own) AS own ANTI JOIN $stored AS stored USING (_version, _place, _row);

-- own_events: the batch's. In a net change, a delete beside a row is half of an update.
SELECT _key, $offset + _version AS _version, _at, _op AS _state, _place, _row, $cells, true AS _own, false AS _implied
FROM good WHERE NOT ($net AND _op = 'absent' AND _key IN (SELECT _key FROM good WHERE _op = 'row'));

-- with_truncates: also an absence at the first truncate after each row, be the row stored or new.
WITH rows AS (
    SELECT _key, _version, _place, _row, true AS _arriving FROM own_events WHERE _state = 'row'
    UNION ALL SELECT _key, _version, _place, _row, false FROM known WHERE _state = 'row' AND _repair IS NOT TRUE
    UNION ALL SELECT _key, _version, NULL, NULL, false FROM known WHERE _state = 'row' AND _repair
), following AS (
    SELECT _key, _arriving, t._version
    FROM rows AS r ASOF JOIN (SELECT DISTINCT _version FROM truncates) AS t ON r._version < t._version
), ended AS (
    SELECT _key, t.* FROM following JOIN truncates AS t USING (_version) WHERE _arriving OR _own
    UNION
    SELECT _key, t.* FROM rows AS r JOIN truncates AS t USING (_version)
    WHERE (r._place, r._row) < (t._place, t._row) AND r._place IS NOT NULL
      AND (_arriving OR _own AND r._place <> t._place)
)
FROM own_events UNION ALL BY NAME
SELECT *, 'absent' AS _state, true AS _implied FROM ended
WHERE NOT ($net AND (_key, _version) IN (SELECT (_key, _version) FROM own_events));

-- tied: each key and version that has several events, or is stored already. All others need no sorting.
SELECT _key, _version FROM events GROUP BY ALL HAVING count(*) > 1
UNION SELECT _key, _version FROM known SEMI JOIN events USING (_key, _version);

-- held_slots: what is stored for those.
SELECT *, md5($content) AS _content, _generation IN ($later_reads) AS _from_later_read
FROM known SEMI JOIN tied USING (_key, _version)
QUALIFY row_number() OVER (PARTITION BY _key, _version, _read_at ORDER BY _generation DESC) = 1;

-- sequences: the stored events and the batch's together. Of two reads of one place the later one counts,
-- and a repair stays above them all.
WITH arriving AS (SELECT *, md5($content) AS _content FROM events SEMI JOIN tied USING (_key, _version)),
stored AS (FROM held_slots WHERE _repair IS NOT TRUE AND _state IN ('row', 'absent')),
slots AS (
    SELECT _key, _version, min(_at) FILTER (_repair IS NOT TRUE) AS _first_at, bool_or(_from_later_read) AS _overtaken,
           coalesce(min(_read_at) FILTER (_repair IS NOT TRUE), min(_read_at) - INTERVAL 1 SECOND) AS _first_slot
    FROM held_slots GROUP BY ALL
), merged AS (
    SELECT * EXCLUDE (_read_at, _generation, _repair, _from_later_read, _first_at, _overtaken, _first_slot), true AS _stored
    FROM stored JOIN slots USING (_key, _version)
    WHERE _overtaken OR (_key, _version, _place) NOT IN (SELECT (_key, _version, _place) FROM arriving WHERE _own)
    UNION ALL BY NAME
    SELECT arriving.*, false AS _stored FROM arriving LEFT JOIN slots USING (_key, _version)
    WHERE _overtaken IS NOT TRUE OR $in_files OR (_key, _version, _place) NOT IN (SELECT (_key, _version, _place) FROM stored)
), single AS (
    FROM merged QUALIFY row_number() OVER (PARTITION BY _key, _version, _place, _row ORDER BY _stored DESC, _state DESC) = 1
)
SELECT _key, _version, coalesce(_at, _first_at) AS _at, _state, _place, _row, $cells, _content,
       coalesce(_first_slot, $read_at)
           + to_microseconds(row_number() OVER (PARTITION BY _key, _version ORDER BY _place, _row) - 1) AS _read_at,
       NOT _stored AND NOT _implied AS _arriving
FROM single LEFT JOIN slots USING (_key, _version);

-- offered: the statements to store. A slot that a shorter sequence leaves over is voided by a state that says nothing.
WITH stored AS (FROM held_slots WHERE _repair IS NOT TRUE AND _state IN ('row', 'absent')),
changed AS (
    SELECT DISTINCT _key, _version FROM sequences AS s FULL JOIN stored AS h USING (_key, _version, _read_at)
    WHERE (s._state, s._content, s._place) IS DISTINCT FROM (h._state, h._content, h._place) OR $in_files AND s._row <> h._row
), statements AS (
    SELECT _key, _version, $read_at AS _read_at, _at, _state, _place, _row, $cells, NOT _implied AS _new
    FROM events ANTI JOIN tied USING (_key, _version)
    UNION ALL BY NAME
    SELECT * EXCLUDE (_content, _arriving),
           _arriving AND (_key, _version, _state, _content) NOT IN (SELECT (_key, _version, _state, _content) FROM stored) AS _new
    FROM sequences SEMI JOIN changed USING (_key, _version)
    UNION ALL BY NAME
    SELECT _key, _version, _read_at, _at, 'kept' AS _state, false AS _new
    FROM stored ANTI JOIN sequences USING (_key, _version, _read_at)
)
SELECT g.* REPLACE (
           -- An event that outranks a repair, or an earlier era, is not dated before it, or history would end there.
           greatest(coalesce(g._at, $read_at), h._earlier_era_at,
                    CASE WHEN g._version > h._repaired THEN h._repaired_at END) AS _at),
       CAST($generation AS BIGINT) AS _generation, coalesce(g._version < h._newest, false) AS _stale,
       h._key IS NOT NULL AND (_stale OR g._at < $horizon OR g._version <= h._newest_archivable
                               OR h._oldest_recent < h._newest_archivable) AS _reaches_back
FROM statements AS g LEFT JOIN ($heads) AS h ON g._key = h._key;
