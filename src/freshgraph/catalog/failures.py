"""Why a source has no inventory. An error's own words may quote a row or another partition's names."""

import re
from dataclasses import dataclass

from freshgraph.errors import FreshgraphError, MissingFile, TransientError
from freshgraph.extract.columns import MissingColumn
from freshgraph.failures import failure

_DENIED = re.compile(
    "(?i)permission denied|access ?denied|not authori[sz]ed|insufficient privileges|not permitted to log in"
    "|authentication failed|login failed|incorrect username|pg_hba|unable to open database file"
)


@dataclass(frozen=True)
class Failure:
    reason: str
    """In our own words, for the bundle and the ledger."""
    cause: str
    """For whoever ran the catalog."""
    denied: bool = False
    missing: tuple[str, ...] = ()
    """The mapped columns that it lacks."""


def failure_of(error: Exception) -> Failure:
    if isinstance(error, MissingColumn):
        # What was taken for the header may be a row.
        reason = f"No header has the mapped columns: {', '.join(error.missing)} could not be found."
        return Failure(reason, reason, missing=error.missing)
    if not isinstance(error, FreshgraphError):
        error = failure("inventory", error, "Check the source with `freshgraph check`.")
    cause = " ".join(str(error).split())
    if isinstance(error, MissingFile):
        return Failure("No file matches its path.", cause)
    if _DENIED.search(cause):
        return Failure("Access was denied, so its tables are left out.", cause, denied=True)
    return Failure("It could not be reached." if isinstance(error, TransientError) else "It could not be read.", cause)
