-- Functions of single values. One gives NULL for text that does not fit.

CREATE MACRO strip(t) AS trim(t, E' \t\r\n' || chr(160) || chr(8239));
CREATE MACRO is_blank(t) AS (t < '!' OR t >= chr(160)) AND regexp_full_match(t, '[ \t\r\n\x{A0}\x{202F}]*');

-- Canonical spellings of typed values.
CREATE MACRO decimal_text(t) AS  -- from plain digits with an optional sign and point
    CASE WHEN regexp_full_match(t, '-?(0\.[0-9]*[1-9]|[1-9][0-9]*(\.[0-9]*[1-9])?)') THEN t
         WHEN NOT regexp_matches(t, '[1-9]') THEN '0'
         WHEN t IS NOT NULL
         THEN concat(CASE WHEN starts_with(t, '-') THEN '-' END,
                     coalesce(nullif(ltrim(split_part(t, '.', 1), '+-0'), ''), '0'),
                     '.' || nullif(rtrim(split_part(t, '.', 2), '0'), '')) END;
CREATE MACRO without_zeros(t) AS  -- after a point; trimming is slow, so only where there is one
    CASE WHEN ends_with(t, '0') THEN rtrim(rtrim(t, '0'), '.') ELSE t END;
CREATE MACRO shifted(digits, point) AS
    CASE WHEN point <= 0 THEN '.' || repeat('0', -point) || digits
         ELSE left(rpad(digits, greatest(point, length(digits))::INT, '0'), point) || '.' || substr(digits, point + 1) END;
CREATE MACRO without_exponent(t) AS  -- from one digit before the point, as in -1.5e-07
    list_transform([concat(regexp_extract(t, '^-'), shifted(regexp_replace(t, '^-|\.|e.*', '', 'g'),
                                                           TRY_CAST(split_part(t, 'e', 2) AS INTEGER) + 1))],
        lambda digits: CASE WHEN contains(t, 'e') THEN decimal_text(digits) END)[1];
CREATE MACRO double_text(x) AS
    CASE WHEN isnan(x) THEN 'NaN'
         WHEN isinf(x) THEN CASE WHEN x > 0 THEN 'INF' ELSE '-INF' END
         WHEN x = trunc(x) AND abs(x) < 1e18 THEN CAST(CAST(x AS BIGINT) AS VARCHAR)
         ELSE CAST(x AS VARCHAR) END;
CREATE MACRO scientific_text(t) AS  -- XSD's canonical double, 1.5E0, from `double_text`
    CASE WHEN t IN ('NaN', 'INF', '-INF') THEN t WHEN t = '0' THEN '0.0E0' ELSE list_transform(
        [regexp_replace(t, '^-|\.|e.*', '', 'g')], lambda digits: concat(
            regexp_extract(t, '^-'), ltrim(digits, '0')[1], '.', coalesce(nullif(trim(digits, '0')[2:], ''), '0'), 'E',
            length(regexp_extract(t, '\d+')) - 1 - length(regexp_extract(digits, '^0*'))
                + coalesce(TRY_CAST(split_part(t, 'e', 2) AS INTEGER), 0)))[1] END;
CREATE MACRO local_text(ts) AS replace(CAST(ts AS VARCHAR), ' ', 'T');
CREATE MACRO instant_text(ts) AS local_text(ts) || 'Z';

-- Times are TIMESTAMPs in UTC.
CREATE MACRO utc(zoned) AS make_timestamp(epoch_us(zoned));
CREATE MACRO from_zone(ts, zone) AS utc(timezone(zone, ts));
CREATE MACRO to_zone(ts, zone) AS timezone(zone, timezone('UTC', ts));
CREATE MACRO calendar_time(ts) AS
    list_filter([ts], lambda time: time >= TIMESTAMP '0001-01-01' AND time < TIMESTAMP '10000-01-01')[1];
CREATE MACRO unless_empty(t) AS list_filter([t], lambda text: text <> '')[1];  -- nullif would bind t twice
CREATE MACRO seconds_of(ts) AS
    CAST(CAST(epoch_us(ts) AS DECIMAL(24, 0)) * 0.000001 AS DECIMAL(38, 9));
CREATE MACRO time_of(term) AS TRY_CAST(term[2 : instr(term, 'Z') - 1] AS TIMESTAMP);  -- of an xsd:dateTime of ours
CREATE MACRO from_epoch(t, micros) AS
    TRY(make_timestamp(CAST(CAST(t AS DECIMAL(26, 6)) * micros AS BIGINT)));
CREATE MACRO parse_time(t, formats) AS try_strptime(t, formats);
CREATE MACRO has_offset(t) AS  -- the year comes first and in full: a cast takes 25/04/26 for the year 25
    regexp_matches(t, '(?i)^\d{4}.*:\d\d(\.\d+)? ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$');
CREATE MACRO parse_offset_time(t) AS
    utc(TRY_CAST(regexp_replace(regexp_replace(upper(t), ' ?(Z|UTC|GMT|[+-][0-9:]+)$', '\1'),
                                '^(\S+[T ]\d?\d:\d\d)([Z+UG-])', '\1:00\2')
                 .regexp_replace('(UTC|GMT)$', 'Z') AS TIMESTAMPTZ));
