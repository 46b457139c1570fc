"""How much more evidence than the cost ratio asks it should take to flag mail.

The aim is to flag at most about one ham in a thousand. Of the ham that has been taught, some share
would have been flagged just before its lesson. Ham thins out exponentially towards higher odds, so

    caution = HAM_TAIL * ln(that share / AIM)

brings the share down to the aim. One more is counted than was seen, so that caution is high until
there has been enough ham to tell. No spam lesson changes it.
"""

import math

from .. import fitted
from ..arrays import allocate, take
from ..base import State

AIM = 0.001
FLAGGED = math.log(9)  # the aim holds at the default cost ratio, and another ratio shifts it
FIRST_HAM = 20  # lessons whose scores say nothing yet of later ones
HORIZON = 10_000  # ham lessons, after which one counts for 1/e
# How far below the threshold a score is left alone, so that caution barely changes their order.
KNEE = 0.5

SEEN, WRONG = range(2)


def tempering(excess: float, caution: float) -> float:
    """What to take off odds that are `excess` over the threshold, to move it up by `caution`."""
    return caution * min(1.0, max(0.0, excess + KNEE) / (caution + KNEE))


class Caution:
    def __init__(self) -> None:
        self._ham = allocate(16).cast("d")

    @property
    def value(self) -> float:
        """In ln odds."""
        share = (self._ham[WRONG] + 1) / (self._ham[SEEN] + 1)
        return max(fitted.LEAST_CAUTION, fitted.HAM_TAIL * math.log(share / AIM))

    def count_ham(self, flagged: bool) -> None:
        flagged &= self._ham[SEEN] >= FIRST_HAM
        self._ham[SEEN] += 1 - self._ham[SEEN] / HORIZON
        self._ham[WRONG] += flagged - self._ham[WRONG] / HORIZON

    def state(self) -> State:
        return {"caution": self._ham.cast("B")}

    def restore(self, state: State) -> None:
        counts = take(state, "caution", self._ham.nbytes).cast("d")
        if not all(0 <= count < 1e15 for count in counts):
            raise ValueError("the counts of ham are damaged")
        self._ham = counts
