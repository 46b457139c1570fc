"""How much more evidence than the cost ratio asks it should take to flag mail.

The aim is to flag at most about one ham in a thousand. Of the ham lessons so far, some share would
have been flagged just before they were learned. Ham thins out exponentially towards higher odds, so

    HAM_TAIL * ln(that share / AIM)

brings the share down to the aim. It allows for flagged ham that no lesson would show as well: while
ham lessons are scarce, and while nobody corrects the filter.
"""

import math

from .. import fitted
from ..arrays import allocate, take
from ..base import State

AIM = 0.001
FLAGGED = math.log(9)  # the aim holds at the default cost ratio, and another ratio shifts it
FIRST_HAM = 100  # lessons whose scores say nothing yet of later ones
HORIZON = 10_000  # ham lessons, after which one counts for 1/e
# How far below the threshold a score is left alone, so that caution barely changes their order.
KNEE = 0.5

# The places of the counts in the state array.
HAM, FLAGGED_HAM, UNWATCHED_HAM, SPAM = range(4)


def tempering(excess: float, caution: float) -> float:
    """What to take off odds that are `excess` over the threshold, to move it up by `caution`."""
    return caution * min(1.0, max(0.0, excess + KNEE) / (caution + KNEE))


def scarcity(ham: float) -> float:
    """From 1 with no ham lessons down towards 0."""
    return fitted.HALVING_HAM / (fitted.HALVING_HAM + ham)


class Caution:
    def __init__(self) -> None:
        self._counts = allocate(32).cast("d")
        self._weigh()

    def value(self, inferred_part: float = 0.0) -> float:
        """In ln odds, for a score in which inferred lessons have this part."""
        return max(self._aimed, (1 - inferred_part) ** 3 * self._scarce) + self._unwatched

    def count_taught(self, spam: bool, flagged: bool) -> None:
        """A person's lesson, and whether its message would have been flagged just before it."""
        self._counts[UNWATCHED_HAM] = 0
        if spam:
            self._counts[SPAM] += 1
        else:
            self._count_ham(flagged and self._counts[HAM] >= FIRST_HAM)
        self._weigh()

    def count_inferred_ham(self) -> None:
        self._counts[UNWATCHED_HAM] += 1
        self._count_ham(flagged=False)
        self._weigh()

    def _count_ham(self, flagged: bool) -> None:
        counts = self._counts
        counts[HAM] += 1 - counts[HAM] / HORIZON
        counts[FLAGGED_HAM] += flagged - counts[FLAGGED_HAM] / HORIZON
        counts[SPAM] -= counts[SPAM] / HORIZON

    def _weigh(self) -> None:
        ham, flagged, unwatched, spam = self._counts
        # One more is counted than was seen: it takes a thousand ham to show that the aim is met.
        share = (flagged + 1) / (ham + 1)
        self._aimed = max(fitted.LEAST_CAUTION, fitted.HAM_TAIL * math.log(share / AIM))
        # Where nobody corrects the filter, flagged ham goes uncounted.
        self._unwatched = fitted.UNWATCHED * min(1.0, unwatched / fitted.UNWATCHED_AFTER)
        # Models that have seen little ham, and more spam, score all unfamiliar ham too high.
        outnumbered = max(0.0, 1 - (ham + 1) / (spam + 1))
        self._scarce = scarcity(max(ham, fitted.SCARCEST_HAM)) ** 2 * (
            fitted.SCARCE + fitted.OUTNUMBERED * outnumbered
        )

    def state(self) -> State:
        return {"caution": self._counts.cast("B")}

    def restore(self, state: State) -> None:
        counts = take(state, "caution", self._counts.nbytes).cast("d")
        if not all(0 <= count < 1e15 for count in counts):
            raise ValueError("the counts of lessons are damaged")
        self._counts = counts
        self._weigh()
