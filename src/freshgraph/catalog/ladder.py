"""Drafts a table's description: a cheap model first, and a stronger one if that draft is invalid or unsure."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from freshgraph.catalog.inventory import Table
from freshgraph.config.catalog import Rung
from freshgraph.errors import UsageError
from freshgraph.failures import failure

MAX_COLUMNS, MAX_TOKENS, SECONDS = 100, 120, 120
LENGTHS = range(20, 401)
_TASK = "Say in one plain sentence what a row of this database table stands for. If you cannot tell, say UNSURE."
_HEDGE = re.compile(
    r"(?i)\b(unsure|not sure|unclear|cannot tell|perhaps|possibly|probably|might|likely|seems|appears)\b"
)


@dataclass(frozen=True)
class Draft:
    model: str
    text: str
    unsure: bool


@dataclass
class Climb:
    drafts: list[Draft] = field(default_factory=list)
    """Those that are valid."""
    tokens: int = 0
    models: list[str] = field(default_factory=list)
    """Those that were asked."""


class Ladder:
    def __init__(self, rungs: tuple[Rung, ...]) -> None:
        self.rungs, self.client = rungs, cache(_client)

    def climb(self, table: Table) -> Climb:
        climb = Climb()
        for rung in self.rungs:
            text, tokens = self._ask(rung, table)
            climb.tokens += tokens
            climb.models.append(rung.model)
            if is_valid(text, table) and text not in (each.text for each in climb.drafts):
                climb.drafts.append(Draft(rung.model, text, bool(_HEDGE.search(text))))
                if not climb.drafts[-1].unsure:
                    break
        return climb

    def _ask(self, rung: Rung, table: Table) -> tuple[str, int]:
        client = self.client(rung.conn_id)
        columns = (f"- {each.name} {each.type} {each.comment[:200]}".rstrip() for each in table.columns[:MAX_COLUMNS])
        prompt = "\n".join([f"Table {table.name}, with the columns:", *columns, "", _TASK])
        try:
            answer = client.chat.completions.create(
                model=rung.model, messages=[{"role": "user", "content": prompt}], max_tokens=MAX_TOKENS
            )
            choice = answer.choices[0]
        except Exception as error:
            raise failure(
                rung.conn_id, error, "Check that connection and the model's name.", [client.api_key]
            ) from None
        text = "" if choice.finish_reason == "length" else " ".join((choice.message.content or "").split())
        return text, answer.usage.total_tokens if answer.usage else 0


def is_valid(text: str, table: Table) -> bool:
    """Prose of a sensible length, which names no column that the table lacks."""
    known = {*table.name.lower().split("."), table.name.lower(), *(each.name.lower() for each in table.columns)}
    named = re.findall(r"`([^`]+)`|\b([\w.]*\w_\w+)", text.lower())
    is_prose = len(text) in LENGTHS and text.endswith(".") and not re.search(r"[<>\[\]{}|#]|://|UNSURE", text)
    return is_prose and _TASK[:30] not in text and all("".join(each) in known for each in named)


def _client(conn_id: str) -> Any:
    from freshgraph.airflow.connections import find_connection

    try:
        from openai import OpenAI
    except ImportError:
        raise UsageError("Descriptions need the openai client. Install freshgraph[descriptions].") from None
    connection = find_connection(conn_id)
    if not (connection.host or "").startswith(("http://", "https://")):
        raise UsageError(f'The host of "{conn_id}" must be the API\'s base URL, such as https://llm.example.com/v1.')
    return OpenAI(base_url=connection.host, api_key=connection.password or "none", timeout=SECONDS)
