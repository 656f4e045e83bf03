-- revisions: the versions at which a record's facts change, each with whole values.
-- A cell that does not fit is NULL and so takes the value before it, even from an earlier read of the same version.
-- A later read of a version replaces the earlier one, but a repair leaves it in history, and so does a log's event
-- of another time.
-- `_gone` is '' for a live record, or else the kind of delete.
WITH several AS MATERIALIZED (SELECT _key FROM $terms GROUP BY _key HAVING count(*) > 1 OR bool_or($signal <> '')),
stated AS (
    SELECT * FROM $terms SEMI JOIN several USING (_key)
    QUALIFY row_number() OVER (PARTITION BY _key, _version, _read_at ORDER BY _generation DESC) = 1
), filled AS (
    SELECT _key, _version, _read_at, _at, _state, _retired, $filled
    FROM stated WHERE _state IN ('row', 'absent')
    WINDOW so_far AS (PARTITION BY _key ORDER BY _version, _read_at ROWS UNBOUNDED PRECEDING)
    QUALIFY lead(_version) OVER so_far IS DISTINCT FROM _version OR lead(_repair) OVER so_far
         OR $is_log AND lead(_at) OVER so_far <> _at
), changes AS (
    SELECT *, _gone = '' AS _live, CAST(_at AS DATE) AS _day, row_number() OVER in_order AS _nth FROM ($judged)
    WINDOW in_order AS (PARTITION BY _key ORDER BY _version, _read_at)
    QUALIFY $facts IS DISTINCT FROM lag($facts, 1, $before_all) OVER in_order
)
SELECT _key, _day, _live, _gone, $columns, CASE WHEN _live THEN '' ELSE instant_text(_at) END AS _ended, _nth, _at,
       _nth = max(_nth) OVER (PARTITION BY _key, _day) AS _ends_day,
       _nth = max(_nth) OVER (PARTITION BY _key) AS _latest
FROM changes
UNION ALL
-- A key's only statement needs no sorting, and that is every key of a first load.
SELECT _key, CAST(_at AS DATE), true, '', $unfilled, '', 1, _at, true, true
FROM $terms ANTI JOIN several USING (_key) WHERE _state = 'row';

-- signalled: with each version's kind of delete. A row that is purged after its delete keeps that kind.
SELECT *, coalesce(_said, nullif(last_value(_said IGNORE NULLS) OVER so_far, ''),
                   if(_retired AND lag(_said) OVER so_far IS NOT NULL, 'ceased', $kind)) AS _gone
FROM (SELECT *, CASE WHEN _state = 'row' THEN $signal ELSE nullif($signal, '') END AS _said FROM filled)
WINDOW so_far AS (PARTITION BY _key ORDER BY _version, _read_at ROWS UNBOUNDED PRECEDING)
QUALIFY count(_said) OVER so_far > 0;

-- unsignalled: the same where every delete is an absence, and a plain end.
SELECT *, if(_state = 'row', '', 'ceased') AS _gone FROM filled;

-- spread: one quad for each object in each of a row's columns of objects.
SELECT graph, subject, predicate, unnest(string_split(objects, chr(10))) AS object
FROM (SELECT $graph AS graph, $subject AS subject, unnest([$predicates]) AS predicate, unnest([$objects]) AS objects
      FROM $rows)
WHERE objects <> '';

-- day_counts: how the number of records in each dated graph changes.
SELECT _day, CAST(sum(records) AS BIGINT) AS records
FROM (SELECT _day, 1 AS records FROM new_dated UNION ALL SELECT _day, -1 FROM old_dated) GROUP BY _day;

-- days: of the days touched, those whose graph holds anything.
SELECT _day FROM ($counts) SEMI JOIN day_counts USING (_day) GROUP BY _day HAVING sum(records) > 0;

-- difference: the quads to add and to remove. A store may keep two close values as one, so a survivor is added again.
WITH removed AS MATERIALIZED (FROM $old ANTI JOIN $new USING (part, graph, subject, predicate, object)),
beside_removed AS MATERIALIZED (FROM $new SEMI JOIN removed USING (subject, predicate, graph)),
survivors AS MATERIALIZED (FROM beside_removed SEMI JOIN $old USING (part, graph, subject, predicate, object))
SELECT true AS added, * FROM $new ANTI JOIN $old USING (part, graph, subject, predicate, object)
UNION ALL SELECT false, * FROM removed
UNION ALL SELECT true, * FROM survivors AS n SEMI JOIN removed AS r
    ON n.graph = r.graph AND n.subject = r.subject AND n.predicate = r.predicate AND nearly_equal(n.object, r.object);
