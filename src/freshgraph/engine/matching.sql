-- The functions that matching needs.
-- A macro repeats its argument wherever it names it, so a costly one is bound once by a lambda.

-- Normalisers. Each gives NULL for a value that must link nothing, and tries the commonest spelling first.
CREATE MACRO is_placeholder(t) AS regexp_full_match(t,
    '(?i)[ !-/:-@\[-`{-~\x{2010}-\x{2015}\x{2026}]*|[(\[<]?(#?n[/.]?a\.?|n a|nan|nil|null|\\n|none|unknown|undefined|'
    || 'unspecified|missing|blank|empty|tb[acd]|xxx+|no (data|name|value)|'
    || 'not (available|applicable|known|provided|set|specified)|#(name\?|ref!|value!|div/0!))[)\]>]?');
CREATE MACRO as_exact(t) AS  -- trimming is slow, so only where an end may need it
    CASE WHEN t >= '!' AND t < '~' AND NOT (ends_with(t, ' ') OR ends_with(t, chr(9)) OR ends_with(t, chr(10))
              OR ends_with(t, chr(13)) OR ends_with(t, chr(160)) OR ends_with(t, chr(8239))) THEN t
         WHEN t IS NOT NULL THEN unless_empty(strip(t)) END;
CREATE MACRO folded(t) AS
    trim(regexp_replace(regexp_replace(lower(nfc_normalize(t)), '[\x{AD}\x{200B}\x{FEFF}]', '', 'g'),
                        '[\pZ\p{Cc}]+', ' ', 'g'));
CREATE MACRO as_text(t) AS
    CASE WHEN regexp_full_match(t, '[!-~]+( [!-~]+)*') THEN CASE WHEN NOT is_placeholder(t) THEN lower(t) END
         ELSE list_filter([folded(t)], lambda clean: NOT is_placeholder(clean))[1] END;

CREATE MACRO is_nobodys_email(t) AS regexp_full_match(t,
    '(?i)((do[._-]?not|no)[._-]?(reply|e?mail)|none|null|unknown|n/a|tbd)@.*|.*@(none|unknown|noemail)\.[a-z]+|'
    || 'test@test\.com|na@na\.com');
CREATE MACRO as_email(t) AS
    CASE WHEN regexp_full_match(t, '[\w.+-]+@[\w-]+(\.[\w-]+)+')
         THEN CASE WHEN NOT is_nobodys_email(t) THEN lower(t) END
         ELSE list_filter(
             [regexp_extract(folded(t),
                 '^(?:.*<|mailto:|["''])?([^ <>@,;:"]+@[\pL\pN_-]+(?:\.[\pL\pN_-]+)+)[>"''.,;]?$', 1)],
             lambda address: address <> '' AND NOT is_nobodys_email(address))[1] END;

-- Hosts where the mailbox or the path names the owner. acme.github.io names its own, and so is kept.
CREATE MACRO is_shared_host(t) AS regexp_full_match(t,
    '(gmail|googlemail|icloud|me|mac|msn|ymail|rocketmail|protonmail|mail|email|qq|163|126|naver|fastmail|hey|zohomail|'
    || 'tutanota|rediffmail|btinternet|github|gitlab|medium|wordpress|blogspot|tinyurl|wellfound|none|unknown)\.com|'
    || '(yahoo|hotmail|outlook|live|aol|gmx|yandex)\.(com|net|(com?\.)?[a-z]{2})|'
    || '([a-z]+\.)?(linkedin|facebook|fb|twitter|x|instagram|youtube|tiktok|pinterest|crunchbase|yelp|xing)\.com|'
    || '([a-z]+\.)?wikipedia\.org|(sites|docs|drive|maps|play|plus)\.google\.com|(apps|itunes)\.apple\.com|'
    || '(comcast|verizon|att|sbcglobal|bellsouth|cox|charter|earthlink)\.net|(proton|pm|about|t|wa)\.me|'
    || '(web|t-online|freenet|posteo)\.de|(orange|free|wanadoo|sfr)\.fr|laposte\.net|libero\.it|mail\.ru|'
    || 'bit\.ly|goo\.gl|t\.co|youtu\.be|linktr\.ee|angel\.co');
