source_name: rounds
description: Funding rounds, from the deal team's database.
owner: deal-team
tags: [example]
entity: round
type: ex:FundingRound
primary_key: id
schedule: "@hourly"
freshness: 2d  # a round is entered up to a day after its stamp
extract:
  mode: watermark
  # The demo defines this connection. For the command line, from the top of the checkout:
  #   export AIRFLOW_CONN_DEALS_DB="sqlite:///$PWD/include/data/deals.sqlite"
  conn_id: deals_db
  table: rounds
  modified_at: updated_at
predicate_mapping:
  company_id: {predicate_uri: ex:raisedBy, references: companies}
  investor_ids: {predicate_uri: schema:funder, references: investors, split: ";"}
  stage: ex:stage
  amount_eur: {predicate_uri: ex:amountEur, obj_datatype: integer}
  announced: {predicate_uri: ex:announced, obj_datatype: date}
