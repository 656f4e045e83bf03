"""What the names of columns and tables suggest, in schema.org's terms."""

import re
import unicodedata
from urllib.parse import quote

_PREDICATES = {
    "name": "name, full name, title, label, security, display name",
    "legalName": "legal name, registered name",
    "givenName": "first name, given name, firstname, forename",
    "familyName": "last name, family name, lastname, surname",
    "alternateName": "alias, nickname, short name",
    "description": "description, summary, about, bio",
    "email": "email, e mail, email address",
    "telephone": "phone, telephone, tel, phone number",
    "url": "url, website, homepage, homepage url, web site",
    "image": "image, photo, picture, image url",
    "logo": "logo, logo url",
    "streetAddress": "street, address, street address, address 1",
    "addressLocality": "city, town, locality, suburb",
    "addressRegion": "state, state code, province, region",
    "addressCountry": "country, country code",
    "postalCode": "zip, zip code, zipcode, postcode, postal code",
    "location": "location, headquarters, headquarters location",
    "latitude": "lat, latitude",
    "longitude": "lon, lng, longitude",
    "birthDate": "birth date, birthday, date of birth, dob",
    "gender": "gender",
    "jobTitle": "job title, position",
    "foundingDate": "founded, founded at, founded on, founding date",
    "numberOfEmployees": "employees, employee count, number of employees, headcount",
    "tickerSymbol": "symbol, ticker",
    "industry": "industry, sector, gics sector",
    "category": "category, category code",
    "keywords": "keywords, tags",
    "price": "price, unit price",
    "priceCurrency": "currency, currency code, price currency code",
    "amount": "amount",
    "sku": "sku",
    "gtin": "gtin, ean, upc",
    "isbn": "isbn",
    "vatID": "vat, vat id, vat number",
    "taxID": "tax id",
    "leiCode": "lei",
    "duns": "duns",
    "identifier": "id, identifier, uuid",
    "author": "author, authors",
    "datePublished": "published, published at, publication date",
    "dateCreated": "created, created at, created on, date created",
    "dateModified": "updated, updated at, updated on, modified, modified at, last modified, last updated",
    "startDate": "start, start date, started at",
    "endDate": "end, end date, ended at",
}
_BY_WORDS = {phrase: name for name, phrases in _PREDICATES.items() for phrase in phrases.split(", ")}
# Each class with the words that name a table of them, and the predicates that only they have.
_CLASSES = {
    "Organization": (
        "company companies organization organizations organisation organisations firms vendors suppliers",
        {"legalName", "tickerSymbol", "foundingDate", "numberOfEmployees", "vatID", "leiCode"},
    ),
    "Person": ("person persons people contacts employees users staff", {"givenName", "familyName", "birthDate"}),
    "Product": ("product products", {"sku", "gtin"}),
    "Order": ("order orders", set()),
    "Event": ("event events", set()),
    "Place": ("place places cities locations", set()),
}
_IDENTIFYING = {
    "id",
    "key",
    "uuid",
    "guid",
    "pk",
    "permalink",
    "slug",
    "symbol",
    "ticker",
    "sku",
    "code",
    "isbn",
    "cik",
}
_CODES = {"zip", "zipcode", "postcode", "phone", "telephone", "tel", "fax", "ssn", "ean", "gtin", "upc", "no", "number"}
_CHANGE = {"updated", "modified", "changed", "update", "modification", "edited", "lastmodified", "lastupdated"}
_OF_A_STAMP = {"at", "on", "last", "date", "time", "datetime", "timestamp", "ts", "dt", "utc", "row", "record", "sys"}


def words_of(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", name))
    return re.findall(r"[^\W_]+", spaced.lower())


def singular(word: str) -> str:
    return re.sub(r"(?<![su])s$", "", re.sub(r"ies$", "y", word))


def schema_predicate(column: str) -> str | None:
    return _BY_WORDS.get(" ".join(words_of(column)))


def own_predicate(words: list[str]) -> str:
    first, *rest = words or ["value"]
    return quote(first + "".join(word.capitalize() for word in rest), safe="")


def schema_class(source: str, predicates: set[str]) -> str | None:
    named = set(words_of(source)[-1:])
    by_name = (kind for kind, (words, _) in _CLASSES.items() if named.intersection(words.split()))
    return next(by_name, None) or next((kind for kind, (_, own) in _CLASSES.items() if own & predicates), None)


def identifies(column: str) -> bool:
    return bool(_IDENTIFYING.intersection(words_of(column)[-1:]))


def is_identifier(column: str) -> bool:
    """Digits in such a column are a name, not an amount."""
    return identifies(column) or bool(_CODES.intersection(words_of(column)[-1:]))


def marks_change(column: str, source: str) -> bool:
    """Of the whole row: `password_changed_at` and `next_update` do not move with every edit."""
    words = set(words_of(column))
    return bool(_CHANGE & words) and words <= {*_CHANGE, *_OF_A_STAMP, *map(singular, words_of(source))}