CREATE MACRO own_host(t) AS list_filter([t], lambda host: host <> '' AND NOT is_shared_host(host))[1];
CREATE MACRO as_domain(t) AS
    CASE WHEN regexp_full_match(t, '[a-z0-9-]{2,}\.[a-z]{2,}') THEN CASE WHEN NOT is_shared_host(t) THEN t END
         ELSE own_host(
             CASE WHEN regexp_full_match(t, 'https?://www\.[a-z0-9-]+(\.[a-z]{2,})+(/.*)?')
                  THEN split_part(t, '/', 3)[5:]
                  WHEN regexp_full_match(t, 'https?://[a-z0-9-]+\.[a-z]{2,}(/.*)?') THEN split_part(t, '/', 3)
                  WHEN regexp_full_match(t, 'www\.[a-z0-9-]+(\.[a-z]{2,})+') THEN t[5:]
                  WHEN regexp_full_match(t, '[\w.+-]+@[a-z0-9-]+\.[a-z]{2,}') THEN split_part(t, '@', 2)
                  ELSE regexp_extract(folded(t),
                      '^(?:[^<]*<)?(?:(?:[a-z][a-z0-9+.-]*:)?//)?(?:[^/?#@ ]*@)?(?:www\d?\.)?'
                      || '((?:[\pL\pN_-]+\.)+\pL[\pL\pN-]+)\.?(?::\d*)?(?:[/?#>].*)?$', 1) END) END;

-- No country is known, so the national number is all that +44 20 7946 0958 and 020 7946 0958 can share.
CREATE MACRO phone_digits(t) AS
    CASE WHEN regexp_full_match(t, '\+?\d+') THEN t
         WHEN regexp_full_match(t, '\+?[\d ()-]+')
         THEN t.replace(' ', '').replace('-', '').replace('(', '').replace(')', '')
         ELSE regexp_replace(t, '(?is)(\d)[^\pL\d]*(?:ext|x|#|[,;]).*|[^\d+]', '\1', 'g') END;
CREATE MACRO without_country(t) AS  -- calling codes have one, two or three digits, and none starts another
    CASE WHEN regexp_matches(t, '^\+[17]') THEN t[3:]
         WHEN regexp_matches(t, '^\+(2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58])') THEN t[4:]
         ELSE t[5:] END;
CREATE MACRO national_number(t) AS
    CASE WHEN starts_with(t, '+') THEN without_country(t)
         WHEN starts_with(t, '00') THEN without_country('+' || t[3:]) ELSE t END;
CREATE MACRO any_phone(t) AS
    list_transform(list_transform([phone_digits(t)], lambda digits: national_number(digits)), lambda national:
        CASE WHEN regexp_full_match(national, '0*1?(1+|2+|3+|4+|5+|6+|7+|8+|9+|\d0+|234567(8(90?)?)?|9876543210?)')
             THEN NULL
             WHEN regexp_full_match(national, '[2-9]\d{6,13}') THEN national
             WHEN regexp_full_match(national, '1[2-9]\d{9}') THEN national[2:]
             WHEN regexp_full_match(national, '0*[1-9]\d{6,13}') THEN ltrim(national, '0') END)[1];
CREATE MACRO as_phone(t) AS  -- a dummy ends in a doubled digit, 90 or 10, and so takes the long way
    CASE WHEN regexp_full_match(t,
             '(\+1)?[2-9]\d{7}(0[1-9]|1[2-9]|2[^2\D]|3[^3\D]|4[^4\D]|5[^5\D]|6[^6\D]|7[^7\D]|8[^8\D]|9[1-8])')
         THEN t[-10:] ELSE any_phone(t) END;

CREATE MACRO unaccented(t) AS
    strip_accents(t).replace('ß', 'ss').replace('æ', 'ae').replace('œ', 'oe').translate('øłđı', 'oldi');
CREATE MACRO as_company_name(t) AS
    list_filter([unaccented(as_text(t))
        -- What registers and listings append: (The), (Class A), /DE/.
        .regexp_replace('\((the|(class|series) [a-z])\)|, the$| ?[/\\] ?([a-z]{2}|new)[/\\]$| [/\\]([a-z]{2}|new)$',
                        ' ', 'g')
        .regexp_replace('\b(inc|corp|co|company|ltd|plc)\.? ?/ ?([a-z]{2}|new)$', '\1')
        .regexp_replace('\.com\b', ' com', 'g')
        .regexp_replace('\.([a-z]{2}|\d)', ' \1', 'g')
        .regexp_replace('[.''’`´]', '', 'g')
        .regexp_replace('&amp;|&| \+ ', ' and ', 'g')
        .regexp_replace('[^\pL\pM\pN]+', ' ', 'g').trim()
        .regexp_replace('^the ', '')
        .regexp_replace('( (and )?(inc|incorporated|corp|corporation|co|cos|company|companies|cie|ltd|limited|'
            || '(public (limited|ltd)|limited liability) (co|company)|limited partnership|l ?l ?[cp]|l ?p|p ?l ?c|pllc|ulc|'
            || 'gmbh|mbh|ag|kg|kgaa|ug|se|s ?a|sas|sarl|s ?p ?a|srl|sl|[bn] ?v|ab|a s|asa|aps|oyj?|pty|pte|pvt|'
            || 'ltda|kk|sdn|bhd|de cv|sp z o ?o|sro))+$', '')],
        lambda name: name <> '')[1];

