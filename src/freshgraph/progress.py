"""Long work says how far it is. Nothing is shown unless an interface is listening."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def step(title: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """A stretch of work; call what it yields with each amount done."""
    display = _display.get()
    return display(title, total) if display else nullcontext(lambda _amount: None)


@contextmanager
def shown_on(display: Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
