"""The Markdown that Airflow shows beside each DAG, written for whoever finds it red."""

import re
from collections.abc import Iterable

from freshgraph.config.extract import Extract
from freshgraph.config.mapping import AssetSchedule, Mapping

_WHEN_IT_FAILS = """\
### When it fails

The graph keeps what it had, and running again is always safe. The end of the task's log names the cause.

- **`extract`, after retries**: the file is late or the source is down. Clear the task once it is back.
- **`extract`, at once**: source and mapping disagree. Run `freshgraph check`, mend, and clear the task.
- **`quadify`**: most likely a guard held the batch. Run `freshgraph review list`, then approve or reject it.
- **`load_…`**: if the store was down, the next run catches it up. If it does not match the ledger, run
  `freshgraph rebuild TARGET`.
"""

_NOT_SWEPT = "- Sweep: none, as the mapping has no `snapshot:` block\n"

_NOTICES = """\
- **`notify`**: a notice could not be delivered, and the log says why. It stays due until a later run sends it.
- **`none_failed`** does nothing but keep the run red when an earlier task has failed.
"""

HEALTH_DOCS = f"""\
Every ten minutes, loads whatever each target lacks and finishes open erasures. Then it alerts on late facts, a source
that has stopped, a held batch, a gap in a change stream or a climbing rate of stale versions, and delivers every
notice that is due. **Keep it unpaused.**

An alert does not make the run red: see `freshgraph status`, or the freshgraph page in the sidebar.

### When it fails

- **`catch_up_…`**: the store is down or busy, and the next run tries again. If it does not match the ledger, run
  `freshgraph rebuild TARGET`. The checks still run.
- **`check`**: the ledger or the config cannot be read. Run `freshgraph check`.
{_NOTICES}"""

CATALOG_DOCS = """
Every ten minutes, `publish` inventories the metadata of each source whose trigger or sweep is due, and switches to
a new bundle. A run that you trigger inventories them all. A source that fails turns the run red, once the others are
published.
"""

MAINTENANCE_DOCS = """\
Once a day, checkpoints the ledger, so that runs stay quick, and removes abandoned batches and superseded files
that are over a week old. It changes nothing in the graph.

### When it fails

Nothing is lost, and the next run does the work. Check the ledger's disk space and permissions.
"""


def sweep_docs(cadence: str, sources: Iterable[str], targets: Iterable[str]) -> str:
    return _paragraphs(
        "Reads each source in full, compares it with what each store returns, and counts the records that are "
        "`missing_in_graph`, `missing_in_source` or `different`. A count that climbs raises an alert, and does not "
        "make the run red. A run is a sweep of now, also when it is cleared.",
        f"- Runs: {_when(cadence)}\n"
        f"- Sources: {_text(', '.join(sources)) or 'none has this cadence'}\n"
        f"- Targets: {_text(', '.join(targets)) or 'none'}",
        "### When it fails",
        "- **`sweep`**: that source or a store could not be read whole, so there are no counts. The other sources "
        "go on. Mend what its log names, and clear the task.\n" + _NOTICES,
    )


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
        f"{'' if extract.full_read else _NOT_SWEPT}"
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
    if extract.format == "debezium":
        return "The Debezium events in files that are new or have changed since the last run"
    if extract.format == "snowflake_changes":
        return "The table's net changes since the last run, from Snowflake's CHANGES clause"
    if extract.watermark_column:
        what = "changes" if extract.operation else "rows"
        return f"The {what} that are new since the last run, going by {_text(extract.watermark_column)}"
    return "A full snapshot for the run's UTC date" if extract.dated else "A full snapshot, dated when it is read"


def _when(schedule: str | AssetSchedule) -> str:
    if isinstance(schedule, AssetSchedule):
        return f"when {' or '.join(map(_text, schedule.asset))} is updated"
    return "only when triggered" if schedule == "manual" else f"{_text(schedule)}, in UTC"


def _backfill(mapping: Mapping) -> str:
    if not mapping.extract.has_past:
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
