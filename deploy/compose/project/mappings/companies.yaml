source_name: companies
description: The CRM's nightly export of every start-up that we follow.
owner: sales-ops
tags: [example]
entity: company
type: schema:Corporation
primary_key: id
schedule: "0 2 * * *"
extract:
  path: s3://freshgraph/sources/companies/{ds}.csv
  conn_id: s3
predicate_mapping:
  name: schema:legalName
  city: schema:addressLocality
  website: {predicate_uri: schema:url, obj_datatype: uri}
  founded: {predicate_uri: schema:foundingDate, obj_datatype: date}
  employees: {predicate_uri: schema:numberOfEmployees, obj_datatype: integer}
  sectors: {predicate_uri: ex:sector, references: sectors, split: ";"}
