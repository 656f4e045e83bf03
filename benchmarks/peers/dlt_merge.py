"""`FOLDER SNAPSHOT`, in dlt's environment: an SCD2 merge into DuckDB. `FOLDER` alone prints what the table holds.

On its Arrow path dlt hashes no rows by itself, and offers `add_row_hash_to_table` for that.
"""

import json
import sys

import dlt
import pyarrow.parquet as pq
from dlt.sources.helpers.transform import add_row_hash_to_table

folder = sys.argv[1]
dlt.config["runtime.dlthub_telemetry"] = False
database = dlt.destinations.duckdb(f"{folder}/store.duckdb")
pipeline = dlt.pipeline("bench", pipelines_dir=f"{folder}/pipelines", destination=database, dataset_name="crm")

if sys.argv[2:]:
    scd2 = {"disposition": "merge", "strategy": "scd2", "row_version_column_name": "row_hash"}
    companies = dlt.resource([pq.read_table(sys.argv[2])], name="companies", write_disposition=scd2)
    pipeline.run(companies.add_map(add_row_hash_to_table("row_hash")), loader_file_format="parquet")
else:
    with pipeline.sql_client() as client:
        live = "FILTER (_dlt_valid_to IS NULL)"
        [row] = client.execute_sql(
            f"SELECT count(*) {live}, sum(employees) {live}, count(_dlt_valid_to) FROM companies"
        )
    print(json.dumps(dict(zip(("live", "employees", "closed"), row, strict=True))))
