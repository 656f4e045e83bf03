-- Debezium's spellings, as cells. `v` is a JSON value. The kinds are those of `freshgraph.compiler.cells.Kind`.

CREATE MACRO as_cell(t, kind) AS struct_pack(text := CAST(t AS VARCHAR), kind := CAST(kind AS UTINYINT));

-- The JSON parser rounds a long fraction to a double, so it is first put in quotes behind a mark.
-- Strings are matched only so as to be stepped over; the empty mark that each one gains is taken off again.
CREATE MACRO with_exact_numbers(line) AS
    CASE WHEN NOT regexp_matches(line, '[:,\[]\s*-?(\d{8,}\.\d+|\d+\.\d{8,})([eE][+-]?\d+)?\s*[,}\]]') THEN line
         ELSE replace(regexp_replace(line,
             '((?:"(?:[^"\\]|\\.)*"[^"\d-]*)+)|(-?(?:\d{8,}\.\d+|\d+\.\d{8,})(?:[eE][+-]?\d+)?)',
             '\1"\\u0001#\2"', 'g'), '"\u0001#"', '') END;
CREATE MACRO is_number(v) AS ascii(v) BETWEEN ascii('-') AND ascii('9') OR starts_with(v, '"\u0001#');
CREATE MACRO is_string(v) AS starts_with(v, '"') AND NOT starts_with(v, '"\u0001#');
CREATE MACRO string_in(v) AS CASE WHEN contains(v, '\') THEN json_extract_string(v, '$') ELSE CAST(v AS VARCHAR)[2:-2] END;
CREATE MACRO bare(v) AS
    CASE WHEN NOT starts_with(v, '"') THEN CAST(v AS VARCHAR) WHEN starts_with(v, '"\u0001#') THEN CAST(v AS VARCHAR)[9:-2]
         ELSE string_in(v) END;
CREATE MACRO object_text(v) AS regexp_replace(json_normalize(v), '"\\u0001#([^"]*)"', '\1', 'g');

CREATE MACRO number_cell(n) AS
    CASE WHEN regexp_full_match(n, '-?\d+') THEN as_cell(n, 1)
         WHEN regexp_full_match(n, '-?\d+\.\d+') THEN as_cell(decimal_text(n), 2)
         WHEN regexp_full_match(n, '-?\d(\.\d+)?[eE][+-]?\d{1,3}') THEN as_cell(without_exponent(lower(n)), 2)
         ELSE as_cell(n, 0) END;

-- Java's BigInteger: big-endian two's complement, of any length.
CREATE MACRO unscaled_text(bytes) AS
    CASE WHEN octet_length(bytes) BETWEEN 1 AND 16
         THEN CAST(CAST(CAST(unhex(lpad(hex(bytes), 32, if(hex(bytes) >= '8', 'F', '0'))) AS BIT) AS HUGEINT) AS VARCHAR)
         WHEN octet_length(bytes) BETWEEN 17 AND 420
         THEN CAST(list_reduce(list_transform(string_split(CAST(CAST(bytes AS BIT) AS VARCHAR), ''),
                       lambda digit, nth: CAST(CAST(digit AS INTEGER) * if(nth = 1, -1, 1) AS BIGNUM)),
                   lambda total, digit: total + total + digit) AS VARCHAR) END;
CREATE MACRO scaled_cell(encoded, scale) AS
    list_transform(list_transform([TRY(from_base64(encoded))], lambda bytes: unscaled_text(bytes)), lambda n:
        CASE WHEN n IS NULL OR coalesce(abs(scale) > 1000, true) THEN as_cell('"' || encoded || '"', 0)
             ELSE as_cell(list_transform([regexp_extract(n, '^-') || shifted(ltrim(n, '-'), length(ltrim(n, '-')) - scale)],
                                         lambda digits: decimal_text(digits))[1], if(scale > 0, 2, 1)) END)[1];

-- With no schema to go by. A VariableScaleDecimal is the one encoding that explains itself.
CREATE MACRO plain_cell(v) AS
    CASE WHEN is_string(v) THEN as_cell(nullif(string_in(v), ''), 0)
         WHEN is_number(v) THEN list_transform([bare(v)], lambda spelt: number_cell(spelt))[1]
         WHEN CAST(v AS VARCHAR) IN ('true', 'false') THEN as_cell(v, 4)
         WHEN regexp_full_match(v, '\{"scale":-?\d{1,4},"value":"[A-Za-z0-9+/=]+"\}')
         THEN scaled_cell(json_extract_string(v, 'value'), CAST(json_extract_string(v, 'scale') AS INTEGER))
         WHEN CAST(v AS VARCHAR) <> 'null' THEN as_cell(object_text(v), 0)
         ELSE as_cell(NULL, 0) END;
CREATE MACRO list_cell(cells) AS as_cell(nullif(CAST(to_json(cells) AS VARCHAR), '[]'), 10);
CREATE MACRO members(v) AS json_extract(v, '$[*]');
CREATE MACRO untyped_cell(v) AS
    CASE WHEN starts_with(v, '[') THEN list_cell(list_transform(members(v), lambda member: plain_cell(member)))
         ELSE plain_cell(v) END;
-- "1234" is also the base64 of a quite different number. Left in its quotes, it fits no numeric datatype.
CREATE MACRO could_be_base64(v) AS regexp_full_match(v, '"\+?\d+([eE]\+?\d+)?"') AND strlen(v) % 4 = 2;

-- By the schema's type. A time out of range keeps its number for a text, and so fits no datatype.
CREATE MACRO micros_of(v, per_micro, micros) AS
    list_transform([TRY_CAST(bare(v) AS BIGINT)], lambda n:
        TRY((n // per_micro - CAST(n % per_micro < 0 AS INTEGER)) * micros))[1];
CREATE MACRO date_cell(v) AS
    as_cell(coalesce(CAST(CAST(calendar_time(TRY(make_timestamp(micros_of(v, 1, 86400000000)))) AS DATE) AS VARCHAR),
                     'day ' || bare(v) || ' of the epoch'), 5);
CREATE MACRO timestamp_cell(v, per_micro, micros) AS
    as_cell(coalesce(local_text(calendar_time(TRY(make_timestamp(micros_of(v, per_micro, micros))))),
                     '(' || bare(v) || ')'), 7);
CREATE MACRO time_cell(v, per_micro, micros) AS  -- MySQL's TIME is also a length of time
    list_transform([micros_of(v, per_micro, micros)], lambda n:
        as_cell(coalesce(CAST(to_microseconds(n) AS VARCHAR), bare(v)), if(n BETWEEN 0 AND 86399999999, 8, 0)))[1];
CREATE MACRO zoned_cell(v) AS
    as_cell(coalesce(instant_text(calendar_time(utc(TRY_CAST(bare(v) AS TIMESTAMPTZ)))), '(' || bare(v) || ')'), 6);
CREATE MACRO double_or_text(parsed, v) AS  -- a typed cell's text is written unescaped
    CASE WHEN parsed IS NULL THEN as_cell(nullif(bare(v), ''), 0) ELSE as_cell(double_text(parsed), 3) END;
CREATE MACRO double_cell(v) AS double_or_text(TRY_CAST(bare(v) AS DOUBLE), v);
CREATE MACRO float_cell(v) AS double_or_text(CAST(CAST(TRY_CAST(bare(v) AS FLOAT) AS VARCHAR) AS DOUBLE), v);
CREATE MACRO bytes_cell(v) AS
    list_transform([hex(TRY(from_base64(bare(v))))], lambda digits:
        CASE WHEN digits IS NULL THEN as_cell(bare(v), 0) ELSE as_cell(nullif(digits, ''), 9) END)[1];
CREATE MACRO bits_cell(v, width) AS  -- the bytes are little-endian, and high zeros may be left out
    list_transform([array_to_string(list_reverse(regexp_extract_all(
            CAST(TRY(CAST(from_base64(bare(v)) AS BIT)) AS VARCHAR), '.{8}')), '')], lambda bits:
        as_cell(CASE WHEN width IS NULL THEN bits ELSE right(repeat('0', width) || coalesce(bits, ''), width) END, 0))[1];
CREATE MACRO geometry_cell(v) AS
    as_cell(coalesce(TRY(st_astext(st_geomfromwkb(from_base64(json_extract_string(v, 'wkb'))))), object_text(v)), 0);
CREATE MACRO json_cell(v) AS
    list_transform([TRY(json(with_exact_numbers(bare(v))))], lambda parsed:
        CASE WHEN parsed IS NULL THEN as_cell(nullif(bare(v), ''), 0) ELSE untyped_cell(parsed) END)[1];

-- Log positions, as versions.
CREATE MACRO whole(t) AS TRY_CAST(t AS DECIMAL(22, 0));
CREATE MACRO as_version(n) AS CAST(n AS DECIMAL(38, 9));
CREATE MACRO billionths(n) AS as_version(CAST(n AS DECIMAL(26, 0)) * 0.000000001);
CREATE MACRO lsn_number(t) AS  -- ten bytes in hex
    CASE WHEN regexp_full_match(replace(t, ':', ''), '[0-9A-Fa-f]{1,20}')
         THEN CAST(CAST(unhex(lpad(replace(t, ':', ''), 32, '0')) AS BIT) AS HUGEINT) END;
CREATE MACRO lsn_version(n) AS as_version(CAST(n AS DECIMAL(26, 0)) * 0.01);
CREATE MACRO log_position(s) AS coalesce(
    -- Postgres. `sequence` ends in the position that the stream had reached.
    as_version(whole(s.lsn)),
    as_version(whole(regexp_extract(s.sequence, '(\d+)\D*$', 1))),
    -- MySQL and MariaDB
    CASE WHEN s.file <> '' OR s.snapshot IS DISTINCT FROM 'incremental' THEN
        as_version(coalesce(TRY_CAST(regexp_extract(s.file, '\d{1,10}$') AS HUGEINT), 0) * 1000000000000
                   + TRY_CAST(s.pos AS BIGINT))
            + billionths(coalesce(TRY_CAST(s.row AS INTEGER), 0)) END,
    -- SQL Server and Db2. Seven digits are left for how far the change lies before its commit, so a logarithm stands in.
    CASE WHEN s.commit_lsn IS NOT NULL THEN lsn_version(lsn_number(s.commit_lsn))
        - billionths(170000 * ln(1 + greatest(lsn_number(s.commit_lsn) - lsn_number(s.change_lsn), 0))) END,
    -- Oracle
    as_version(whole(s.commit_scn)) - billionths(least(greatest(whole(s.commit_scn) - whole(s.scn), 0), 999999999)),
    as_version(whole(s.scn)));
CREATE MACRO commit_time(ms) AS calendar_time(TRY(make_timestamp(nullif(TRY_CAST(ms AS BIGINT), 0) * 1000)));
