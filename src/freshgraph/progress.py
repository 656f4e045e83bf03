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


class Count:
    def __init__(self, advance: Advance) -> None:
        self.advance = advance
        self.done = 0

    def __call__(self, amount: int) -> None:
        self.done += amount
        self.advance(amount)


@contextmanager
def counted(title: str, total: int | None = None) -> Iterator[Count]:
    """A step that also keeps its own total."""
    with step(title, total) as advance:
        yield Count(advance)
