source_name: investors
description: The research team's spreadsheet of funds, saved every Sunday.
owner: research
tags: [example]
entity: investor
type: schema:Organization
primary_key: code
schedule: "@weekly"
extract:
  path: data/investors/{ds}.xlsx
predicate_mapping:
  name: schema:legalName
  city: schema:addressLocality
  website: {predicate_uri: schema:url, obj_datatype: uri}
  fund size: {predicate_uri: ex:fundSizeEur, obj_datatype: integer}
