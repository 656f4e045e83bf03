"""Amazon Neptune: a SPARQL store that takes signed requests, and large additions through its bulk loader.

A bulk load outlives the worker that starts it, so it is noted in the ledger's storage first. Whoever next holds the
target's lease finds the note and sees that load to its end before writing anything else.
"""

import gzip
import re
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any

import httpx

from freshgraph.airflow.aws import logging_in
from freshgraph.compiler.names import Names
from freshgraph.config.targets import NeptuneSettings
from freshgraph.engine.sql import Sql
from freshgraph.errors import FreshgraphError, LoadPending, TargetError
from freshgraph.hashing import digest
from freshgraph.ledger.manifest import Stored
from freshgraph.ledger.storage import Storage
from freshgraph.s3 import Prefix
from freshgraph.targets.bulk_loader import BulkLoader, Busy, Job
from freshgraph.targets.endpoint import Endpoint, retrying
from freshgraph.targets.protocol import LOADING, Load, Marker
from freshgraph.targets.sparql import SparqlTarget
from freshgraph.targets.spelling import for_neptune

BULK_QUADS = 20_000
PART_BYTES = 256_000_000
JOBS_PER_LOAD = 3


class Note(Stored):
    id: str
    """Names the folder of staged parts."""
    load: Load
    quads: int
    token: str
    """The store's when the parts were staged. Under any other, they are no longer what the store needs."""
    others: list[str]
    """Jobs that are known to be for something else."""
    jobs: list[str] = []


class Signed(httpx.Auth):
    """SigV4 over the exact body, with the credentials of the moment, since a long load outlasts temporary ones."""

    requires_request_body = True

    def __init__(self, loader: BulkLoader) -> None:
        self.conn_id = loader.conn_id
        with logging_in(self.conn_id):
            self.region, self.credentials = loader.session.region_name, loader.session.get_credentials()
        if self.credentials is None:
            raise TargetError(f'The target {loader.target} has no AWS credentials. Check "conn_id:".')

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response]:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        signed = AWSRequest("POST", str(request.url), {"Host": request.headers["Host"]}, request.content)
        with logging_in(self.conn_id):
            SigV4Auth(self.credentials.get_frozen_credentials(), "neptune-db", self.region).add_auth(signed)
        request.headers.update(dict(signed.headers))
        yield request


