"""Where Spark is, and how work is cut up for it."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import ByteSize, Field

from freshgraph.config.model import Clash, Model
from freshgraph.config.values import Text


class SparkSettings(Model):
    master: Text | None = None
    remote: Text | None = None
    """A Spark Connect address."""
    shared: Text | None = None
    """A folder that the worker and every executor have at the same path."""
    conf: dict[str, str | int | float | bool] = {}
    rows_per_task: Annotated[int, Field(ge=1)] = 1_000_000
    max_tasks: Annotated[int, Field(ge=1)] = 1000
    task_memory: Annotated[ByteSize, Field(ge=200_000_000)] = ByteSize(1_500_000_000)

    @property
    def is_local(self) -> bool:
        return not self.remote and (self.master or "local").startswith("local")

    @property
    def address(self) -> str:
        """Without a Spark Connect address's parameters, which may hold a token."""
        return (self.remote or self.master or "its default master").partition(";")[0]

    @classmethod
    def clashes(cls, given: dict[str, Any]) -> Iterator[Clash]:
        if "master" in given and "remote" in given:
            yield ("remote",), 'Spark is named twice, by "master" and by "remote".', "Remove one."
        key = "remote" if "remote" in given else "master"
        if key == "remote" and not str(given[key]).startswith("sc://"):
            yield (key,), "this is not a Spark Connect address.", 'Write sc://host:port, or use "master:".'
        elif not str(given.get(key, "local")).startswith("local") and "shared" not in given:
            remedy = 'Add "shared:", a folder that this worker and every executor have at the same path.'
            yield (key,), "executors on other machines cannot read this worker's temporary files.", remedy
        if "://" in str(given.get("shared", "")):
            yield ("shared",), '"shared" must be a mounted folder.', "Give a path, on NFS, EFS or the like."