-- Comparing normalised values.
CREATE MACRO words_of(t) AS
    CASE WHEN regexp_full_match(t, '[a-z0-9]+((, |: |[ -])[a-z0-9]+)*')
         THEN string_split(t.replace(',', '').replace(':', '').replace('-', ' '), ' ')
         ELSE regexp_extract_all(t, '[\pL\pM\pN]+') END;
CREATE MACRO members_of(t) AS string_split(t, chr(10));
CREATE MACRO jaccard_of(a, b) AS
    list_transform([{'x': a, 'y': b}], lambda lists:
        len(list_intersect(lists.x, lists.y)) / greatest(list_unique(lists.x || lists.y), 1))[1];
CREATE MACRO character_similarity(a, b) AS jaro_winkler_similarity(a, b);
CREATE MACRO word_similarity(a, b) AS CASE WHEN a = b THEN 1 ELSE jaccard_of(words_of(a), words_of(b)) END;
CREATE MACRO member_overlap(a, b) AS
    len(list_intersect(members_of(a), members_of(b))) / least(len(members_of(a)), len(members_of(b)));

-- II, 2, 02, 2nd and two are one numeral. The V of "John V. Smith" is none, nor is an escape such as &#233;.
CREATE MACRO spelt_numeral(word) AS coalesce(
    list_position(['i', 'ii', 'iii', 'iv', 'v', 'vi', 'vii', 'viii', 'ix', 'x', 'xi', 'xii', 'xiii', 'xiv', 'xv', 'xvi',
                   'xvii', 'xviii', 'xix', 'xx', 'xxi', 'xxii', 'xxiii', 'xxiv', 'xxv', 'xxvi', 'xxvii', 'xxviii',
                   'xxix', 'xxx'], word),
    list_position(['one', 'two', 'three', 'four', 'five', 'six', 'seven', 'eight', 'nine', 'ten'], word),
    list_position(['first', 'second', 'third', 'fourth', 'fifth', 'sixth', 'seventh', 'eighth', 'ninth', 'tenth'],
                  word));
CREATE MACRO numerals_of(t) AS
    list_sort(list_filter(list_transform(regexp_extract_all(lower(t), '&#\d+;|\d+|[ivx]\. |[\pL\pM]+'), lambda word:
        CASE WHEN word >= '0' AND word < ':' THEN ltrim(word, '0') ELSE CAST(spelt_numeral(word) AS VARCHAR) END),
        lambda numeral: numeral IS NOT NULL));
CREATE MACRO numerals_differ(a, b) AS
    CASE WHEN a <> b AND (contains(a, ' ') OR contains(b, ' ')) THEN numerals_of(a) <> numerals_of(b) ELSE false END;

-- Keys to block on, as lists of hashes. A slip in one part of a value leaves the keys of the other parts whole.
CREATE MACRO end_keys(t) AS
    [hash(left(t, 4), 1), hash(left(t, 8), 2), hash(left(t, 14), 3), hash(right(t, 5), 4), hash(right(t, 10), 5),
     hash(replace(t, ' ', ''), 6)];
CREATE MACRO word_keys(t, alone) AS  -- the first `alone` words, each pair of neighbours, and all in any order
    list_transform([words_of(t)[:16]], lambda words:
        list_transform(words[:alone], lambda word: hash(word))
        || list_transform(words[2:], lambda word, place: hash(least(word, words[place]), greatest(word, words[place])))
        || [hash(list_sort(words))])[1];
CREATE MACRO rare_word_keys(t) AS  -- a short value's words, and of a long one those that look like codes
    list_transform([words_of(t)[:32]], lambda words: list_transform(
        list_filter(words, lambda word: strlen(word) > 2 AND (len(words) <= 4 OR regexp_matches(word, '\d'))),
        lambda word: hash(word)))[1];
CREATE MACRO member_keys(t) AS list_transform(members_of(t), lambda member: hash(member));
CREATE MACRO bucket_keys(x, reach) AS  -- two grids, half a step apart: numbers within reach share a cell of one
    [hash(floor(x / (2 * reach)), 0), hash(floor(x / (2 * reach) + 0.5), 1)];
CREATE MACRO salted_keys(keys, salt) AS list_transform(keys, lambda key: hash(key, salt));
CREATE MACRO crossed_keys(these, those) AS
    flatten(list_transform(those, lambda other: list_transform(these, lambda key: hash(key, other))));

