-- current: the facts of entities.
SELECT entity AS subject, predicate, unnest(string_split(value, chr(10))) AS object FROM ($fields) WHERE value <> '';

-- links: each relationship with facts of its own that is claimed now.
SELECT entity AS subject, predicate, unnest(string_split(value, chr(10))) AS object, source, _key, link, about
FROM claims WHERE link IS NOT NULL AND until IS NULL AND value <> '';

-- with_nodes: those facts, and a node for each such relationship that policy lets stand.
WITH facts AS MATERIALIZED (SELECT DISTINCT * FROM ($current)), lines AS (
    SELECT $node AS node, unnest(string_split(about, chr(10)) || [$from || ' ' || subject, $to || ' ' || object]) AS line
    FROM ($links) SEMI JOIN facts USING (subject, predicate, object)
)
FROM facts UNION ALL SELECT DISTINCT node, split_part(line, ' ', 1), line[instr(line, ' ') + 1 :] FROM lines;

-- quads: with each record's entity, and where retired ids lead.
SELECT 'current' AS part, $current AS graph, * FROM ($facts)
UNION ALL SELECT 'meta', $meta, $record, $specialization, entity FROM woven_records WHERE $existed
UNION ALL SELECT 'meta', $meta, own, $same_as, entity FROM woven WHERE own <> entity AND $has_existed;
