"""Every failure a user can meet. The type decides the exit code and whether Airflow retries."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


class FreshgraphError(Exception):
    """A failure that running again will not cure."""

    exit_code = 1
    result: Any = None
    """What the run did get done, when it went on past the failure."""


class UsageError(FreshgraphError):
    """The request makes no sense for this project."""

    exit_code = 2


@dataclass(frozen=True, order=True)
class Problem:
    """One thing wrong in a config file."""

    file: str
    line: int
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}\n  {self.remedy}"


class ConfigError(UsageError):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(map(str, self.problems)))


class SourceError(FreshgraphError):
    """The source answered, but with something that cannot be read as mapped."""


class LedgerError(FreshgraphError):
    """The ledger is damaged, or of a format that this release does not know."""


class TargetError(FreshgraphError):
    """A store refused a request, or failed a load."""


class TargetMismatch(FreshgraphError):
    """A store holds something other than a generation of this ledger."""


class BatchHeld(FreshgraphError):
    """A guard stopped a batch, which now waits for review."""

    exit_code = 3


class TransientError(FreshgraphError):
    """A fault that can pass, so that a retry is worth it."""


class MissingFile(TransientError):
    """No file matches the source's path, which a backfill takes as a date to skip."""


class LoadPending(TransientError):
    """A store is loading in the background. Loading again carries on from there."""

    def __init__(self, message: str, job: dict[str, Any]) -> None:
        super().__init__(message)
        self.job = job
        """What `freshgraph.targets.bulk_loader.worth_resuming` needs, as JSON with no secret in it."""
