"""`python -m benchmarks.plot` draws time against size, from the results that the runs have left."""

import argparse
import json
import sys
from collections import defaultdict
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, StrMethodFormatter

from benchmarks.report import RESULTS

PANELS = {
    "From rows to N-Quads": ("quadify.sizes",),
    "Keeping a graph fresh": ("pipeline.store", "memory.load", "flat.size"),
}
PEERS = ("Morph-KGC", "maplib")

parser = argparse.ArgumentParser(prog="python -m benchmarks.plot")
parser.add_argument("--out", type=Path, default=Path("docs/images/time-by-size.svg"))
out = parser.parse_args().out
results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}

panels: dict[str, dict[str, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
for title, parts in PANELS.items():
    for part in parts:
        points = [row for row in results.get(part, {}).get("rows", ()) if "series" in row]
        if not points or results[part]["scale"] != 1:
            print(f"No full-size results of {part}: run python -m benchmarks --only {part}", file=sys.stderr)
        for point in points:
            panels[title][point["series"]][point["size"]] = point["seconds"]
if not panels:
    sys.exit(f"{RESULTS} has nothing to draw.")

# With a fixed salt and no date, the same results give the same file.
mpl.rcParams.update({"svg.hashsalt": "freshgraph", "axes.spines.top": False, "axes.spines.right": False})
figure = Figure(figsize=(5.5 * len(panels), 4.8), layout="constrained")
for axes, (title, lines) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
    for series, times in lines.items():
        style = "s--" if series.startswith(PEERS) else "o-"
        axes.plot(*zip(*sorted(times.items()), strict=True), style, label=series)
    axes.set(title=title, xscale="log", yscale="log", xlabel="Rows in the source", ylabel="Seconds, with start-up")
    axes.xaxis.set(major_formatter=EngFormatter(sep=""), minor_formatter=NullFormatter())
    axes.yaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)),
        major_formatter=StrMethodFormatter("{x:g}"),
        minor_formatter=NullFormatter(),
    )
    axes.grid(alpha=0.3)
    axes.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=2)
out.parent.mkdir(parents=True, exist_ok=True)
figure.savefig(out, metadata={"Date": None})
print(out)
