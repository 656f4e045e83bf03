"""The same meetings, as a calendar, a call recorder, the CRM and a transcription service each see them."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from demo.ecosystem import Ecosystem, Row

TRANSCRIPT_DELAY = timedelta(days=3)


@dataclass(frozen=True)
class Meeting:
    number: int
    event_id: str
    title: str
    starts: datetime
    company_id: str
    attendees: list[str]


def held_before(ecosystem: Ecosystem, day: date) -> list[Meeting]:
    """One a day: a pitch, or every third day a check-in of one series."""
    companies, meetings = ecosystem.companies(ecosystem.first), []
    for number in range(-7, ecosystem.age(day)):
        recurs = number % 3 == 0
        company = companies[20 if recurs else 25 + number % 30]
        starts = datetime.combine(ecosystem.first + timedelta(days=number), time(9 if recurs else 14), UTC)
        event_id, title = ("check-in", "Check-in") if recurs else (f"pitch{number + 8}", "Pitch")
        attendees = ["ada@fund.example.com", f"ceo@{str(company['name']).lower()}.example.com"]
        meetings.append(
            Meeting(number + 8, event_id, f"{title} with {company['name']}", starts, str(company["id"]), attendees)
        )
    return meetings


def tables(ecosystem: Ecosystem, day: date) -> dict[str, list[Row]]:
    meetings = held_before(ecosystem, day)
    return {
        "calendar": [
            {
                "event_id": m.event_id,
                "starts": m.starts.isoformat(),
                "title": m.title,
                "attendees": ";".join(m.attendees),
            }
            for m in meetings
        ],
        "recorder": [
            {
                "id": f"R{m.number}",
                "event_id": m.event_id if m.number % 2 else "",
                "topic": f"{m.title.upper()} (call)",
                "started": (m.starts + timedelta(minutes=m.number % 7)).isoformat(),
                "minutes": 25 + m.number % 20,
            }
            for m in meetings
        ],
        "activities": [
            {
                "id": f"A{m.number}",
                "subject": "Meeting",
                "held_at": f"{m.starts.astimezone(ZoneInfo('Europe/Berlin')):%Y-%m-%d %H:%M}",
                "contacts": m.attendees[1].title(),
                "company_id": m.company_id,
            }
            for m in meetings
            if m.number % 4
        ],
        "transcripts": [
            {"recording_id": f"R{m.number}", "text": f"Ada: Thank you for joining the {m.title.lower()}.\nCEO: Gladly."}
            for m in meetings
            if m.starts.date() + TRANSCRIPT_DELAY <= day
        ],
    }
