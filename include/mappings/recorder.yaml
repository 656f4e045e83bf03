source_name: recorder
description: The calls that were recorded. It knows the calendar's event only when it was invited.
owner: sales-ops
tags: [example]
entity: meeting
type: schema:Event
primary_key: id
reconcile: "@monthly"
extract:
  path: data/meetings/recorder.csv
predicate_mapping:
  topic: schema:name
  started: {predicate_uri: schema:startDate, obj_datatype: datetime}
  minutes: {predicate_uri: ex:minutes, obj_datatype: integer}
