"""Writes the ecosystem the way its systems would: a CSV export, a database, a spreadsheet and a feed."""

import csv
import json
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import pandas as pd

from demo import meetings
from demo.ecosystem import Ecosystem, Row

DATABASE = "data/deals.sqlite"


def last_sunday(day: date) -> date:
    return day - timedelta(days=day.isoweekday() % 7)


def connections(project: Path) -> dict[str, str]:
    """The environment that defines the example's Airflow connections."""
    return {"AIRFLOW_CONN_DEALS_DB": json.dumps({"conn_type": "sqlite", "host": str(project / DATABASE)})}


def publish(ecosystem: Ecosystem, day: date, project: Path) -> None:
    """Bring every source to its state on this day."""
    sunday = last_sunday(day)
    _write_csv(_place(project, f"data/companies/{day}.csv"), ecosystem.companies(day))
    _write_csv(_place(project, "data/register.csv"), ecosystem.register())
    for name, rows in meetings.tables(ecosystem, day).items():
        _write_csv(_place(project, f"data/meetings/{name}.csv"), rows)
    _write_table(_place(project, DATABASE), "rounds", ecosystem.rounds(day))
    _write_table(_place(project, DATABASE), "jobs", ecosystem.jobs(day))
    funds = pd.DataFrame(ecosystem.investors(sunday))
    funds.to_excel(_place(project, f"data/investors/{sunday}.xlsx"), index=False)
    lines = (json.dumps(row) + "\n" for row in ecosystem.people_changes(sunday))
    _place(project, f"data/people/{sunday}.jsonl").write_text("".join(lines), encoding="utf-8")


def _place(project: Path, name: str) -> Path:
    path = project / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _write_csv(path: Path, rows: list[Row]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])


def _write_table(path: Path, table: str, rows: list[Row]) -> None:
    with closing(sqlite3.connect(path)) as database:
        pd.DataFrame(rows).to_sql(table, database, if_exists="replace", index=False)
