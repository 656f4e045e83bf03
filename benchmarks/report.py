"""The table of measurements, its verdicts, and the file that keeps them."""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.measure import Failed, Measurement

RESULTS = Path(".bench/results.json")
_TITLE = 62


class Report:
    def __init__(self) -> None:
        self.missed: list[str] = []
        self._rows: list[dict] = []
        print(f"{'':{_TITLE}}{'freshgraph':>11}{'peak':>9}{'against':>10}{'ratio':>8}  target", flush=True)

    def row(
        self,
        title: str,
        ours: Measurement,
        peer: float | None = None,
        ratio: float = 0,
        memory_gb: float = 0,
        *,
        at_most: float = 0,
    ) -> None:
        """`ratio` is how many times faster than `peer` it must be, and `at_most` how many times as long it may take."""
        targets, beside = {}, " " * 18
        if peer:
            beside = f"{peer:9.2f}s{ours.seconds / peer if at_most else peer / ours.seconds:7.2f}x"
            targets |= {f"{ratio:.3g}x": peer / ours.seconds >= ratio} if ratio else {}
            targets |= {f"at most {at_most:g}x the time": ours.seconds <= at_most * peer} if at_most else {}
        targets |= {f"under {memory_gb:g} GB": ours.peak_gb < memory_gb} if memory_gb else {}
        line = f"{title:{_TITLE}}{ours.seconds:10.2f}s{ours.peak_gb:6.2f} GB{beside}"
        self._add(line, title, targets, seconds=ours.seconds, peak_gb=ours.peak_gb, against=peer)

    def check(self, title: str, claim: str, holds: bool) -> None:
        self._add(f"{title:{_TITLE + 38}}", title, {claim: holds})

    def failure(self, title: str, cause: Failed) -> None:
        print(cause, file=sys.stderr)
        self.check(title, "runs to its end", False)

    def side_by_side(self, title: str, seconds: dict[str, float], checks: dict[str, bool]) -> None:
        cells = "".join(f"{name:>8}{time:7.2f}s" for name, time in seconds.items())
        self._add(f"{title:{_TITLE - 10}}{cells:48}", title, checks, seconds=seconds)

    def point(self, series: str, size: int, seconds: float) -> None:
        """For the plot of time against size."""
        self._rows.append({"series": series, "size": size, "seconds": seconds})

    def save(self, part: str, scale: float, seconds: float) -> None:
        """The rows since the last call replace that part's earlier ones, and other parts' stay."""
        parts = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
        at = datetime.now(UTC).isoformat(timespec="seconds")
        parts[part] = {"at": at, "scale": scale, "seconds": seconds, "rows": self._rows}
        RESULTS.write_text(json.dumps(parts, indent=1) + "\n")
        self._rows = []

    def _add(self, line: str, title: str, targets: dict[str, bool], **figures: object) -> None:
        self.missed += [f"{title.strip()}: {target}" for target, met in targets.items() if not met]
        self._rows.append({"title": title.strip(), **figures, "targets": targets})
        verdict = ", ".join(f"{target}: {'met' if met else 'MISSED'}" for target, met in targets.items())
        print(f"{line}  {verdict}".rstrip(), flush=True)