-- Only spellings that can mean one thing: 03/04/2026 is not among them.
CREATE MACRO parse_local_time(t) AS
    CASE WHEN regexp_full_match(t, '\d{4}[-/]\d\d?[-/]\d\d?([T ]\d\d?:\d\d(:\d\d(\.\d+)?)?)?')
         THEN TRY_CAST(t AS TIMESTAMP)
         WHEN regexp_full_match(t, '\d{8}') THEN try_strptime(t, '%Y%m%d')
         ELSE list_transform(
             [regexp_extract(t.replace(chr(160), ' ').replace(chr(8239), ' '),
                             '^(.*?)(?:,? +(?:at )?(\d\d?:\d\d.*))?$', ['date', 'clock'])],
             lambda part: CASE WHEN regexp_matches(part.date, '\d{4}') THEN
                 try_strptime(regexp_replace(part.date, '(\d)(?:st|nd|rd|th)\b', '\1'),
                              ['%d.%m.%Y', '%d. %m. %Y', '%Y.%m.%d', '%Y-%m-%d', '%Y/%m/%d', '%d %b %Y', '%d %B %Y',
                               '%d-%b-%Y', '%d/%b/%Y', '%b %d, %Y', '%B %d, %Y', '%b %d %Y', '%B %d %Y',
                               '%a, %d %b %Y', '%A, %d %B %Y', '%A, %B %d, %Y'])
                 + (try_strptime(if(part.clock = '', '0:00', part.clock),
                                 ['%H:%M', '%H:%M:%S', '%H:%M:%S.%f', '%I:%M %p', '%I:%M:%S %p', '%I:%M%p'])
                    - TIMESTAMP '1900-01-01') END)[1] END;

-- The inside of an N-Quads literal. No character that any tool takes for a line end is left bare.
CREATE MACRO escaped(t) AS
    CASE WHEN NOT regexp_matches(t, '[\x00-\x1f"\\\x7f\x{85}\x{2028}\x{2029}]') THEN t
         WHEN contains(t, chr(0)) THEN NULL
         ELSE list_reduce(
             list_distinct(regexp_extract_all(t, '[\x01-\x08\x0b\x0c\x0e-\x1f\x7f\x{85}\x{2028}\x{2029}]')),
             lambda done, c: replace(done, c, printf('\u%04X', unicode(c))),
             t.replace('\', '\\').replace('"', '\"').replace(chr(10), '\n').replace(chr(13), '\r')
              .replace(chr(9), '\t')) END;

-- Percent-encode each character outside the regular expression class `keep`.
CREATE MACRO percent_encoded(t, keep) AS
    array_to_string(list_transform(regexp_extract_all(t, '(?s)[' || keep || ']+|.'),
        lambda run: CASE WHEN regexp_matches(run, '[' || keep || ']') THEN run ELSE url_encode(run) END), '');

CREATE MACRO fingerprint(t) AS left(md5(t), 24);

-- A set's terms, one to a line. One member that does not fit spoils the whole.
CREATE MACRO set_text(terms) AS
    list_transform([list_sort(terms)], lambda members: CASE WHEN list_count(members) = len(members) THEN coalesce(
        list_aggregate(list_filter(members, lambda term, nth: term <> '' AND (nth = 1 OR term <> members[nth - 1])),
                       'string_agg', chr(10)), '') END)[1];
CREATE MACRO members_in(terms) AS CASE WHEN terms = '' THEN 0 ELSE len(string_split(terms, chr(10))) END;

-- Reading terms back from a store.
CREATE MACRO unescaped(t) AS
    CASE WHEN NOT contains(t, '\') THEN t
         ELSE array_to_string(list_transform(regexp_extract_all(t, '(?s)[^\\]+|\\u[0-9A-Fa-f]{4}|\\.'), lambda piece:
             CASE WHEN starts_with(piece, '\') THEN coalesce(TRY(json_extract_string('"' || piece || '"', '$')), piece)
                  ELSE piece END), '') END;
CREATE MACRO number_text(t) AS CASE WHEN regexp_full_match(t, '[+-]?(\d+\.?\d*|\.\d+)') THEN decimal_text(t) END;
CREATE MACRO amount_of(t, unit) AS coalesce(TRY_CAST(regexp_extract(t, '([\d.]+)' || unit, 1) AS DECIMAL(28, 9)), 0);
CREATE MACRO duration_text(t) AS
    CASE WHEN regexp_full_match(t, '-?P[\d.YMDTHS]+') THEN concat_ws(' ', 'duration', regexp_matches(t, '^-.*[1-9]'),
        12 * amount_of(t, 'Y') + amount_of(split_part(t, 'T', 1), 'M'),
        86400 * amount_of(t, 'D') + 3600 * amount_of(t, 'H') + 60 * amount_of(split_part(t, 'T', 2), 'M')
            + amount_of(t, 'S')) END;
CREATE MACRO readable_key(key) AS coalesce(TRY(url_decode(key)), key);
CREATE MACRO shown(terms) AS  -- for a sentence
    left(coalesce(nullif(regexp_replace(terms, '\^\^<[^>]*>', '', 'g').replace(chr(10), ', '), ''), 'no value'), 200);
CREATE MACRO nearly_equal(a, b) AS  -- of typed literals: to the millisecond, or to 14 digits
    starts_with(a, '"') AND ends_with(a, '>') AND (
        regexp_extract(a, '^.*:\d\d(\.\d{1,3})?').rtrim('0.') = nullif(regexp_extract(b, '^.*:\d\d(\.\d{1,3})?').rtrim('0.'), '')
        OR abs(TRY_CAST(split_part(a, '"', 2) AS DOUBLE) - TRY_CAST(split_part(b, '"', 2) AS DOUBLE))
           < 1e-14 * greatest(abs(TRY_CAST(split_part(a, '"', 2) AS DOUBLE)), 1));
CREATE MACRO united_text(sets) AS set_text(string_split(array_to_string(sets, chr(10)), chr(10)));
