"""A lock on S3: an object that its holder keeps rewriting, and that anyone may take once that has stopped.

Every write is conditional on the version before, and age is S3's own, so workers' clocks do not matter.
"""

import json
import logging
import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from freshgraph.errors import FreshgraphError, TransientError
from freshgraph.s3 import Prefix

log = logging.getLogger(__name__)


class S3Lease:
    def __init__(self, prefix: Prefix, name: str, before_first_use: Callable[[], None]) -> None:
        self.prefix, self.name, self.before_first_use = prefix, name, before_first_use
        self.seconds = float(os.environ.get("FRESHGRAPH_LEASE_SECONDS", 60))
        self._holder = f"{socket.gethostname()} {os.getpid()} {uuid.uuid4().hex[:8]}"
        self._etag: str | None = None
        self._renewed = 0.0
        self._writing, self._ended = threading.Lock(), threading.Event()
        self._heartbeat = threading.Thread(target=self._keep, daemon=True)

    def __enter__(self) -> Self:
        pause = 0.05
        while not self._take():
            time.sleep(random.uniform(0, pause := min(2 * pause, 2)))
        self._heartbeat.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self._ended.set()
        self._heartbeat.join()
        with suppress(FreshgraphError):
            self._renew(0)

    def check(self) -> None:
        if time.time() - self._renewed > self.seconds / 2:
            self._renew(self.seconds)
        if not self._etag:
            raise TransientError(
                f"This worker was silent for over {self.seconds:g} s, and another took {self.name}, so it stopped. "
                "The next run carries on."
            )

    def _take(self) -> bool:
        try:
            present = self.prefix.get(self.name)
        except FileNotFoundError:
            present = None
        # An empty one is a folder's lock file, copied along with its ledger.
        if not (present and present.content):
            self.before_first_use()
            return self._write(self.seconds, present.etag if present else None)
        held = json.loads(present.content)
        if held["seconds"] and present.age <= held["seconds"] + 1:
            return False
        if held["seconds"]:
            log.warning("Taking %s from %s, which has stopped renewing it.", self.name, held["holder"])
        return self._write(self.seconds, present.etag)

    def _keep(self) -> None:
        while not self._ended.wait(self.seconds / 4):
            with suppress(FreshgraphError):
                self._renew(self.seconds)

    def _renew(self, seconds: float) -> None:
        with self._writing:
            if not self._etag or self._write(seconds, self._etag):
                return
            # An earlier renewal that seemed to fail may have been stored after all.
            with suppress(FileNotFoundError):
                if json.loads((present := self.prefix.get(self.name)).content)["holder"] == self._holder:  # noqa: SIM102
                    if self._write(seconds, present.etag):
                        return
            self._etag = None

    def _write(self, seconds: float, over: str | None) -> bool:
        began = time.time()
        content = json.dumps({"holder": self._holder, "seconds": seconds, "write": uuid.uuid4().hex})
        if etag := self.prefix.swap(self.name, content.encode(), over):
            self._etag, self._renewed = etag, began
        return bool(etag)
