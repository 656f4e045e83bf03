source_name: activities
description: The meetings that partners logged in the CRM, in Berlin's time.
owner: sales-ops
tags: [example]
entity: meeting
type: schema:Event
primary_key: id
timezone: Europe/Berlin
reconcile: "@monthly"
extract:
  path: data/meetings/activities.csv
predicate_mapping:
  subject: schema:name
  held_at: {predicate_uri: schema:startDate, obj_datatype: datetime}
  company_id: {predicate_uri: schema:about, references: companies}
