"""How much more evidence than usual it should take to flag mail, given what has been taught.

Odds are calibrated on the lessons. They hold for real mail only as far as the ham among the lessons
is like the ham to come, and people report spam far more readily than they teach ham. So caution
rises with each sign that the picture of ham is poor, and fades as ham lessons add up.
"""

import math

from ...message import Message, parse_date
from ..arrays import allocate, take
from ..base import EVEN_COST, State
from ..views import date_field

DATES = 15  # kept of each class; their median withstands a few forged ones
HALVING_HAM = 160  # lessons at which ham is half as scarce as with none
STALE_DAYS = 14
LEAST = 0.5  # the next ham is never quite like the last
# Up to these ln odds a score is left alone, so that tempering barely changes the order of scores.
KNEE = 1.7

# The places of the figures in the state array. Those of spam follow those of ham.
HAM, SPAM, HARD_HAM, HARD_SPAM, VALUE, HAM_DAYS = range(6)
SPAM_DAYS = HAM_DAYS + DATES


def tempering(log_odds: float, caution: float) -> float:
    """What to take off the odds so that flagging takes `caution` more."""
    if log_odds <= KNEE:
        return 0.0
    return caution * min(1.0, (log_odds - KNEE) / (caution + EVEN_COST - KNEE))


def day_of(message: Message) -> int:
    """The day that its Date names, counted from 1970; or 0."""
    return max(0, parse_date(message.derived(date_field)) or 0) // 86_400


class Caution:
    def __init__(self) -> None:
        self._figures = allocate(8 * (SPAM_DAYS + DATES)).cast("d")

    @property
    def value(self) -> float:
        """In ln odds."""
        return self._figures[VALUE]

    @property
    def scarcity(self) -> float:
        """From 1 with no ham down towards 0."""
        return HALVING_HAM / (HALVING_HAM + self._figures[HAM])

    def learn(self, message: Message, spam: bool, log_odds: float) -> None:
        """`log_odds` is what the models said of the message before they were taught it."""
        figures, day = self._figures, day_of(message)
        figures[HAM + spam] += 1
        figures[HARD_HAM + spam] += 0.5 - 0.5 * math.tanh((log_odds if spam else -log_odds) / 2 - 1)
        if day and spam:
            figures[SPAM_DAYS + int(figures[SPAM]) % DATES] = day
        elif day > (oldest := min(newest := figures[HAM_DAYS:SPAM_DAYS].tolist())):
            figures[HAM_DAYS + newest.index(oldest)] = day
        # With this much ham it is small and slow to change, and bulk training is spared the work.
        if figures[HAM] < 10 * HALVING_HAM or not (figures[HAM] + figures[SPAM]) % 16:
            figures[VALUE] = self._weigh()

    def _weigh(self) -> float:
        """The weights were fitted to the feedback regimes of docs/accuracy.md."""
        figures = self._figures.tolist()
        ratio = (figures[SPAM] + 1) / (figures[HAM] + 1)
        hard_ratio = (figures[HARD_SPAM] + 3) / (figures[HARD_HAM] + 3)
        ham_day = sorted(figures[HAM_DAYS:SPAM_DAYS])[DATES // 2]
        days_behind = sorted(figures[SPAM_DAYS:])[DATES // 2] - ham_day if ham_day else 0
        scarcity = self.scarcity
        return LEAST + scarcity * (
            5.4 * scarcity * min(1, ratio) ** 2  # there is little ham, and no more than spam
            + 0.8 * min(1, max(0, math.log(ratio)))  # most lessons are spam
            + 2.7 * max(0, math.log(ratio / 3.7))  # nearly all are
            + 9.3 * max(0, math.log(hard_ratio))  # spam has moved the models more than ham has
            + 4.7 * min(1, max(0, days_behind) / STALE_DAYS)  # all the ham is older than the spam
        )

    def state(self) -> State:
        return {"caution": self._figures.cast("B")}

    def restore(self, state: State) -> None:
        figures = take(state, "caution", self._figures.nbytes).cast("d")
        if not all(0 <= figure < 1e15 for figure in figures):
            raise ValueError("the counts of lessons are damaged")
        self._figures = figures
