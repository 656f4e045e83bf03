# An invented start-up ecosystem. `make demo` writes its sources to data/ and runs the DAGs over them.
base: https://kg.example.com/
ledger: state/ledger
targets:
  graph: {type: oxigraph, path: state/graph}
prefixes:
  ex: https://kg.example.com/terms/
# To be told of alerts, through Airflow's smtp_default connection:
# alerts:
#   notify: {type: mail, to: on-call@example.com}
