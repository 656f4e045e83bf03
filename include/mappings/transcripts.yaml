source_name: transcripts
description: Transcripts of recorded calls, which come days late. No other source waits for them.
owner: sales-ops
tags: [example]
entity: meeting
primary_key: recording_id
reconcile: "@monthly"
extract:
  path: data/meetings/transcripts.csv
predicate_mapping:
  text: schema:transcript
