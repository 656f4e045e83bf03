"""A source's three counts over time, as SVG in colours that read on both a light and a dark page."""

import io
import threading
from datetime import timedelta
from typing import Any, Literal

from freshgraph.ledger.health import Alert, Sweep
from freshgraph.results import DRIFT

# The legend in style.css repeats these. Dashes tell the lines apart without colour.
_LINES = {"missing_in_graph": ("#3b82f6", "-"), "missing_in_source": ("#d97706", "--"), "different": ("#a855f7", ":")}
Size = Literal["small", "medium", "large"]
_INCHES = {"small": (2.2, 0.46), "medium": (6.25, 2.3), "large": (12.5, 2.7)}
_ALERT, _INK = "#ef4444", "#7d8799"
_STYLE: Any = {
    "svg.fonttype": "none",
    "font.size": 9,
    "xtick.color": _INK,
    "ytick.color": _INK,
    "ytick.major.size": 0,
    "axes.edgecolor": _INK,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "date.autoformatter.month": "%b %Y",
    "date.autoformatter.day": "%d %b",
    "date.autoformatter.hour": "%d %b %H:%M",
    "date.autoformatter.minute": "%H:%M",
}
_drawing = threading.Lock()  # Matplotlib's settings and fonts are shared by all threads.


def counts_chart(sweeps: list[Sweep], alerts: list[Alert], size: Size) -> bytes:
    """A triangle marks where each alert fired, and a line the level at which an open one resolves."""
    # Here, so that no page waits for an import that only its images need.
    from matplotlib import rc_context
    from matplotlib.dates import AutoDateFormatter, AutoDateLocator
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    small = size == "small"
    times: Any = [sweep.at for sweep in sweeps]
    counts = {kind: [getattr(sweep.counts, kind) for sweep in sweeps] for kind in DRIFT}
    places = {sweep.id: place for place, sweep in enumerate(sweeps)}
    with _drawing, rc_context(_STYLE):
        figure = Figure(figsize=_INCHES[size])
        margin = 0.75 / figure.get_figwidth()
        axes = figure.add_axes((0.03, 0.1, 0.94, 0.8) if small else (margin, 0.14, 0.97 - margin, 0.82))
        dots = "o" if len(sweeps) < (2 if small else 30) else ""
        for kind, (colour, dashes) in _LINES.items():
            axes.plot(times, counts[kind], dashes, color=colour, linewidth=1.6, marker=dots, ms=3, clip_on=False)
        for alert in alerts:
            if alert.swept and (place := places.get(alert.swept[0])) is not None:
                axes.plot(
                    times[place], counts[alert.kind][place], "^", color=_ALERT, ms=6 if small else 9, clip_on=False
                )
                if not (small or alert.resolved_at):
                    axes.axhline(alert.trouble.band or 0, color=_ALERT, linewidth=0.8, alpha=0.7)
        axes.set_ylim(0, max(4, *(count for each in counts.values() for count in each), 0) * 1.1)
        if times and times[0] == times[-1]:
            axes.set_xlim(times[0] - timedelta(days=3), times[0] + timedelta(days=3))
        if small:
            axes.set_axis_off()
        else:
            dates = AutoDateLocator(minticks=3, maxticks=7, interval_multiples=False)  # type: ignore[no-untyped-call]
            axes.xaxis.set_major_locator(dates)
            axes.xaxis.set_major_formatter(AutoDateFormatter(dates))  # type: ignore[no-untyped-call]
            axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
            axes.yaxis.set_major_formatter("{x:,.0f}")
            axes.grid(axis="y", color=_INK, alpha=0.2)
        figure.savefig(image := io.BytesIO(), format="svg", transparent=True, metadata={"Date": None})
    return image.getvalue()
