source_name: people
description: The partners of each fund, read whenever the funds have been loaded.
owner: research
tags: [example]
entity: person
type: schema:Person
primary_key: id
schedule: {asset: freshgraph_investors}
extract:
  mode: watermark
  path: data/people/*.jsonl
  modified_at: changed_at
predicate_mapping:
  name: schema:name
  title: schema:jobTitle
  fund: {predicate_uri: schema:worksFor, references: investors}
  boards: {predicate_uri: ex:boardMemberOf, references: companies}
