-- ranked: the claims on which policy has anything to say, with their standing. The least wins. Numbers are
-- alike whatever their datatype.
SELECT c.*, p.* EXCLUDE (predicate, precedence),
       (coalesce(list_position(precedence, source), if(source IN $inferred, 1001, 1000)), -epoch_us(since), source, _key) AS standing,
       CASE WHEN ends_with(value, '>') THEN regexp_replace(value, $numeric, '', 'g') ELSE value END AS alike
FROM claims AS c LEFT JOIN policies AS p USING (predicate)
WHERE objects <> '' AND (entity IN (FROM disputed) OR replayed);

-- present: how each such field stands now. `basis` changes when the values to choose from do, and `offered` is when
-- the last of them came. Where only jumps are asked about, that is the winner's value alone.
WITH current AS (
    SELECT *, min(standing[1]) OVER field AS best, min(since) OVER (PARTITION BY entity, predicate, objects) AS came,
           most IS NULL OR flags OR objects = arg_min(objects, standing) OVER field AS on_offer
    FROM ranked WHERE until IS NULL WINDOW field AS (PARTITION BY entity, predicate)
)
SELECT entity, predicate, arg_min(struct_pack(objects, value, source, _key), standing) AS winner,
       min(alike) = max(alike) AS agreed, max(standing[1]) > min(standing[1]) AS has_rank,
       min(alike) FILTER (standing[1] = best) = max(alike) FILTER (standing[1] = best) AS best_agree,
       bool_or(is_set) AND NOT coalesce(any_value(chooses), false) AS united,
       list(value) AS every_value, list(objects) AS every_object, list(objects) FILTER (on_offer) AS on_offer,
       max(came) FILTER (on_offer) AS offered, max(since) AS _at
FROM current GROUP BY entity, predicate;

-- moments: for fields whose past matters, what would win at each time that a claim changed or a steward chose.
WITH choices AS (
    FROM picks SEMI JOIN (FROM policies WHERE replayed) USING (predicate)
    SEMI JOIN woven_live USING (entity, source, _key)
), times AS (
    SELECT entity, predicate, unnest([since, until]) AS _at FROM ranked WHERE replayed
    UNION SELECT entity, predicate, _at FROM choices
)
SELECT t.entity, t.predicate, t._at, false AS forced, coalesce(arg_min(objects, standing), '') AS objects,
       coalesce(arg_min(value, standing), '') AS value, coalesce(min(alike) = max(alike), true) AS agreed,
       coalesce(arg_min(days, standing), 1) AS days
FROM (FROM times WHERE _at IS NOT NULL) AS t LEFT JOIN ranked AS r
     ON t.entity = r.entity AND t.predicate = r.predicate AND since <= t._at AND t._at < coalesce(until, 'infinity')
GROUP BY ALL
UNION ALL
SELECT entity, predicate, _at, true, objects, value, true, 1 FROM choices;

-- replayed: the value that is left standing, in the sources' time. A move is measured from the start of its day.
SELECT entity, predicate, list_reduce(steps, lambda kept, step: list_transform(
    [CASE WHEN step.day > kept.day THEN coalesce(kept.number, kept.base) ELSE coalesce(kept.base, kept.number) END],
    lambda base: CASE
        WHEN step.forced OR step.value = '' THEN struct_update(step, base := coalesce(step.number, base))
        WHEN flags AND NOT step.agreed AND kept.value <> ''
        THEN struct_update(kept, day := step.day, base := base, jumped := false)
        WHEN step.value <> kept.value AND abs(step.number - base) > (1 + 1e-9) * most * step.days * abs(base)
        THEN struct_update(kept, day := step.day, base := base, jumped := true)
        ELSE struct_update(step, base := base) END)[1]) AS kept
FROM (
    SELECT entity, predicate, list(struct_pack(
               day := CAST(_at AS DATE), forced, objects, value, agreed, days, jumped := false,
               number := TRY_CAST(split_part(value, '"', 2) AS DOUBLE), base := CAST(NULL AS DOUBLE))
           ORDER BY _at, forced DESC) AS steps
    FROM moments GROUP BY ALL
) JOIN policies USING (predicate);

-- chosen: each such field's value, why it won, and whether a steward is needed.
WITH judged AS (
    SELECT entity, predicate, n.* EXCLUDE (entity, predicate), r.kept, s AS pick,
           CASE WHEN $explain OR s.id IS NOT NULL OR p.replayed
                THEN coalesce(fingerprint(array_to_string(list_sort(list_distinct(on_offer)), chr(13))), '') END AS facts, CASE
        WHEN s.kind = 'verify' AND p.protects THEN 'verified'
        WHEN s.basis = facts AND coalesce(n.offered <= s._at, true) THEN 'picked'
        WHEN n.agreed IS NULL THEN NULL
        WHEN p.flags AND NOT n.agreed THEN 'conflict'
        WHEN r.kept.jumped THEN 'jump'
        WHEN n.agreed THEN 'agreed'
        WHEN n.united THEN 'united'
        WHEN n.has_rank AND n.best_agree THEN 'precedence'
        ELSE 'most_recent' END AS reason
    FROM present AS n FULL JOIN picks AS s USING (entity, predicate) LEFT JOIN replayed AS r USING (entity, predicate)
    LEFT JOIN policies AS p USING (predicate)
)
SELECT entity, predicate, reason, facts AS basis, _at, winner,
       CASE WHEN reason IN ('verified', 'picked') THEN pick.id END AS decision,
       unnest(CASE WHEN reason IN ('verified', 'picked') THEN struct_pack(value := pick.value, objects := pick.objects)
                   WHEN reason IN ('conflict', 'jump') THEN struct_pack(value := kept.value, objects := kept.objects)
                   WHEN reason = 'united' THEN struct_pack(value := united_text(every_value), objects := united_text(every_object))
                   ELSE struct_pack(value := winner.value, objects := winner.objects) END)
FROM judged WHERE reason IS NOT NULL;

-- fields: every field's value. Most have one claim, and no policy that could refuse it.
SELECT entity, predicate, value FROM chosen
UNION ALL
SELECT entity, predicate, value FROM claims ANTI JOIN disputed USING (entity)
ANTI JOIN (FROM policies WHERE replayed) USING (predicate);

-- questions: conflicts and jumps as reviews, each filed under the record that would win.
WITH claimed AS (
    SELECT entity, predicate,
           list(struct_pack(record := source || '/' || _key, values := string_split(value, chr(10)), since := instant_text(since))
                ORDER BY standing) AS claims
    FROM ranked SEMI JOIN (FROM chosen WHERE reason IN ('conflict', 'jump')) USING (entity, predicate)
    WHERE until IS NULL GROUP BY ALL
)
SELECT fingerprint(concat_ws(chr(10), reason, winner.source, winner._key, predicate, basis)) AS id, reason AS kind,
       winner.source AS source, winner._key AS _key, field AS col,
       CASE reason WHEN 'conflict' THEN concat('The sources disagree on ', field, ', so the graph keeps ', shown(value), '.')
                   ELSE concat(field, ' would move too fast from ', shown(value), ', which the graph keeps.') END
           || concat(' Approving takes ', shown(winner.value), ', from ', winner.source, '.') AS cause,
       CAST(json_object('predicate', predicate, 'published', string_split(value, chr(10)), 'claims', claims,
                        'records', list_transform(claims, lambda claim: claim.record), 'basis', basis,
                        'at', instant_text(_at), 'approve', winner.objects, 'reject', objects) AS VARCHAR) AS detail
FROM chosen JOIN claimed USING (entity, predicate) JOIN policies USING (predicate);
