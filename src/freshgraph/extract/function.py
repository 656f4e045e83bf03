"""A Python function that returns or yields frames."""

import importlib
import inspect
import sys
import threading
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from freshgraph.errors import FreshgraphError, SourceError
from freshgraph.extract.collector import Collector
from freshgraph.extract.frames import add_frames, frames_in
from freshgraph.extract.request import Request
from freshgraph.failures import failure

_IMPORTING = threading.RLock()


def read_function(collector: Collector, reference: str) -> None:
    request = collector.request
    place = reference.removesuffix("({ds})")
    # What the function prints must not land among a command's results.
    with (
        _importable(request.root, place.partition(":")[0].partition(".")[0]),
        redirect_stdout(sys.stderr),
        closing(_frames(request, place)) as frames,
    ):
        add_frames(collector, place, frames)


def _frames(request: Request, place: str) -> Generator[Any]:
    try:
        function = _find(place)
        window = request.window
        bounds = {"since": window and window.start, "until": window and window.end}
        accepted = inspect.signature(function).parameters
        arguments = request.days[-1:] if request.mapping.extract.dated else ()
        result = function(*arguments, **{name: bound for name, bound in bounds.items() if name in accepted})
        many = isinstance(result, Iterable) and not isinstance(result, str | bytes | dict)
        single = hasattr(result, "__arrow_c_stream__") or not many
        for each in [result] if single else result:
            if (frames := frames_in(each)) is None:
                raise SourceError(
                    f"{place}: the function gave {type(each).__name__}, which is not a frame. "
                    "Return or yield pandas DataFrames or Arrow tables."
                )
            yield from frames
    except FreshgraphError:
        raise
    except (Exception, SystemExit) as error:
        own = [f for f in traceback.extract_tb(error.__traceback__) if f.name == place.partition(":")[2]]
        where = f"{place} ({Path(own[-1].filename).name}:{own[-1].lineno})" if own else place
        raise failure(where, error, 'Mend the function, or the way "callable:" names it.') from None


def _find(place: str) -> Callable[..., Any]:
    module, _, name = place.partition(":")
    function: Callable[..., Any] = getattr(importlib.import_module(module), name)
    return function


@contextmanager
def _importable(root: Path, package: str) -> Iterator[None]:
    """Let the project's own modules be imported, then forget them: another project may use the same names."""
    root = root.absolute()
    with _IMPORTING:
        hidden = {}
        if ((root / f"{package}.py").is_file() or (root / package).is_dir()) and not _is_from(root, package):
            hidden = {n: sys.modules.pop(n) for n in list(sys.modules) if n.partition(".")[0] == package}
        before = set(sys.modules)
        sys.path.insert(0, str(root))
        importlib.invalidate_caches()
        try:
            yield
        finally:
            for name in [n for n in set(sys.modules) - before if _is_from(root, n)]:
                del sys.modules[name]
            sys.path.remove(str(root))
            sys.modules.update(hidden)


def _is_from(root: Path, name: str) -> bool:
    spec = getattr(sys.modules.get(name), "__spec__", None)
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    top = root / name.partition(".")[0]
    return any(Path(p).is_relative_to(top) or Path(p) == top.with_suffix(".py") for p in places if p)
