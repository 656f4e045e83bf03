"""One page of a long list."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Paging:
    wanted: int
    total: int
    size: int = 50

    @property
    def last(self) -> int:
        return max(-(-self.total // self.size), 1)

    @property
    def number(self) -> int:
        """A list shrinks as it is worked through, so a page past its end is the last one."""
        return min(max(self.wanted, 1), self.last)

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    def of[T](self, items: Sequence[T]) -> Sequence[T]:
        return items[self.offset : self.offset + self.size]
