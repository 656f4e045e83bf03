# Facts from news items. Install freshgraph[huggingface], move this file to mappings/, and add this rule to the
# company's in matching.yaml:
#   - {between: [companies, extracted], match: [{left: name, right: name, as: company_name}]}
source_name: extracted
description: Who runs, owns and backs whom, according to the news.
owner: research
tags: [example]
extract:
  text:
    path: optional/news/*.txt
    model: dslim/bert-base-NER
    entities:
      ORG: {entity: company, type: schema:Corporation, name: schema:legalName}
      PER: {entity: person, type: schema:Person}
    relationships:
      ceo:
        predicate_uri: ex:ceoOf
        subject: PER
        object: ORG
        starts:
          - "{subject} [is|has been|became|has become|remains] [the] [new|founder and|co-founder and] (CEO|chief executive [officer]) (of|at) {object}"
          - "{subject} (was|has been|is) (appointed|named|made|elected) [as] [the] [new] (CEO|chief executive [officer]) (of|at) {object}"
          - "{subject} [has] (took over|takes over|taken over) as (CEO|chief executive [officer]) (of|at) {object}"
          - "{subject} [has] (succeeded|succeeds|replaced|replaces) {PER} as (CEO|chief executive [officer]) (of|at) {object}"
          - "{subject} [has] (joined|joins) {object} as [its] (CEO|chief executive)"
          - "{object} ['s] [new] (CEO|chief executive [officer]) {subject}"
          - "{object} [has] (appointed|appoints|named|names|hired|hires|promoted|promotes) {subject} [as|to] [its] [new] (CEO|chief executive)"
        ends:
          - "{subject} [has] (stepped down|steps down|resigned|resigns|retired|retires|quit|quits) as [the] (CEO|chief executive [officer]) (of|at) {object}"
          - "{subject} (is no longer|was (ousted|fired|dismissed|replaced) as) [the] (CEO|chief executive [officer]) (of|at) {object}"
          - "{subject} [the] (CEO|chief executive [officer]) (of|at) {object} [has] (stepped down|steps down|resigned|resigns|retired|quit|quits|died)"
          - "{object} ['s] (CEO|chief executive [officer]) {subject} [has] (stepped down|steps down|resigned|resigns|retired|quit|quits|died)"
          - "{object} [has] (fired|fires|ousted|ousts|dismissed) [its] (CEO|chief executive [officer]) {subject}"
          - "(succeeded|succeeds|replaced|replaces) {subject} as (CEO|chief executive [officer]) (of|at) {object}"
      acquired:
        predicate_uri: ex:acquired
        subject: ORG
        object: ORG
        starts:
          - "{subject} [(said|announced) [that] it] [has] (acquired|acquires|bought|buys|purchased|took over|taken over) [its|the] [smaller|larger] [rival|start-up] {object}"
          - "{subject} [has] (completed|completes|closed) (its|the) (acquisition|purchase|takeover) of {object}"
          - "{object} (was|has been) (acquired|bought|purchased|taken over) by {subject}"
          - "sold [its (subsidiary|unit)] {object} to {subject}"
        ends:
          - "{subject} [has] (sold|sells) [its (subsidiary|unit)] {object} (to|for|in|on)"
          - "{subject} [has] (divested|divests|spun off|spins off|sold off) {object}"
          - "{object} (was|has been) (sold|divested|spun off) by {subject}"
      invested:
        predicate_uri: ex:investedIn
        subject: ORG
        object: ORG
        starts:
          - "{subject} [has] (invested|invests) ... in {object}"
          - "{subject} [has] (took|takes|taken|bought|acquired) a ... stake in {object}"
          - "{subject} [has] (led|leads) a ... round (in|for) {object}"
          - "{subject} (a|an) [early|major] investor in {object}"
          - "{object} [has] (raised|raises) ... (from|led by) {subject}"
          - "{object} [has] (closed|secured) ... (round led by|investment from|funding from) {subject}"
          - "{object} [is] backed by {subject}"
        ends:
          - "{subject} [has] (sold|sells|exited|exits) its [entire] (stake|investment|holding) in {object}"
      subsidiary:
        predicate_uri: schema:parentOrganization
        subject: ORG
        object: ORG
        starts:
          - "{subject} [is|became] (a|an) [wholly owned|wholly-owned] (subsidiary|unit|division) of {object}"
          - "{subject} [is] [wholly] owned by {object}"
          - "{object} ['s|and its] subsidiary {subject}"
          - "{object} [is] the parent [company] of {subject}"
        ends:
          - "{subject} is no longer (a|an) (subsidiary|unit|division) of {object}"
          - "{object} [has] (sold|sells) [its (subsidiary|unit)] {subject} (to|for|in|on)"
          - "{object} [has] (divested|divests|spun off|spins off|sold off) {subject}"
          - "{subject} (was|has been) (sold|divested|spun off) by {object}"
