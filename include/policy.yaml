company.legal_name:
  precedence: [register, companies]
  never_overwrite_if: steward_verified
company.city:
  precedence: [register]
  on_conflict: flag
company.employees:
  max_change_per_day: 0.5
meeting.title:
  precedence: [calendar, recorder, activities]
meeting.starts:
  precedence: [recorder, calendar, activities]
