"""`ROWS OUT SHAPE`, in maplib's environment: a Polars frame through one OTTR template, as its README shows.

It writes N-Triples, since it has no N-Quads, and so fewer bytes than the others.
"""

import json
import sys

import polars as pl
from maplib import Argument, Model, Parameter, Prefix, RDFType, Template, Triple, Variable, xsd

# It infers the others from the frame.
TYPES = {"uri": RDFType.IRI, "reference": RDFType.IRI, "decimal": RDFType.Literal(xsd.decimal)}

rows, out, shape = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
records, facts, schema = shape["records"], shape["facts"], Prefix("https://schema.org/")
if rows.endswith(".csv"):
    decimals = {column: pl.Decimal(12, 2) for column, (_, datatype) in facts.items() if datatype == "decimal"}
    frame = pl.scan_csv(rows, try_parse_dates=True, schema_overrides=decimals)
else:
    frame = pl.scan_parquet(rows)

subject = Variable("subject")
columns = [(records + pl.concat_str(shape["key"], separator="/")).alias("subject")]
parameters, triples = [Parameter(subject, rdf_type=RDFType.IRI)], []
for column, (predicate, datatype) in facts.items():
    value = Variable(column)
    columns.append((records + pl.col(column).cast(pl.String)).alias(column) if datatype == "reference" else column)
    parameters.append(Parameter(value, optional=True, rdf_type=TYPES.get(datatype)))
    if datatype == "set":
        triples.append(Triple(subject, schema.suf(predicate), Argument(value, list_expand=True), list_expander="cross"))
    else:
        triples.append(Triple(subject, schema.suf(predicate), value))

# It takes decimals of one precision only.
frame = frame.select(columns).cast({pl.Decimal(12, 2): pl.Decimal(38, 12)})
model = Model()
model.map(Template(schema.suf("Row"), parameters, triples), frame.collect())
model.write(out, format="ntriples")
