source_name: register
description: The official register's entries for the start-ups that we follow.
owner: legal
tags: [example]
entity: company
type: schema:Corporation
primary_key: number
extract:
  path: data/register.csv
predicate_mapping:
  number: schema:identifier
  legal_name: schema:legalName
  seat: schema:addressLocality
