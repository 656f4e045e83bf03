-- What matching needs, and SQL engines spell differently.
-- A macro repeats its argument wherever it names it, so a costly one is bound once by a lambda.

-- Normalisers. Each gives NULL for a value that must link nothing, and tries the commonest spelling first.
CREATE MACRO is_placeholder(t) AS regexp_full_match(t,
    '(?i)[ !-/:-@\[-`{-~\x{2010}-\x{2015}\x{2026}]*|[(\[<]?(#?n[/.]?a\.?|n a|nan|nil|null|\\n|none|unknown|undefined|'
    || 'unspecified|missing|blank|empty|tb[acd]|xxx+|no (data|name|value)|'
    || 'not (available|applicable|known|provided|set|specified)|#(name\?|ref!|value!|div/0!))[)\]>]?');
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
    CASE WHEN regexp_full_match(t, '[\w.+-]+@[\w-]+(\.[\w-]+)+') THEN CASE WHEN NOT is_nobodys_email(t) THEN lower(t) END
         ELSE list_filter(
             [regexp_extract(folded(t), '^(?:.*<|mailto:|["''])?([^ <>@,;:"]+@[\pL\pN_-]+(?:\.[\pL\pN_-]+)+)[>"''.,;]?$', 1)],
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
                  ELSE regexp_extract(folded(t), '^(?:[^<]*<)?(?:(?:[a-z][a-z0-9+.-]*:)?//)?(?:[^/?#@ ]*@)?(?:www\d?\.)?'
                      || '((?:[\pL\pN_-]+\.)+\pL[\pL\pN-]+)\.?(?::\d*)?(?:[/?#>].*)?$', 1) END) END;

-- No country is known, so the national number is all that +44 20 7946 0958 and 020 7946 0958 can share.
CREATE MACRO phone_digits(t) AS
    CASE WHEN regexp_full_match(t, '\+?\d+') THEN t
         WHEN regexp_full_match(t, '\+?[\d ()-]+') THEN t.replace(' ', '').replace('-', '').replace('(', '').replace(')', '')
         ELSE regexp_replace(t, '(?is)(\d)[^\pL\d]*(?:ext|x|#|[,;]).*|[^\d+]', '\1', 'g') END;
CREATE MACRO without_country(t) AS  -- calling codes have one, two or three digits, and none starts another
    CASE WHEN regexp_matches(t, '^\+[17]') THEN t[3:]
         WHEN regexp_matches(t, '^\+(2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58])') THEN t[4:]
         ELSE t[5:] END;
CREATE MACRO national_number(t) AS
    CASE WHEN starts_with(t, '+') THEN without_country(t)
         WHEN starts_with(t, '00') THEN without_country('+' || t[3:]) ELSE t END;
CREATE MACRO as_phone(t) AS
    list_transform(list_transform([phone_digits(t)], lambda digits: national_number(digits)), lambda national:
        CASE WHEN regexp_full_match(national, '0*1?(1+|2+|3+|4+|5+|6+|7+|8+|9+|\d0+|234567(8(90?)?)?|9876543210?)') THEN NULL
             WHEN regexp_full_match(national, '[2-9]\d{6,13}') THEN national
             WHEN regexp_full_match(national, '1[2-9]\d{9}') THEN national[2:]
             WHEN regexp_full_match(national, '0*[1-9]\d{6,13}') THEN ltrim(national, '0') END)[1];

CREATE MACRO unaccented(t) AS
    strip_accents(t).replace('ß', 'ss').replace('æ', 'ae').replace('œ', 'oe').translate('øłđı', 'oldi');
