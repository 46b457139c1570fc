"""Values that are worked out from an object once, and kept for as long as it lives."""

from collections.abc import Callable
from typing import Self, TypeVar, cast

T = TypeVar("T")


class Derivable:
    """Each value is filed under the function that makes it, whose signature gives its type."""

    def __init__(self) -> None:
        self._derived: dict[object, object] = {}

    def derived(self, derive: Callable[[Self], T]) -> T:
        """`derive(self)`, which is called only the first time."""
        value = self._derived.get(derive)
        if value is None:
            value = self._derived[derive] = derive(self)
        return cast(T, value)

    def supply(self, derive: Callable[[Self], T], value: T) -> None:
        """File what `derive(self)` gave elsewhere, such as in another process."""
        self._derived[derive] = value
