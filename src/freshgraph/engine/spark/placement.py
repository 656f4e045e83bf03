"""Which statements stay on the worker: those that talk to a source or a store, as no executor can."""

import inspect

_ON_THE_WORKER = ("freshgraph.extract.", "freshgraph.targets.")
_ON_THE_CLUSTER = ("freshgraph.quadify.", "freshgraph.resolve.", "freshgraph.health.")
_FOR_EITHER = ("freshgraph.quadify.nquads",)
"""It spells lines for whoever streams them."""


def caller_stays_on_worker() -> bool:
    """The nearest caller decides: a sweep's read of its source stays, and a rebuild's rendering does not."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        module = frame.f_globals.get("__name__", "")
        if module.startswith(_ON_THE_WORKER + _ON_THE_CLUSTER) and module not in _FOR_EITHER:
            return bool(module.startswith(_ON_THE_WORKER))
    return False
