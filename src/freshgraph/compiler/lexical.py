"""SQL that reads a cell as a datatype. Each function gives the canonical text, or NULL if the cell does not fit.

A spelling that could mean two things never fits: the mapping settles it, so no reading flips between files.
"""

import re
from dataclasses import dataclass

from freshgraph.compiler.cells import Kind
from freshgraph.engine.sql import Sql, joined, sql

# RFC 3987's ucschar, less the direction marks that it forbids and the two that some tools take for line ends.
_UCS = r"\x{A0}-\x{200D}\x{2010}-\x{2027}\x{202F}-\x{D7FF}\x{F900}-\x{FDCF}\x{FDF0}-\x{FFEF}" + "".join(
    rf"\x{{{plane:X}0000}}-\x{{{plane:X}FFFD}}" for plane in range(1, 14)
)
_UNRESERVED = r"A-Za-z0-9._~\-"
_EPOCH_MICROS = {"epoch_seconds": 1_000_000, "epoch_millis": 1000, "epoch_micros": 1}
# The day of serial 0, and the first serial that is right: spreadsheets count a 29 February 1900.
_SERIALS = {"spreadsheet": ("1899-12-30", 61), "spreadsheet_1904": ("1904-01-01", 1)}
# With the words that spreadsheets in other languages write to CSV.
_TRUE = ("true", "t", "yes", "y", "1", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar")
_FALSE = ("false", "f", "no", "n", "0", "falsch", "faux", "falso", "onwaar")
# Full-width digits and signs, the typographic minus and apostrophe, and narrow or no-break spaces.
_TYPESET = "".join(map(chr, range(0xFF10, 0xFF1A))) + "\uff0b\uff0c\uff0d\uff0e\u2212\u2019\u00a0\u2009\u202f"
_TYPED = "0123456789+,-.-'   "


@dataclass(frozen=True)
class Value:
    """A cell, and how its source spells things."""

    cell: Sql
    timezone: str = "UTC"
    decimal_mark: str | None = None
    formats: tuple[str, ...] = ()
    plain_only: bool = False
    """Take the rarer spellings for misfits. Their SQL takes far longer to plan than a small batch takes to run."""

    def rare(self, reading: Sql) -> Sql:
        return Sql("NULL") if self.plain_only else reading

    @property
    def text(self) -> Sql:
        return Sql(f"{self.cell}.text")

    @property
    def stripped(self) -> Sql:
        return sql("strip($text)", text=self.text)

    def is_kind(self, *kinds: Kind) -> Sql:
        return Sql(f"{self.cell}.kind IN ({joined(str(int(kind)) for kind in kinds)})")

    def sql(self, template: str, /, **values: object) -> Sql:
        return sql(template, text=self.text, stripped=self.stripped, zone=self.timezone, **values)


def iri_safe(value: Value) -> Sql:
    """The R2RML rule: everything but unreserved and non-ASCII characters is percent-encoded."""
    return value.sql(
        "CASE WHEN $integer THEN $text WHEN strlen($text) = length($text) THEN url_encode($text)"
        " ELSE percent_encoded($text, $keep) END",
        integer=value.is_kind(Kind.INTEGER),
        keep=_UNRESERVED + _UCS,
    )


def iri(value: Value) -> Sql:
    """An absolute IRI, with the characters that one cannot hold percent-encoded."""
    lone_percent = "%($|[^0-9A-Fa-f]|.$|.[^0-9A-Fa-f])"
    rare = value.sql(
        "CASE WHEN regexp_full_match($stripped, $whole) THEN $stripped"
        " ELSE unless_empty(regexp_extract(percent_encoded("
        "   CASE WHEN regexp_matches($text, $lone_percent) THEN replace($stripped, '%', '%25') ELSE $stripped END,"
        "   $keep), $anchored)) END",
        whole=_iri_pattern(_UNRESERVED + _UCS),
        anchored=f"^{_iri_pattern(_UNRESERVED + _UCS)}$",
        lone_percent=lone_percent,
        keep=_UNRESERVED + _UCS + "!$&'()*+,;=:@/?#%",
    )
    template = "CASE WHEN regexp_full_match($text, $plain) THEN $text ELSE $rare END"
    return value.sql(template, plain=_iri_pattern(_UNRESERVED), rare=value.rare(rare))


def is_iri(text: Sql, *, ascii_only: bool = False) -> Sql:
    """Whether it is an absolute IRI as it stands."""
    return sql("regexp_full_match($text, $iri)", text=text, iri=_iri_pattern(_UNRESERVED + _UCS * (not ascii_only)))


def _iri_pattern(unreserved: str) -> str:
    def run(extra: str) -> str:
        return rf"(?:[{unreserved}!$&'()*+,;={extra}]|%[0-9A-Fa-f]{{2}})"

    authority = rf"//(?:{run(':')}*@)?{run('')}*(?::\d*)?(?:/{run(':@/')}*)?"
    path = rf"/?{run(':@')}{run(':@/')}*"
    # A scheme of one letter is a Windows drive.
    return rf"[A-Za-z][A-Za-z0-9+.-]+:(?:{authority}|{path})(?:\?{run(':@/?')}*)?(?:#{run(':@/?')}*)?"


def _plain_number(value: Value) -> Sql:
    """Text with `.` for its decimal mark and nothing between the thousands."""
    # Accounts write -5 as (5) or 5-.
    text = value.sql(
        r"regexp_replace(translate($stripped, $typeset, $typed), '^\(([\d.,'' ]+)\)$$|^([\d.,'' ]+)-$$', '-\1\2')",
        typeset=_TYPESET,
        typed=_TYPED,
    )
    mark, other = (",", ".") if value.decimal_mark == "," else (".", ",")
    groups = f"[ '{other}]"
    reading = sql(
        "CASE WHEN regexp_full_match(spelt, $grouped) AND NOT ($unsettled AND regexp_full_match(spelt, $two_ways))"
        " THEN replace(regexp_replace(spelt, $groups, '', 'g'), $mark, '.')"
        " WHEN NOT contains(spelt, $other) THEN replace(spelt, $mark, '.') END",
        grouped=rf"[+-]?[1-9]\d{{0,2}}(( \d{{3}})+|('\d{{3}})+|([{other}]\d{{3}})+)([{mark}]\d+)?",
        unsettled=value.decimal_mark is None,
        two_ways=r"[+-]?\d+,\d+",
        groups=groups,
        mark=mark,
        other=other,
    )
    return value.sql(
        "CASE WHEN $is_text THEN $read ELSE $text END",
        is_text=value.is_kind(Kind.TEXT),
        read=_let("spelt", text, reading),
    )


def _let(name: str, value: Sql, body: str) -> Sql:
    """Work out `value` once, however often `body` names it."""
    return Sql(f"list_transform([{value}], lambda {name}: {body})[1]")


def decimal(value: Value) -> Sql:
    # In text, an exponent must not stand for digits: 2.6E+12 is what a spreadsheet left of a number.
    rare = sql(
        r"CASE WHEN regexp_full_match(n, '[+-]?(\d+\.?\d*|\.\d+)') THEN decimal_text(n)"
        r" WHEN regexp_full_match(n, '-?\d(\.\d+)?[eE][+-]?\d{1,3}') AND ($double OR"
        r"   TRY_CAST(regexp_extract(n, '[+-]?\d+$$') AS INTEGER) < length(regexp_extract(n, '\.\d+')))"
        " THEN without_exponent(lower(n)) END",
        double=value.is_kind(Kind.DOUBLE),
    )
    return value.sql(
        "CASE WHEN $exact THEN $text WHEN $point AND regexp_full_match($text, $plain) THEN decimal_text($text)"
        " ELSE $rare END",
        exact=value.is_kind(Kind.INTEGER, Kind.DECIMAL),
        point=value.decimal_mark != ",",
        plain=r"-?\d+(\.\d+)?",
        rare=value.rare(_let("n", _plain_number(value), rare)),
    )


def integer(value: Value) -> Sql:
    rare = value.sql(
        r"CASE WHEN $unsettled AND regexp_full_match($number, '[+-]?[1-9]\d?\d?\.000') THEN NULL"
        r" ELSE unless_empty(regexp_extract($decimal, '^-?\d+$$')) END",
        unsettled=value.decimal_mark is None,
        number=_plain_number(value),
        decimal=decimal(value),
    )
    return value.sql(
        "CASE WHEN $exact OR regexp_full_match($text, '0|-?[1-9][0-9]*') THEN $text ELSE $rare END",
        exact=value.is_kind(Kind.INTEGER),
        rare=value.rare(rare),
    )


def double(value: Value) -> Sql:
    rare = (
        r"CASE WHEN regexp_full_match(n, '(?i)[+-]?inf(inity)?|nan')"
        r" OR regexp_full_match(n, '[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?') AND isfinite(TRY_CAST(n AS DOUBLE))"
        " THEN double_text(TRY_CAST(n AS DOUBLE)) END"
    )
    return value.sql(
        "CASE WHEN $exact THEN $text WHEN $point AND regexp_full_match($text, $plain)"
        " THEN double_text(TRY_CAST($text AS DOUBLE)) ELSE $rare END",
        exact=value.is_kind(Kind.DOUBLE),
        point=value.decimal_mark != ",",
        plain=r"-?\d{1,30}(\.\d+)?",
        rare=value.rare(_let("n", _plain_number(value), rare)),
    )


def boolean(value: Value) -> Sql:
    return value.sql(
        "CASE WHEN $exact OR $text IN ('true', 'false') THEN $text"
        " WHEN lower($stripped) IN $true THEN 'true' WHEN lower($stripped) IN $false THEN 'false' END",
        true=_TRUE,
        false=_FALSE,
        exact=value.is_kind(Kind.BOOLEAN),
    )


def _time(value: Value, from_instant: str, from_local: str) -> Sql:
    """A TIMESTAMP, through one of two templates as the cell does or does not carry a zone."""

    def instant(parsed: Sql) -> Sql:
        return value.sql(from_instant, time=parsed)

    def local(parsed: Sql) -> Sql:
        return value.sql(from_local, time=parsed)

    def by_format(spelling: str) -> Sql:
        if spelling in _SERIALS:
            return local(_serial(value, *_SERIALS[spelling]))
        if spelling == "epoch_days":
            return local(value.sql("from_epoch($stripped, 86400000000)"))
        if spelling == "epoch_nanos":
            # By way of text, since the number has too many digits for `from_epoch`.
            micros = value.sql("CAST(TRY_CAST($stripped AS HUGEINT) // 1000 AS VARCHAR)")
            return instant(Sql(f"from_epoch({micros}, 1)"))
        if spelling in _EPOCH_MICROS:
            return instant(value.sql("from_epoch($stripped, $micros)", micros=_EPOCH_MICROS[spelling]))
        parsed = value.sql("parse_time($stripped, $spelling)", spelling=spelling)
        return instant(Sql(f"utc({parsed})")) if "%z" in spelling else local(parsed)

    cast = value.sql("TRY_CAST($text AS TIMESTAMP)")
    if value.formats:
        # %Y also takes the 27 of 5/18/27, as the year 27.
        spelt = _let("t", Sql(f"coalesce({joined(map(by_format, value.formats))})"), "if(year(t) > 999, t, NULL)")
    else:
        spelt = _let(
            "s",
            value.stripped,
            f"CASE WHEN has_offset(s) THEN {instant(Sql('parse_offset_time(s)'))}"
            f" ELSE {local(Sql('parse_local_time(s)'))} END",
        )
    clock = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?"
    return value.sql(
        "CASE WHEN $is_instant OR $iso AND regexp_full_match($text, $iso_instant) THEN $instant"
        " WHEN $is_local OR $iso AND regexp_full_match($text, $iso_local) THEN $local ELSE $spelt END",
        # An ISO date is read beside any format, but for one that it could be taken for.
        iso=not any(re.match(r"%-?[Yy].?%-?d", spelling) for spelling in value.formats),
        is_instant=value.is_kind(Kind.INSTANT),
        iso_instant=clock + "Z",
        instant=instant(cast),
        is_local=value.is_kind(Kind.LOCAL, Kind.DATE),
        iso_local=clock + r"|\d{4}-\d\d-\d\d",
        local=local(cast),
        spelt=spelt if value.formats else value.rare(spelt),
    )


def _serial(value: Value, zero: str, first: int) -> Sql:
    """To the second, since the fraction of a day is rounded. 45,356 is no day in 1900."""
    return value.sql(
        "list_transform([TRY_CAST(replace($stripped, ',', '.') AS DOUBLE)], lambda days:"
        " CASE WHEN days >= $first AND days < 3000000 AND NOT regexp_matches($stripped, $grouped)"
        " THEN CAST($zero AS TIMESTAMP) + to_seconds(round(days * 86400)) END)[1]",
        first=first,
        grouped=r"^\d{1,3}[.,]\d{3}$",
        zero=zero,
    )


def timestamp(value: Value) -> Sql:
    """A TIMESTAMP in UTC."""
    return Sql(
        f"calendar_time({_time(value, '$time', '$time' if value.timezone == 'UTC' else 'from_zone($time, $zone)')})"
    )


def datetime(value: Value) -> Sql:
    return value.sql(
        "CASE WHEN $ordinary AND $is_instant THEN $text WHEN $ordinary AND $is_local AND $zone = 'UTC'"
        " THEN $text || 'Z' ELSE instant_text($parsed) END",
        ordinary=_is_ordinary_time(value),
        is_instant=value.is_kind(Kind.INSTANT),
        is_local=value.is_kind(Kind.LOCAL),
        parsed=timestamp(value),
    )


def date(value: Value) -> Sql:
    """The day of an instant is the one it falls on in the mapping's time zone."""
    return value.sql(
        "CASE WHEN $is_date AND strlen($text) = 10 THEN $text"
        " ELSE CAST(CAST(calendar_time($parsed) AS DATE) AS VARCHAR) END",
        is_date=value.is_kind(Kind.DATE),
        parsed=_time(value, "$time" if value.timezone == "UTC" else "to_zone($time, $zone)", "$time"),
    )


def _is_ordinary_time(value: Value) -> Sql:
    """Databases also hold `infinity`, years BC and years of five digits."""
    return value.sql("(instr($text, '-') = 5 AND NOT contains($text, '('))")


def natural(value: Value) -> Sql:
    """The text of a cell that keeps its own kind."""
    zoned = value.sql("instant_text(calendar_time(from_zone(TRY_CAST($text AS TIMESTAMP), $zone)))")
    return value.sql(
        "CASE WHEN $is_text THEN escaped($text) WHEN NOT $is_time THEN $text"
        " WHEN $is_date THEN CASE WHEN strlen($text) = 10 THEN $text END WHEN NOT $ordinary THEN NULL"
        " WHEN $is_instant THEN $text ELSE $local END",
        is_text=value.is_kind(Kind.TEXT),
        is_time=value.is_kind(Kind.DATE, Kind.INSTANT, Kind.LOCAL),
        is_date=value.is_kind(Kind.DATE),
        is_instant=value.is_kind(Kind.INSTANT),
        ordinary=_is_ordinary_time(value),
        local=value.sql("$text || 'Z'") if value.timezone == "UTC" else zoned,
    )


def string(value: Value) -> Sql:
    return value.sql("escaped($text)")
