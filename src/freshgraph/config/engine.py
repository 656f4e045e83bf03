"""Where Spark is, and how work is cut up for it."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import ByteSize, Field

from freshgraph.config.model import Clash, Model
from freshgraph.config.values import Text


class SparkSettings(Model):
    master: Text | None = None
    """A master URL, by default Spark's own `local[*]`. The worker is then the driver."""
    remote: Text | None = None
    """Instead of `master`: a Spark Connect address, `sc://host:port`."""
    shared: Text | None = None
    """An existing folder that the worker and every executor have at the same path. Only a local master needs none."""
    conf: dict[str, str | int | float | bool] = {}
    """Spark properties."""
    rows_per_task: Annotated[int, Field(ge=1)] = 1_000_000
    """A step that reads no more rows than this is one task; a larger one gets a task for each such lot."""
    max_tasks: Annotated[int, Field(ge=1)] = 1000
    """The most tasks in one stage."""
    task_memory: Annotated[ByteSize, Field(ge=200_000_000)] = ByteSize(1_500_000_000)
    """Each task's limit, beyond which it spills to the executor's `TMPDIR`."""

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
