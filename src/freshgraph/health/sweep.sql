-- summary: each count, with a few of the keys that alert, or failing those of the others.
SELECT kind, count(*) AS records, count(*) FILTER (alerting) AS alerting, count(*) FILTER (store_slip) AS store_side,
       list_transform(coalesce(min(_key, 5) FILTER (alerting), min(_key, 5)), lambda key: readable_key(key)) AS samples
FROM findings GROUP BY kind;

-- gone: the condition on a review of drift that this sweep no longer finds.
kind IN ('different', 'missing_in_source') AND (detail ->> 'target') = $target AND id NOT IN (SELECT id FROM findings);

-- opened: drift that is news. A rejected review is not raised again while both values stay the same.
SELECT id, kind, 'open' AS status, _key, _place AS place, _row AS row,
       CASE WHEN side = 'store' THEN 'The store differs from the ledger. Approving writes the record to it again.'
            WHEN kind = 'different' THEN 'The source has other values than the graph. Approving takes the source''s.'
            ELSE 'The record is no longer in the source. Approving withdraws it; its history stays.' END AS cause,
       CAST(json_object('target', $target, 'side', side, 'differences', differences) AS VARCHAR) AS detail
FROM findings
WHERE kind IN ('different', 'missing_in_source') AND id NOT IN (SELECT id FROM $reviews WHERE status IN ('open', 'rejected'));
