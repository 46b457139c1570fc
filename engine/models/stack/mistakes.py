"""The messages that a filter was wrong or unsure about when they were taught.

One lesson moves the models a bounded step, since some lessons are wrong. So that the message itself
always gets the verdict that it was taught, its digest is kept with its label.
"""

from xxhash import xxh3_64_intdigest

from ...message import Message
from ..arrays import allocate, take
from ..base import EVEN_COST, State
from ..views import view

SLOTS = 1 << 16  # a newer mistake may take an older one's
CLEAR = 4.0  # ln odds, beyond the threshold, that such a message gets


def digest(message: Message) -> int:
    """Even, so that the label fits in the last bit."""
    return xxh3_64_intdigest(view(message, "text"), xxh3_64_intdigest(view(message, "header"))) & -2


def shortfall(spam: bool, log_odds: float, caution: float) -> float:
    """What must be added to the odds for a clear verdict."""
    if spam:
        return max(0.0, EVEN_COST + caution + CLEAR - log_odds)
    return min(0.0, EVEN_COST - 2 * CLEAR - log_odds)


class Mistakes:
    def __init__(self) -> None:
        self._slots = allocate(8 * SLOTS).cast("Q")

    def mend(self, message: Message, log_odds: float, caution: float) -> float:
        key = digest(message)
        found = self._slots[(key >> 1) % SLOTS]
        return shortfall(bool(found & 1), log_odds, caution) if found & -2 == key else 0.0

    def learn(self, message: Message, spam: bool, log_odds: float, caution: float) -> None:
        key = digest(message)
        slot = (key >> 1) % SLOTS
        if shortfall(spam, log_odds, caution) or self._slots[slot] & -2 == key:
            self._slots[slot] = key | spam

    def state(self) -> State:
        return {"mistakes": self._slots.cast("B")}

    def restore(self, state: State) -> None:
        self._slots = take(state, "mistakes", self._slots.nbytes).cast("Q")