CREATE MACRO as_company_name(t) AS
    list_filter([unaccented(as_text(t))
        -- What registers and listings append: (The), (Class A), /DE/.
        .regexp_replace('\((the|(class|series) [a-z])\)|, the$| ?[/\\] ?([a-z]{2}|new)[/\\]$| [/\\]([a-z]{2}|new)$', ' ', 'g')
        .regexp_replace('\b(inc|corp|co|ltd|plc)\.? ?/ ?([a-z]{2}|new)$', '\1')
        .regexp_replace('\.com\b', ' com', 'g')
        .regexp_replace('\.([a-z]{2}|\d)', ' \1', 'g')
        .regexp_replace('[.''’`´]', '', 'g')
        .regexp_replace('&amp;|&| \+ ', ' and ', 'g')
        .regexp_replace('[^\pL\pM\pN]+', ' ', 'g').trim()
        .regexp_replace('^the ', '')
        .regexp_replace('( (and )?(inc|incorporated|corp|corporation|co|cos|company|companies|cie|ltd|limited|'
            || '(public limited|limited liability) company|limited partnership|l ?l ?[cp]|l ?p|p ?l ?c|pllc|ulc|gmbh|mbh|ag|'
            || 'kg|kgaa|ug|se|s ?a|sas|sarl|s ?p ?a|srl|sl|[bn] ?v|ab|a s|asa|aps|oyj?|pty|pte|pvt|ltda|kk|sdn|bhd|'
            || 'de cv|sp z o ?o|sro))+$', '')],
        lambda name: name <> '')[1];

-- Comparing normalised values.
CREATE MACRO words_of(t) AS regexp_extract_all(t, '[\pL\pM\pN]+');
CREATE MACRO members_of(t) AS string_split(t, chr(10));
CREATE MACRO jaccard_of(a, b) AS
    list_transform([{'x': a, 'y': b}], lambda lists:
        len(list_intersect(lists.x, lists.y)) / greatest(list_unique(lists.x || lists.y), 1))[1];
CREATE MACRO character_similarity(a, b) AS jaro_winkler_similarity(a, b);
CREATE MACRO word_similarity(a, b) AS CASE WHEN a = b THEN 1 ELSE jaccard_of(words_of(a), words_of(b)) END;
CREATE MACRO member_overlap(a, b) AS
    len(list_intersect(members_of(a), members_of(b))) / least(len(members_of(a)), len(members_of(b)));

-- II, 2, 02, 2nd and two are one numeral. The V of "John V. Smith" is none.
CREATE MACRO spelt_numeral(word) AS coalesce(
    list_position(['i', 'ii', 'iii', 'iv', 'v', 'vi', 'vii', 'viii', 'ix', 'x', 'xi', 'xii', 'xiii', 'xiv', 'xv', 'xvi',
                   'xvii', 'xviii', 'xix', 'xx', 'xxi', 'xxii', 'xxiii', 'xxiv', 'xxv', 'xxvi', 'xxvii', 'xxviii',
                   'xxix', 'xxx'], word),
    list_position(['one', 'two', 'three', 'four', 'five', 'six', 'seven', 'eight', 'nine', 'ten'], word),
    list_position(['first', 'second', 'third', 'fourth', 'fifth', 'sixth', 'seventh', 'eighth', 'ninth', 'tenth'], word));
CREATE MACRO numerals_of(t) AS
    list_sort(list_filter(list_transform(regexp_extract_all(lower(t), '\d+|[ivx]\. |[\pL\pM]+'), lambda word:
        CASE WHEN word < ':' THEN ltrim(word, '0') ELSE CAST(spelt_numeral(word) AS VARCHAR) END),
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
CREATE MACRO member_keys(t) AS list_transform(members_of(t), lambda member: hash(member));
CREATE MACRO bucket_keys(x, reach) AS  -- two grids, half a step apart: numbers within reach share a cell of one
    [hash(floor(x / (2 * reach)), 0), hash(floor(x / (2 * reach) + 0.5), 1)];
CREATE MACRO salted_keys(keys, salt) AS list_transform(keys, lambda key: hash(key, salt));
CREATE MACRO crossed_keys(these, those) AS
    flatten(list_transform(those, lambda other: list_transform(these, lambda key: hash(key, other))));
