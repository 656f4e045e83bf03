# This source drifts: a clean-up script starts to close openings without touching updated_at.
source_name: jobs
description: The start-ups' job openings, from the talent team's database.
owner: talent
tags: [example]
entity: job
type: schema:JobPosting
primary_key: id
schedule: "@weekly"
reconcile: "@daily"
extract:
  mode: watermark
  conn_id: deals_db
  table: jobs
  modified_at: updated_at
predicate_mapping:
  title: schema:title
  company_id: {predicate_uri: schema:hiringOrganization, references: companies}
  status: ex:status
