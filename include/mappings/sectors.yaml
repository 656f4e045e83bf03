source_name: sectors
description: The sector taxonomy, from a Python function.
owner: research
tags: [example]
entity: sector
type: skos:Concept
primary_key: code
schedule: "@monthly"
extract:
  callable: taxonomy:sectors
predicate_mapping:
  label: {predicate_uri: skos:prefLabel, language: en}
  parent: {predicate_uri: skos:broader, references: sectors}
