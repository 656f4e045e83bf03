source_name: calendar
description: The partners' shared calendar, with a row for each meeting of a series.
owner: sales-ops
tags: [example]
entity: meeting
type: schema:Event
primary_key: [event_id, starts]
reconcile: "@monthly"
extract:
  path: data/meetings/calendar.csv
predicate_mapping:
  title: schema:name
  starts: {predicate_uri: schema:startDate, obj_datatype: datetime}
  attendees: {predicate_uri: ex:attendeeEmail, split: ";"}
