"""A source's versions start afresh in each era, as after `retire`. Every version of a later era ranks higher."""

from decimal import Context, Decimal

from freshgraph.compiler.keys import VERSION_LIMIT


def era_offset(era: int) -> Decimal:
    return Decimal(era * 10 * VERSION_LIMIT)


def in_era(version: Decimal, era: int) -> Decimal:
    return Context(prec=40).add(era_offset(era), version)
