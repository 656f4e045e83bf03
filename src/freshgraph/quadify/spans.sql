-- spans: from one record's revisions, each value with the time from which it held, and until which.
-- A revision speaks from its start on, in place of all earlier ones. A record's only revision needs no sorting.
WITH timed AS NOT MATERIALIZED (
    SELECT _key, _nth, _latest AND _nth = 1 AS _only, $end AS _to,
           CASE WHEN _live THEN $start WHEN _gone = 'error' THEN '-infinity' ELSE least(_at, _to) END AS _from,
           CASE WHEN _live AND coalesce(_from < _to, true) THEN [$values] END AS _values
    FROM $revisions
), standing AS (
    SELECT *, coalesce(min(_from) OVER later, 'infinity') AS _next FROM timed WHERE NOT _only
    WINDOW later AS (PARTITION BY _key ORDER BY _nth DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
    QUALIFY _from < _next
), steps AS (
    SELECT *, lag(_values) OVER (PARTITION BY _key ORDER BY since) AS _before FROM (
        SELECT _key, _from AS since, _values FROM standing
        UNION ALL SELECT _key, _to, NULL FROM standing WHERE _values IS NOT NULL AND _to < _next)
), changes AS (
    FROM (SELECT _key, since, unnest($slots) AS slot, unnest(_values) AS value, unnest(_before) AS was FROM steps)
    WHERE coalesce(value, '') <> coalesce(was, '')
)
FROM (
    SELECT _key, slot, value, since, lead(since) OVER (PARTITION BY _key, slot ORDER BY since) AS until FROM changes
    UNION ALL SELECT _key, unnest($slots), unnest(_values), _from, _to FROM timed WHERE _only
) WHERE value <> '';
