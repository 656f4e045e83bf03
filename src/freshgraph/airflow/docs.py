"""The Markdown that Airflow shows beside each DAG, written for whoever finds it red."""

import re
from collections.abc import Iterable

from freshgraph.config.mapping import AssetSchedule, Extract, Mapping

_WHEN_IT_FAILS = """\
### When it fails

The graph keeps what it had, and running again is always safe. The end of the task's log names the cause.

- **`extract`, after retries**: the file is late or the source is down. Clear the task once it is back.
- **`extract`, at once**: source and mapping disagree. Run `freshgraph check`, mend, and clear the task.
- **`quadify`**: most likely a guard held the batch. Run `freshgraph review list`, then approve or reject it.
- **`load_…`**: if the store was down, the next run catches it up. If it does not match the ledger, run
  `freshgraph rebuild TARGET`.
"""


def source_docs(mapping: Mapping, file: str, targets: Iterable[str]) -> str:
    extract = mapping.extract
    connection = f", through the connection {_text(extract.conn_id)}" if extract.conn_id else ""
    return _paragraphs(
        _text(mapping.description),
        "### What it reads",
        f"{_mode(extract)}{connection}:",
        _block(extract.path or extract.table or extract.query or extract.callable or ""),
        f"- Mapping: {_text(file)}\n"
        f"- Runs: {_when(mapping.schedule)}\n"
        f"- Loads: {_text(', '.join(targets)) or 'the ledger only'}\n"
        f"- Backfill: {_backfill(mapping)}\n"
        f"- Owner: {_text(mapping.owner)}",
        _WHEN_IT_FAILS,
    )


def broken_docs(problems: str, consequence: str) -> str:
    return _paragraphs(
        "### The config needs mending",
        f"{consequence} The graph keeps what it had.",
        _block(problems),
        "Run `freshgraph check` until it passes; Airflow picks the change up within a minute or so. "
        "Then backfill any dates that were missed, reprocessing failed runs.",
    )


def _mode(extract: Extract) -> str:
    if extract.watermark_column:
        return f"The rows that are new since the last run, going by {_text(extract.watermark_column)}"
    return "A full snapshot for the run's UTC date" if extract.dated else "A full snapshot, dated when it is read"


def _when(schedule: str | AssetSchedule) -> str:
    if isinstance(schedule, AssetSchedule):
        return f"when {' or '.join(map(_text, schedule.asset))} is updated"
    return "only when triggered" if schedule == "manual" else f"{_text(schedule)}, in UTC"


def _backfill(mapping: Mapping) -> str:
    if not mapping.extract.watermark_column and not mapping.extract.dated:
        return "not possible, as the source keeps no past"
    if isinstance(mapping.schedule, AssetSchedule) or mapping.schedule == "manual":
        return "trigger a run with a `date`, or use `freshgraph backfill`"
    return "in any order, and any number of runs at once"


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _text(plain: str) -> str:
    """Markdown that shows as exactly these words. CommonMark lets any ASCII punctuation be escaped."""
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(plain.split()))


def _block(plain: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", plain))])
    return f"{fence}text\n{plain.strip()}\n{fence}"
