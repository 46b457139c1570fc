"""Flat memory for models, and the naming of one model's arrays inside another's state."""

import mmap
from collections.abc import Mapping

from .base import State

HUGE_PAGE = 2 << 20


def allocate(size: int) -> memoryview:
    """Zeroed bytes that take no memory until written. Huge pages spare the TLB on random walks."""
    memory = mmap.mmap(-1, max(size, 1), flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    if size >= HUGE_PAGE:
        try:
            memory.madvise(mmap.MADV_HUGEPAGE)
        except OSError:  # a kernel built without them
            return memoryview(memory)
    return memoryview(memory)[:size]


def nest(states: Mapping[str, State]) -> State:
    """Join several states into one."""
    return {
        f"{owner}.{name}": array for owner, state in states.items() for name, array in state.items()
    }


def nested(state: State, owner: str) -> State:
    """The state that `nest` filed under `owner`."""
    prefix = f"{owner}."
    return {name[len(prefix) :]: array for name, array in state.items() if name.startswith(prefix)}


def take(state: State, name: str, size: int | None = None) -> memoryview:
    """One array of a state, or ValueError if it is missing or not of `size` bytes."""
    if name not in state or size not in (None, state[name].nbytes):
        raise ValueError(f"array {name!r} is missing or has the wrong size")
    return state[name]
