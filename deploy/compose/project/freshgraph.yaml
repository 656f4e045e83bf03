# The Dockerfile lays this folder over include/, so the example's other mappings apply as they are.
base: https://kg.example.com/
ledger: s3://freshgraph/ledger
ledger_conn_id: s3
ledger_cache: state/cache
targets:
  graph:
    type: sparql
    url: http://oxigraph:7878/query
    update_url: http://oxigraph:7878/update
    max_update_quads: 5000
prefixes:
  ex: https://kg.example.com/terms/
