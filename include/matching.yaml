company:
  one_per_entity: [companies, register]
  rules:
    - name: same web domain
      between: [companies, register]
      match: [{left: website, right: homepage, as: domain}]
    - name: similar name in the same city
      between: [companies, register]
      one_to_one: true
      match:
        - {left: name, right: legal_name, as: company_name, similar: 0.95}
        - {left: city, right: seat}

meeting:
  one_per_entity: [calendar, recorder, activities]
  rules:
    # Every meeting of a series has the same event id, so the time has to agree too.
    - name: same calendar event
      between: [calendar, recorder]
      match:
        - {left: event_id, right: event_id, as: exact}
        - {left: starts, right: started, within: 1h}
    - name: title and time
      between: [calendar, recorder]
      one_to_one: true
      match:
        - {left: title, right: topic, similar_tokens: 0.6}
        - {left: starts, right: started, within: 15m}
    - name: attendees and time
      between: [calendar, activities]
      one_to_one: true
      match:
        - {left: attendees, right: contacts, as: email, overlap: 0.5}
        - {left: starts, right: held_at, within: 30m}
    - name: same recording
      between: [recorder, transcripts]
      match: [{left: id, right: recording_id, as: exact}]
