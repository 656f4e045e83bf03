-- Cells that hold JSON, and the cells inside them.

CREATE MACRO json_of_member(m) AS
    CASE WHEN m.text IS NULL THEN 'null'
         WHEN m.kind IN (1, 2, 3, 4) AND json_valid(m.text) OR starts_with(m.text, '{') AND json_valid(m.text) THEN m.text
         ELSE CAST(to_json(m.text) AS VARCHAR) END;
CREATE MACRO text_of_cell(c) AS  -- a list's is JSON
    CASE WHEN c.kind <> 10 THEN c.text WHEN c.text IS NOT NULL THEN '[' || array_to_string(list_transform(
        from_json(c.text, '[{"text": "VARCHAR", "kind": "UTINYINT"}]'), lambda member: json_of_member(member)), ',') || ']' END;

-- DuckDB would round a long number, so it travels as text that starts with U+0001.
CREATE MACRO with_marked_numbers(j) AS
    CASE WHEN NOT regexp_matches(j, '[\d.]{16}') THEN j ELSE array_to_string(list_transform(
        regexp_extract_all(j, '(?s)"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*|.'),
        lambda token: if(regexp_full_match(token, '-?[\d.]{16,}'), '"\u0001' || token || '"', token)), '') END;

CREATE MACRO member_of_json(j) AS
    CASE WHEN j IS NULL OR j = 'null' THEN {'text': NULL::VARCHAR, 'kind': 0::UTINYINT}
         WHEN j IN ('true', 'false') THEN {'text': j, 'kind': 4}
         WHEN regexp_full_match(j, '-?\d+|"\\u0001-?\d+"') THEN {'text': regexp_extract(j, '^(?:"\\u0001)?(-?\d+)', 1), 'kind': 1}
         WHEN regexp_full_match(j, '-?[\d.]+|"\\u0001-?[\d.]+"')
         THEN {'text': decimal_text(regexp_extract(j, '^(?:"\\u0001)?(-?[\d.]+)', 1)), 'kind': 2}
         WHEN regexp_matches(j, '^[\d-]') THEN {'text': without_exponent(lower(j)), 'kind': 2}
         WHEN starts_with(j, '"') THEN {'text': nullif(json_extract_string(j, '$'), ''), 'kind': 0}
         ELSE {'text': regexp_replace(j, '"\\u0001(-?[\d.]+)"', '\1', 'g'), 'kind': 0} END;
CREATE MACRO members_of_json(j) AS
    list_transform(if(starts_with(j, '['), CAST(json_extract(j, '$[*]') AS VARCHAR[]), list_filter([j], lambda one: one <> 'null')),
                   lambda inner_json: member_of_json(inner_json));
CREATE MACRO cell_of_json(j) AS
    CASE WHEN starts_with(j, '[') THEN {'text': nullif(CAST(to_json(members_of_json(j)) AS VARCHAR), '[]'), 'kind': 10::UTINYINT}
         ELSE member_of_json(j) END;