class NeptuneTarget(SparqlTarget):
    is_virtuoso = False

    def __init__(
        self,
        endpoint: Endpoint,
        settings: NeptuneSettings,
        check_lease: Callable[[], None],
        loader: BulkLoader,
        notes: Storage,
        scratch: Path,
    ) -> None:
        super().__init__(endpoint, settings.max_update_quads, check_lease)
        self.limits = replace(self.limits, bulk_from=BULK_QUADS)
        self.settings, self.loader, self.notes, self.scratch = settings, loader, notes, scratch
        self.folder = f"bulk/{self.name}"
        self.staged, self.quads = uuid.uuid4().hex, 0
        self.staging = Prefix(settings.staging, settings.conn_id)

    def spelled(self, term: Sql) -> Sql:
        return for_neptune(term)

    def add(self, names: Names, nquads: Iterable[memoryview]) -> None:
        buffers = iter(nquads)
        with ThreadPoolExecutor(1) as pool:
            sending: Future[None] | None = None
            while first := next(filter(None, buffers), None):
                part = self.scratch / f"{uuid.uuid4().hex}.nq.gz"
                self._write_part(part, first, buffers)
                if sending:
                    sending.result()
                sending = pool.submit(self._stage, part, f"{self._parts(names)}/{self.staged}")
            if sending:
                sending.result()

    def finish(self, names: Names, load: Load) -> None:
        # The loader refuses a prefix with nothing under it.
        if not self.quads:
            return self.mark(names, load.goal)
        note = Note(id=self.staged, load=load, quads=self.quads, token=self.tokens[names], others=self.loader.recent())
        self._save(note)
        self._see_through(names, note)

    def resume(self, names: Names) -> Load | None:
        finished = None
        for name in self.notes.children(self.folder):
            if content := self.notes.get(f"{self.folder}/{name}"):
                finished = self._see_through(names, Note.model_validate_json(content)) or finished
        # What a worker staged and then died. It is gone before this one writes, so it can never be loaded late.
        self.check_lease()
        self.staging.delete(self._parts(names))
        return finished

    def probe(self, names: Names) -> Iterator[str]:
        yield from super().probe(names)
        trial = f"{self._parts(names)}.probe"
        for attempt in (
            lambda: self.staging.put(trial, b""),
            lambda: self.staging.delete(trial),
            self.loader.recent,
            lambda: self.loader.job(str(uuid.uuid4())),
            lambda: self.loader.cancel(str(uuid.uuid4())),
        ):
            try:
                attempt()
            except FreshgraphError as error:
                yield str(error)
        try:
            # Neptune checks the caller, the role, the region and the bucket before it finds nothing to load.
            self.loader.start(self._source(names, uuid.uuid4().hex), self.settings.iam_role_arn, "low")
        except FreshgraphError as error:
            if not isinstance(error, Busy) and not re.search("(?i)no (file|object)|not find any|empty", str(error)):
                yield f"{error} The cluster needs the loader's role attached, and an S3 endpoint in its VPC."

    def _see_through(self, names: Names, note: Note) -> Load | None:
        marker = self.marker(names)
        if self.tokens[names] != note.token:
            return self._abandon(names, note, marker)
        jobs = self._jobs(note)
        if not any(job.loaded(note.quads) for job in jobs):
            self._wait_for(jobs)
            if jobs and not (jobs[-1].worth_repeating and len(jobs) < JOBS_PER_LOAD):
                failure = self.loader.failure(jobs[-1], note.quads)
                self._seal(names, note)
                self._forget(note)
                raise failure
            try:
                self._start(names, note, "low" if jobs else self.settings.parallelism)
            except TargetError:
                # The remedy may be another staging prefix, so the next run stages its own parts.
                self._seal(names, note)
                self._forget(note)
                raise
        self._seal(names, note)
        self.mark(names, note.load.goal)
        self._forget(note)
        return note.load

    def _abandon(self, names: Names, note: Note, marker: Marker | None) -> Load | None:
        """The store has moved on, or was wiped, restored or is being rebuilt."""
        for job in self._jobs(note):
            if job.running:
                with suppress(TargetError):
                    self.loader.cancel(job.id)
        self._seal(names, note)
        if note.jobs and marker != note.load.goal:
            # Nobody can say which of its quads are in the store.
            self.mark(names, Marker(0, LOADING, note.load.goal.graphs))
        self._forget(note)
        return note.load if marker == note.load.goal else None

    def _start(self, names: Names, note: Note, parallelism: str) -> None:
        """Always ends in LoadPending. A start whose reply was lost may have worked, so look before trying again."""
        known = len(note.jobs)
        with suppress(Busy):
            for attempt in retrying(Busy):
                with attempt:
                    if attempt.retry_state.attempt_number > 1:
                        self._jobs(note)
                    if len(note.jobs) == known:
                        self.check_lease()
                        source = self._source(names, note.id)
                        note.jobs.append(self.loader.start(source, self.settings.iam_role_arn, parallelism))
                        self._save(note)
        raise self._pending(note.jobs[-1] if len(note.jobs) > known else None)

    def _jobs(self, note: Note) -> list[Job]:
        """Those for this note's parts that the loader still knows, in the order in which they were found."""
        found = [job for load_id in note.jobs if (job := self.loader.job(load_id))]
        if unknown := [each for each in reversed(self.loader.recent()) if each not in (*note.others, *note.jobs)]:
            for load_id in unknown:
                if (job := self.loader.job(load_id)) and f"/{note.id}/" in job.overall["fullUri"]:
                    note.jobs.append(load_id)
                    found.append(job)
                else:
                    note.others.append(load_id)
            self._save(note)
        return found

    def _seal(self, names: Names, note: Note) -> None:
        """With its parts gone and its jobs ended, not even a worker that wakes up late can load them."""
        self.check_lease()
        self.staging.delete(f"{self._parts(names)}/{note.id}")
        self._wait_for(self._jobs(note))

    def _wait_for(self, jobs: list[Job]) -> None:
        if running := next((job for job in jobs if job.running), None):
            raise self._pending(running.id)

    def _pending(self, load_id: str | None) -> LoadPending:
        what = f"its bulk load {load_id}" if load_id else "room in its loader's queue"
        job: dict[str, Any] = {"loader": asdict(self.loader), "load_id": load_id}
        return LoadPending(f"The target {self.name} is waiting for {what}.", job)

    def _stage(self, part: Path, folder: str) -> None:
        self.staging.upload(part, f"{folder}/{part.name}")
        part.unlink()

    def _write_part(self, file: Path, first: memoryview, rest: Iterator[memoryview]) -> None:
        size = 0
        # The quickest level, since the store waits for this and the parts are not kept.
        with gzip.open(file, "wb", compresslevel=1) as out:
            for buffer in chain([first], rest):
                out.write(buffer)
                self.quads += bytes(buffer).count(b"\n")
                if (size := size + len(buffer)) >= PART_BYTES:
                    break

    def _save(self, note: Note) -> None:
        self.check_lease()
        self.notes.replace(f"{self.folder}/{note.id}.json", note.model_dump_json().encode())

    def _forget(self, note: Note) -> None:
        self.notes.delete(f"{self.folder}/{note.id}.json")

    def _parts(self, names: Names) -> str:
        """Projects and clusters can share a staging prefix."""
        return f"{self.name}-{digest(names.base + self.settings.endpoint)[:12]}"

    def _source(self, names: Names, staged: str) -> str:
        # The loader matches keys by plain prefix, hence the last slash.
        return f"{self.settings.staging.rstrip('/')}/{self._parts(names)}/{staged}/"
