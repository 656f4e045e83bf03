"""Prefixes, and what counts as an IRI."""

import re

from freshgraph.config.model import invalid, suggest

XSD = "http://www.w3.org/2001/XMLSchema#"
XSD_NAMES = re.findall(
    r"\w+",
    """anyURI base64Binary boolean byte date dateTime dateTimeStamp dayTimeDuration decimal double duration float gDay
    gMonth gMonthDay gYear gYearMonth hexBinary int integer language long Name NCName negativeInteger NMTOKEN
    nonNegativeInteger nonPositiveInteger normalizedString positiveInteger short string time token unsignedByte
    unsignedInt unsignedLong unsignedShort yearMonthDuration""",
)
PREFIXES = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "dcat": "http://www.w3.org/ns/dcat#",
    "dcterms": "http://purl.org/dc/terms/",
    "fg": "urn:freshgraph:",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "org": "http://www.w3.org/ns/org#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "prov": "http://www.w3.org/ns/prov#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "schema": "https://schema.org/",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "vcard": "http://www.w3.org/2006/vcard/ns#",
    "xsd": XSD,
}
# Any other `word:rest` without `//` is far more often a mistyped prefix than an IRI.
_OPAQUE_SCHEMES = ("urn", "tag", "mailto", "did")


def expand(name: str, prefixes: dict[str, str]) -> str:
    """The full IRI for a prefixed name or an IRI."""
    prefix, colon, rest = name.strip().removeprefix("<").removesuffix(">").partition(":")
    if rest.startswith("//") or (prefix in _OPAQUE_SCHEMES and prefix not in prefixes):
        return checked_iri(f"{prefix}:{rest}")
    if not colon:
        raise invalid(f'"{name}" is not an IRI.', "Write a full IRI, or a prefixed name such as schema:name.")
    if prefix not in prefixes:
        known = suggest(prefix, prefixes, "Known prefixes")
        raise invalid(f'unknown prefix "{prefix}:".', f'{known} Add others under "prefixes:".')
    return checked_iri(prefixes[prefix] + rest)


def checked_iri(iri: str) -> str:
    from pyoxigraph import NamedNode

    try:
        NamedNode(iri)
    except ValueError as error:
        raise invalid(f'"{iri}" is not a valid IRI: {error}.', "Write it like https://example.com/x.") from None
    return iri


def checked_base(base: str) -> str:
    """A base always ends in a separator, so `https://example.com` and `https://example.com/` are one."""
    base = base if re.search(r"[/#:]$", base) else base + "/"
    checked_iri(base + "graph")
    return base
