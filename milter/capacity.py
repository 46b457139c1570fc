"""The bound on memory for all messages together: the larger they are, the fewer are read at once.

A message that finds no place waits for one, and the MTA with it. Small mail needs none.
"""

import ctypes
from threading import BoundedSemaphore
from time import monotonic

SMALL = 128 << 10  # bytes of a message that never waits behind a larger one
# How many messages may be read past each size at once.
PLACES = {16 << 10: 1_000, SMALL: 200, 1 << 20: 16}
PATIENCE = 5.0  # seconds that a message waits in all; Sendmail gives a write ten

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def return_large_blocks() -> None:
    """Have glibc give large blocks back when they are freed (mallopt(3)). Left to itself it keeps
    them for the thread that used them, so the places would bound only the memory in use."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, 3_500 << 10)  # above the scratch space that DMC and PPM score in
        mallopt(M_TRIM_THRESHOLD, 4 << 20)


class Capacity:
    def __init__(self) -> None:
        self.tiers = [(size, BoundedSemaphore(count)) for size, count in PLACES.items()]


class Reservation:
    """The places that one message holds. Only one thread at a time may use it."""

    __slots__ = ("_held", "_patience", "_tiers")

    def __init__(self, capacity: Capacity) -> None:
        self._tiers = capacity.tiers
        self._held = 0
        self._patience = PATIENCE

    def grow_to(self, size: int) -> bool:
        """Whether the message may be read up to that many bytes."""
        for limit, places in self._tiers[self._held :]:
            if size <= limit:
                break
            started = monotonic()
            if not places.acquire(timeout=max(self._patience, 0)):
                return False
            self._patience -= monotonic() - started
            self._held += 1
        return True

    def release(self) -> None:
        while self._held:
            self._held -= 1
            self._tiers[self._held][1].release()