-- Learned rules: how far two values agree, from 0 to 1.
CREATE MACRO edit_similarity(a, b) AS  -- edit distance is slow, so only where a quick measure leaves hope
    CASE WHEN greatest(strlen(a), strlen(b)) > 200 OR jaro_similarity(a, b) < 0.7 THEN 0
         WHEN strlen(a) = strlen(b) AND strlen(a) <= 12 THEN 1 - damerau_levenshtein(a, b) / strlen(a)
         WHEN strlen(a) > 30 AND jaro_similarity(a, b) < 0.8 THEN 0
         ELSE 1 - levenshtein(a, b) / greatest(strlen(a), strlen(b)) END;
CREATE MACRO pieces_of(t) AS
    list_filter(string_split(t.replace(',', ' ').replace('.', ' ').replace(':', ' ').replace('-', ' ').replace('(', ' ')
                              .replace(')', ' ').replace(chr(10), ' '), ' '), lambda piece: piece <> '');
CREATE MACRO initials_in(these, those) AS  -- the j of "j smith" stands for the john of "john smith"
    len(list_intersect(list_filter(these, lambda word: word BETWEEN 'a' AND 'z' AND strlen(word) = 1),
                       list_transform(those, lambda word: word[1])));
CREATE MACRO unshared(these, those) AS list_filter(these, lambda word: NOT list_contains(those, word));
CREATE MACRO share_of(shared, these, those) AS  -- the cosine, but three words or more cut from a longer text are close
    greatest(shared / sqrt(these * those), CASE WHEN shared >= greatest(3, least(these, those)) THEN 0.7 END);
CREATE MACRO shared_words(a, b) AS
    list_transform([{'x': a, 'y': b}], lambda lists:
        CASE WHEN NOT list_has_any(lists.x, lists.y) THEN 0
             ELSE list_transform([{'x': unshared(lists.x, lists.y), 'y': unshared(lists.y, lists.x)}], lambda rest: share_of(
                 least(len(lists.x) - len(rest.x), len(lists.y) - len(rest.y))
                 + 0.75 * least(initials_in(rest.x, rest.y) + initials_in(rest.y, rest.x), len(rest.x), len(rest.y)),
                 len(lists.x), len(lists.y)))[1] END)[1];
CREATE MACRO text_agreement(a, b) AS
    CASE WHEN a = b THEN 1
         WHEN a <> b THEN least(0.99, greatest(edit_similarity(a, b),
             CASE WHEN contains(a, ' ') OR contains(b, ' ') OR contains(a, chr(10)) OR contains(b, chr(10))
                  THEN shared_words(pieces_of(a), pieces_of(b)) ELSE 0 END)) END;
-- The addresses of one firm, or the domains of one country, all end alike.
CREATE MACRO address_agreement(a, b, mark) AS
    CASE WHEN a = b THEN 1 WHEN a <> b THEN 0.9 * edit_similarity(split_part(a, mark, 1), split_part(b, mark, 1)) END;
CREATE MACRO code_agreement(a, b) AS CASE WHEN a = b THEN 1 WHEN a <> b THEN edit_similarity(a, b) END;
CREATE MACRO number_agreement(a, b) AS
    CASE WHEN a = b THEN 1
         WHEN a <> b THEN least(0.99, greatest(0, 1 - 3 * abs(a - b) / greatest(abs(a), abs(b)))) END;
CREATE MACRO time_agreement(a, b) AS  -- a level each for about 5 minutes, an hour, a day and a month
    CASE WHEN a = b THEN 1 WHEN a <> b THEN
        CASE WHEN abs(a - b) <= 300 THEN 0.9 WHEN abs(a - b) <= 3600 THEN 0.75 WHEN abs(a - b) <= 86400 THEN 0.55
             WHEN abs(a - b) <= 31 * 86400 THEN 0.35 ELSE 0 END END;

-- One value may leave out a number that the other gives, but they may not give different ones.
CREATE MACRO numerals_clash(a, b) AS
    CASE WHEN a <> b AND contains(a, ' ') AND contains(b, ' ') AND regexp_matches(a, '\pL') AND regexp_matches(a, '\d')
              AND regexp_matches(b, '\d')
         THEN list_transform([{'x': numerals_of(a), 'y': numerals_of(b)}], lambda lists:
                  NOT (list_has_all(lists.x, lists.y) OR list_has_all(lists.y, lists.x)))[1]
         ELSE false END;
-- Fund II and Fund III: the same words, and a Roman numeral that is not the same.
CREATE MACRO without_numerals(t) AS list_filter(words_of(t), lambda word: word >= ':' AND spelt_numeral(word) IS NULL);
CREATE MACRO are_in_series(a, b) AS
    CASE WHEN a <> b AND regexp_matches(a || '|' || b, ' [ivx]+\b') AND numerals_differ(a, b)
         THEN jaccard_of(without_numerals(a), without_numerals(b)) >= 0.6 ELSE false END;
