"""How much more evidence than usual it should take to flag mail, given what has been taught.

Odds are calibrated on the lessons. They hold for real mail only as far as the ham among the lessons
is like the ham to come, and people report spam far more readily than they teach ham. So caution
rises with each sign that the picture of ham is poor, and fades as ham lessons add up.
"""

import math
import os
import re

from ..message import Message
from .arrays import allocate, take
from .base import EVEN_COST, State

T = eval(os.environ.get("TUNE", "{}"))
DATE = re.compile(rb"\b(\d\d?) ([a-z]{3}) (\d{4})\b")
MONTHS = b"janfebmaraprmayjunjulaugsepoctnovdec"
DATES = 15  # kept of each class

# The places of the figures in the state array.
HAM, SPAM, HARD_HAM, HARD_SPAM, MISSED, VALUE, HAM_DAYS = range(7)
SPAM_DAYS = HAM_DAYS + DATES


def day_of(message: Message) -> int:
    """About which day its Date names, or 0."""
    found = message.memo.get("day")
    if found is not None:
        return found
    date = DATE.search(message.header(b"date").lower())
    if date is None or date[2] not in MONTHS:
        return 0
    return int(date[3]) * 366 + MONTHS.index(date[2]) * 61 // 6 + int(date[1])


class Caution:
    def __init__(self) -> None:
        self._figures = allocate(8 * (SPAM_DAYS + DATES)).cast("d")

    @property
    def value(self) -> float:
        """In ln odds."""
        value = self._figures[VALUE]
        return value if 0 <= value < 100 else 0.0

    @property
    def margin(self) -> float:
        """How much surer than usual a cheap model must be for the costly ones to be skipped."""
        return 2 * 200 / (200 + abs(self._figures[HAM]))

    def learn(self, message: Message, spam: bool, log_odds: float) -> None:
        """`log_odds` is what the models said of the message before they were taught it."""
        f = self._figures
        margin = log_odds if spam else -log_odds
        f[HAM + spam] += 1
        f[HARD_HAM + spam] += 0.5 - 0.5 * math.tanh(margin / 2 - 1)
        if spam:
            f[MISSED] += ((log_odds < EVEN_COST + self.value) - f[MISSED]) / 20
        if day := day_of(message):
            if spam:
                f[SPAM_DAYS + int(f[SPAM]) % DATES] = day
            else:
                newest = f[HAM_DAYS:SPAM_DAYS].tolist()
                f[HAM_DAYS + newest.index(min(newest))] = max(day, min(newest))
        f[VALUE] = self._weigh()

    def _weigh(self) -> float:
        f = self._figures
        n0 = T.get("n0", 200)
        scarce = n0 / (n0 + f[HAM])
        ham_day = sorted(f[HAM_DAYS:SPAM_DAYS])[DATES // 2]
        spam_day = sorted(f[SPAM_DAYS:])[DATES // 2]
        stale = min(math.log1p(max(0, spam_day - ham_day) / 7), 3) if ham_day else 0
        return scarce * (
            T.get("a", 1) * scarce
            + T.get("b", 2) * max(0, f[MISSED] - 0.2)
            + T.get("c", 2) * max(0, math.log((f[SPAM] + 1) / (f[HAM] + 1) / 4))
            + T.get("d", 5) * max(0, math.log((f[HARD_SPAM] + 3) / (f[HARD_HAM] + 3)))
            + T.get("e", 3) * stale
        )

    def state(self) -> State:
        return {"figures": self._figures.cast("B")}

    def restore(self, state: State) -> None:
        self._figures = take(state, "figures", self._figures.nbytes).cast("d")
